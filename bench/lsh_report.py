"""The tables of LSH beside the other methods, and the figures of its plots."""

from __future__ import annotations

from collections.abc import Iterator

from lsh_suite import REAL_SETS
from results import Figures
from tables import Records, Table, duration, judge_cost, mark, number

RECALL = 0.9
TARGET_WORK = "l2-128 1000000"
TARGET_SECONDS = {"lsh": 2, "graph": 0.35}  # for every row's neighbours, on the GPU
TARGET_OVER_SERIAL = 1000  # for LSH
METHODS = ("lsh", "graph", "exact")
SHOWN_PHASES = 3


def longest_phases(own: Figures) -> str:
    phases = sorted(own["phase_ms"].items(), key=lambda phase: -phase[1])[:SHOWN_PHASES]
    return ", ".join(f"{name} {duration(ms / 1000)}" for name, ms in phases)


def judge(method: str, own: Figures, serial: Figures) -> list[str]:
    """The target is the stricter of the time and the share of the serial time."""
    target = TARGET_SECONDS.get(method)
    if target and method == "lsh" and serial:
        target = min(target, serial["ms"] / 1000 / TARGET_OVER_SERIAL)
    cells = judge_cost(own["ms"] / 1000, target)
    return [cells[0], "missed: recall"] if target and own["recall"] < RECALL else cells


class LshReport(Records):
    def runs(self, job: str) -> Iterator[tuple[str, str, str, Figures]]:
        """The device, work, method and figures of each; the most rows first."""
        for device in ("gpu", "cpu"):
            works = {work: own for work, _, own in self.own_rows(f"lsh-{device}")}
            for work in sorted(works, key=lambda w: (-works[w]["rows"], works[w]["dimensions"])):
                for method in METHODS:
                    if own := self.peer(f"lsh-{device}", work, f"kinhop {job}:{method}"):
                        yield device, work, method, own

    def every_row_table(self) -> Table:
        yield [
            *("Workload", "Rows", "Device", "Method", "Time, s", "Recall", "Longest phases"),
            *("Serial, s", "Speed-up", "Target, s", "Verdict", "Machine"),
        ]
        for device, work, method, own in self.runs("knn"):
            serial = self.peer("lsh-cpu", work, "kinhop serial")
            yield [
                *(work.split()[0], f"{own['rows']:,}", device.upper(), f"`{method}`"),
                f"**{number(own['ms'] / 1000)}**",
                f"{own['recall']:.3f}",
                longest_phases(own),
                number(serial["ms"] / 1000) + mark(own, serial) if serial else "",
                number(serial["ms"] / own["ms"]) if serial else "",
                *(
                    judge(method, own, serial)
                    if (device, work) == ("gpu", TARGET_WORK)
                    else 2 * [""]
                ),
                self.machine(own),
            ]

    def index_table(self) -> Table:
        yield [
            *("Workload", "Rows", "Device", "Method", "Building, ms", "Bytes a row"),
            *("Thousand queries a second", "Recall", "Machine"),
        ]
        for device, work, method, own in self.runs("index"):
            yield [
                *(work.split()[0], f"{own['rows']:,}", device.upper(), f"`{method}`"),
                number(own["build_ms"]),
                number(own["bytes"] / own["rows"]),
                number(own["queries"] / own["ms"]),
                f"{own['recall']:.3f}",
                self.machine(own),
            ]

    def codes(self, kind: str) -> dict[str, Figures]:
        """By real set."""
        found = {name: self.peer("lsh-projections", name, kind) for name in REAL_SETS}
        return {name: figures for name, figures in found.items() if figures}
