"""What the tables of the benchmarks page share: their numbers, marks, machines and Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from results import Figures, Results

APART = "†"
APART_NOTE = (
    f"{APART} From a separate run on the same card or processor, not measured beside kinhop."
)
ABSENT = "not run"
GPU_PEER_COLUMNS = ("Fastest peer, ms", "Speed-up", "Target, ms", "Verdict")

Table = Iterator[list[str]]  # the header, then the rows


def number(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    return f"{number(seconds)} s" if seconds >= 1 else f"{number(1000 * seconds)} ms"


def mark(own: Figures, peer: Figures) -> str:
    return "" if own["run"] == peer["run"] else APART


def peer_cell(own: Figures, peer: Figures, figure: str) -> str:
    return number(peer[figure]) + mark(own, peer) if figure in peer else ABSENT


def speed_up(own: Figures, peer: Figures, figure: str) -> str:
    return f"**{peer[figure] / own[figure]:.1f}**" if figure in peer else ""


def same_size(own: Figures, peer: Figures) -> bool:
    return all(own[size] == peer.get(size) for size in ("rows", "queries"))


def judge_cost(cost: float, target: float | None) -> list[str]:
    """The cells for a target that is an upper bound, and for the verdict."""
    if target is None:
        return ["", ""]
    return [
        number(target) if target >= 999.5 else f"{target:.3g}",
        "met" if cost <= target else f"missed: {cost / target:.2f} times",
    ]


def against_gpu_peer(own: Figures, goal: tuple[str, float, float] | None) -> list[str]:
    """`goal` is the fastest peer, its time in a separate run, and the target."""
    if goal is None:
        return [""] * len(GPU_PEER_COLUMNS)
    peer, ms, target = goal
    return [f"{peer} {ms:,}{APART}", f"**{ms / own['ms']:.1f}**", *judge_cost(own["ms"], target)]


def markdown(table: Table) -> str:
    header, *rows = table
    if not rows:
        return "Not measured yet."
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return f"{text}\n\n{APART_NOTE}" if APART in text else text


@dataclass
class Records:
    results: Results

    def own_rows(self, benchmark: str) -> Iterator[tuple[str, str, Figures]]:
        """The work, the variant and the figures of each of kinhop's rows, smallest graph first."""
        rows = sorted(self.results.rows.items(), key=lambda row: (row[1].get("arcs", 0), row[0]))
        for key, figures in rows:
            if match := re.fullmatch(f"{benchmark}/(.*)/kinhop (.*)", key):
                yield match[1], match[2], figures

    def peer(self, benchmark: str, work: str, program: str) -> Figures:
        return self.results.rows.get(f"{benchmark}/{work}/{program}", {})

    def machines(self) -> list[str]:
        """Those on which kinhop ran, any with a GPU first."""
        runs = {row["run"] for key, row in self.results.rows.items() if "/kinhop " in key}
        names = {self.results.runs[run] for run in runs}
        return sorted(names, key=lambda name: (name.startswith("no GPU"), name))

    def machine(self, row: Figures) -> str:
        return chr(ord("A") + self.machines().index(self.results.runs[row["run"]]))

    def machine_table(self) -> Table:
        yield ["Machine", "Hardware"]
        for index, name in enumerate(self.machines()):
            yield [chr(ord("A") + index), name]
