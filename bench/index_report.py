"""The graph index's tables, each figure beside its peers and its target."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import index_targets as targets
from curves import Curves, curve_of, rate, rate_at
from results import Figures
from tables import ABSENT, APART, Records, Table, duration, judge_cost, mark, number, same_size
from vector_suite import LARGE_WORKLOAD, METRICS

RECALLS = (0.9, 0.95, 0.99)
USUAL_RECALL = 0.95
PATHS = {"ms": "GPU", "host_ms": "host"}
UNREACHED = "not reached"
MILLION = 1e6


def millions(speed: float | None) -> str:
    return number(speed / MILLION) if speed else UNREACHED


def has_targets(own: Figures) -> bool:
    return own["rows"] in (targets.ROWS, targets.LARGE_ROWS) and own["queries"] == targets.QUERIES


@dataclass
class Rates:
    """kinhop's queries a second at one recall: when asked for it, and read off the sweep."""

    wanted: float
    asked: float
    reached: float
    swept: float | None

    def cells(self) -> list[str]:
        return [f"**{millions(self.asked)}** ({self.reached:.3f})", millions(self.swept)]

    def judge(self, target: float | None) -> list[str]:
        """A rate counts only at the recall that was wanted."""
        if target is None:
            return ["", ""]
        if self.reached >= self.wanted and self.asked >= target:
            verdict = "met"
        elif self.swept is None:
            verdict = "missed: the sweep stops short of the recall"
        elif self.swept >= target:
            verdict = "met on the sweep only"
        else:
            verdict = f"missed: {self.swept / target:.0%} on the sweep"
        return [f"{target / MILLION:.3g}", verdict]


@dataclass
class Subject:
    """What one benchmark measured on one workload, by program and task."""

    benchmark: str
    workload: str
    rows: dict[str, Figures]

    def own(self, task: str, method: str = "graph") -> Figures:
        return self.rows.get(f"kinhop {method} {task}", {})

    def peers(self, task: str) -> dict[str, Figures]:
        """By program and settings; only those that had the same input as kinhop."""
        return {
            match[1]: figures
            for key, figures in sorted(self.rows.items())
            if (match := re.fullmatch(f"(hnswlib|ganns \\S+) {task}", key))
            and same_size(self.own("build"), figures)
        }

    def title(self) -> str:
        rows = self.own("build")["rows"]
        return self.workload + ("" if rows == targets.ROWS else f", {rows:,} rows")

    def rates(self, recall: float, time: str = "ms") -> Rates | None:
        own = self.own(f"recall k10 {recall}")
        if not own:
            return None
        swept = rate_at(curve_of(self.own("sweep k10"), time), recall)
        return Rates(recall, rate(own, time), own[time.replace("ms", "recall")], swept)

    def peer_rate(self, recall: float, time: str = "ms") -> tuple[float | None, str]:
        """The best over the peer's graphs, and its cell."""
        sweeps = list(self.peers("sweep k10").values())
        if not sweeps:
            return None, ABSENT
        best = max(sweeps, key=lambda sweep: rate_at(curve_of(sweep, time), recall) or 0)
        speed = rate_at(curve_of(best, time), recall)
        return speed, millions(speed) + mark(self.own("build"), best)


class IndexReport(Records):
    def subjects(self, *benchmarks: str) -> Iterator[Subject]:
        for benchmark in benchmarks:
            for workload in METRICS:
                start = f"{benchmark}/{workload}/"
                rows = self.results.rows.items()
                own = {key.removeprefix(start): row for key, row in rows if key.startswith(start)}
                if "kinhop graph build" in own:
                    yield Subject(benchmark, workload, own)

    def gpu_target(self, subject: Subject, time: str, recall: float) -> float | None:
        if not has_targets(subject.own("build")):
            return None
        if subject.benchmark == "index-gpu":
            target = targets.GPU_RATES.get((subject.workload, time, recall))
            return target and target * MILLION
        for usual in self.subjects("index-gpu"):
            if usual.workload == LARGE_WORKLOAD and (time, recall) == ("ms", USUAL_RECALL):
                swept = rate_at(curve_of(usual.own("sweep k10")), recall)
                return swept and swept * targets.LARGE_SHARE_OF_RATE
        return None

    def gpu_rate_table(self) -> Table:
        yield [
            *("Workload", "From and to", "Recall", "Asked (recall reached)", "On the sweep"),
            *("GANNS", "Peers, tuned by hand", "Target", "Verdict", "Machine"),
        ]
        for subject in self.subjects("index-gpu", "index-large"):
            own = subject.own("build")
            is_usual = has_targets(own) and subject.benchmark == "index-gpu"
            for time, recall in ((time, recall) for time in PATHS for recall in RECALLS):
                key = (subject.workload, time, recall)
                is_shown = recall == USUAL_RECALL or time == "ms" or key in targets.GPU_RATES
                if is_shown and (rates := subject.rates(recall, time)):
                    recorded = targets.GPU_PEER_RATES.get(key) if is_usual else None
                    yield [
                        *(subject.title(), PATHS[time], f"{recall:.2f}", *rates.cells()),
                        subject.peer_rate(recall, time)[1],
                        recorded + APART if recorded else "",
                        *rates.judge(self.gpu_target(subject, time, recall)),
                        self.machine(own),
                    ]

    def gpu_build_table(self) -> Table:
        yield [
            *("Workload", "Program", "Build, s", "Its rate at 0.95", "Longest phases"),
            *("Target, s", "Verdict", "Machine"),
        ]
        for subject in self.subjects("index-gpu", "index-large"):
            yield from self.own_builds(subject)
            own = subject.own("build")
            for name, peer in subject.peers("build").items():
                curve = curve_of(subject.rows.get(f"{name} sweep k10", {}))
                seconds = number(peer["ms"] / 1000) + mark(own, peer)
                speed = millions(rate_at(curve, USUAL_RECALL))
                yield [subject.title(), name.upper(), seconds, speed, "", "", "", ""]
            if has_targets(own) and subject.benchmark == "index-gpu":
                seconds = f"{targets.GANNS_BUILD_SECONDS[subject.workload]}{APART}"
                yield [subject.title(), "GANNS, tuned by hand", seconds, "", "", "", "", ""]

    def own_builds(self, subject: Subject) -> Table:
        for method in ("graph", "nsw"):
            if own := subject.own("build", method):
                target = targets.GPU_BUILD_SECONDS.get((subject.workload, method))
                if subject.benchmark == "index-large":
                    target = targets.LARGE_BUILD_SECONDS
                phases = sorted(own["phase_ms"].items(), key=lambda phase: -phase[1])[:3]
                yield [
                    *(subject.title(), f"kinhop `{method}`", f"**{number(own['ms'] / 1000)}**"),
                    millions(rate_at(curve_of(subject.own("sweep k10", method)), USUAL_RECALL)),
                    ", ".join(f"{name} {duration(ms / 1000)}" for name, ms in phases),
                    *judge_cost(own["ms"] / 1000, target if has_targets(own) else None),
                    self.machine(own),
                ]

    def cpu_rate_table(self) -> Table:
        yield [
            *("Workload", "Recall", "Asked (recall reached)", "On the sweep", "hnswlib"),
            *("Speed-up on the sweep", "Target", "Verdict", "Machine"),
        ]
        for subject in self.subjects("index-cpu"):
            own = subject.own("build")
            for recall in RECALLS:
                peer, cell = subject.peer_rate(recall)
                if cell == ABSENT and recall == USUAL_RECALL and has_targets(own):
                    peer = targets.HNSWLIB_RATES[subject.workload] * MILLION
                    cell = f"{peer / MILLION:g}{APART}"
                target = peer * targets.CPU_SPEED_UP if peer and recall == USUAL_RECALL else None
                if rates := subject.rates(recall):
                    gain = f"**{rates.swept / peer:.1f}**" if rates.swept and peer else ""
                    cells = [*rates.cells(), cell, gain, *rates.judge(target)]
                    yield [subject.title(), f"{recall:.2f}", *cells, self.machine(own)]

    def cpu_build_table(self) -> Table:
        yield ["Workload", "kinhop, s", "hnswlib, s", "Speed-up", "Target, s", "Verdict", "Machine"]
        for subject in self.subjects("index-cpu"):
            own = subject.own("build")
            seconds, theirs, cell = own["ms"] / 1000, None, ABSENT
            if peer := subject.peers("build").get("hnswlib"):
                theirs = peer["ms"] / 1000
                cell = number(theirs) + mark(own, peer)
            elif has_targets(own):
                theirs = targets.HNSWLIB_BUILD_SECONDS[subject.workload]
                cell = f"{theirs}{APART}"
            yield [
                *(subject.title(), f"**{number(seconds)}**", cell),
                f"**{theirs / seconds:.1f}**" if theirs else "",
                *judge_cost(seconds, theirs and theirs / targets.CPU_SPEED_UP),
                self.machine(own),
            ]

    def one_query_table(self) -> Table:
        yield ["Workload", "Device", "Time, ms", "Recall", "Target, ms", "Verdict", "Machine"]
        for subject in self.subjects("index-gpu", "index-cpu"):
            if own := subject.own("one"):
                device = subject.benchmark.removeprefix("index-").upper()
                is_judged = (subject.workload, device) == ("l2-128", "GPU") and has_targets(own)
                yield [
                    *(subject.title(), device, f"**{number(own['ms'])}**", f"{own['recall']:.3f}"),
                    *judge_cost(own["ms"], targets.ONE_QUERY_MS if is_judged else None),
                    self.machine(own),
                ]

    def memory_table(self) -> Table:
        yield [
            *("Workload", "Vectors, codes and graph, MB", "Held", "Peak in a search", "Target"),
            *("Verdict", "Peak in the build", "Target", "Verdict", "Machine"),
        ]
        for subject in self.subjects("index-gpu", "index-large"):
            if own := subject.own("memory"):
                held, searching, building = (
                    own[f"{when}_bytes"] / own["needed_bytes"]
                    for when in ("held", "searching", "building")
                )
                yield [
                    *(subject.title(), number(own["needed_bytes"] / MILLION), f"{held:.2f}"),
                    *(f"{searching:.2f}", *judge_cost(searching, targets.HELD_MEMORY)),
                    *(f"{building:.2f}", *judge_cost(building, targets.BUILDING_MEMORY)),
                    self.machine(own),
                ]

    def capped_table(self) -> Table:
        yield [
            *("Workload", "Vectors, MB", "Cap, MB", "Peak in the build, MB", "Build, s"),
            *("Rate (recall reached)", "Machine"),
        ]
        for subject in self.subjects("index-gpu"):
            if own := subject.own("capped"):
                parts = ("vector", "cap", "building")
                yield [
                    subject.title(),
                    *(number(own[f"{part}_bytes"] / MILLION) for part in parts),
                    number(own["build_ms"] / 1000),
                    f"**{millions(rate(own))}** ({own['recall']:.3f})",
                    self.machine(own),
                ]

    def curves(self) -> Curves:
        """Of GANNS's graphs, that which is fastest at the usual recall."""
        curves: Curves = {}
        for subject in self.subjects("index-gpu", "index-cpu"):
            on_gpu = subject.benchmark == "index-gpu"
            for k in (1, 10, 100):
                task = f"sweep k{k}"
                peers = [curve_of(sweep) for sweep in subject.peers(task).values()]
                best = max(peers, key=lambda curve: rate_at(curve, USUAL_RECALL) or 0, default=[])
                lines = {
                    "kinhop, GPU" if on_gpu else "kinhop, CPU": curve_of(subject.own(task)),
                    "kinhop nsw, GPU": curve_of(subject.own(task, "nsw")),
                    "GANNS, GPU" if on_gpu else "hnswlib, CPU": best,
                }
                for name, curve in lines.items():
                    if curve:
                        curves.setdefault(subject.workload, {}).setdefault(k, {})[name] = curve
        return curves
