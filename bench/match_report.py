"""The tables of matching, each figure beside its peer and its target."""

from __future__ import annotations

from collections.abc import Iterator

import match_targets as targets
from results import Figures
from tables import ABSENT, APART, Records, Table, judge_cost, mark, number

COUNTING = ["match-proteins", "match-motifs", "match-labelled"]
GRAPHS = {"hprd": "HPRD", "yeast": "Yeast"}
QUERIES = {
    "cycle4": "4-cycle",
    "clique4": "4-clique",
    "clique5": "labelled 5-clique",
    "wheel5": "labelled wheel",
    "house5": "labelled house",
    "clique6": "labelled 6-clique",
}

Ways = dict[str, Figures]


def finished(row: Figures) -> bool:
    return row.get("ending") != "timeout"


def time_cell(row: Figures | None) -> str:
    if not row:
        return ABSENT
    return ("" if finished(row) else "over ") + number(row["ms"])


def ratio_cell(slower: Figures | None, faster: Figures | None) -> str:
    """A run that was cut short only bounds the ratio."""
    if not (slower and faster and (finished(slower) or finished(faster))):
        return ""
    bound = "over " if not finished(slower) else "" if finished(faster) else "under "
    return f"{bound}**{slower['ms'] / faster['ms']:,.1f}**"


def judge(own: Figures | None, target: float | None) -> list[str]:
    if own and target and not finished(own):
        return [number(target), "ran out of time"]
    return judge_cost(own["ms"], target) if own else ["", ""]


def place_cell(own: Figures) -> str:
    return f"GPU for {own['on_gpu']}" if own.get("on_gpu") else own.get("location", "cpu").upper()


def title_cells(work: str, own: Figures) -> list[str]:
    graph, _, query = work.partition("/")
    query = QUERIES.get(query, query) if query else f"{own['queries']} queries"
    return [GRAPHS.get(graph, graph), query]


class MatchReport(Records):
    def works(self, *benchmarks: str) -> Iterator[tuple[str, str, Ways]]:
        for benchmark in benchmarks:
            by_work: dict[str, Ways] = {}
            for work, way, own in self.own_rows(benchmark):
                by_work.setdefault(work, {})[way] = own
            yield from ((benchmark, work, ways) for work, ways in by_work.items())

    def rival(self, benchmark: str, work: str, name: str) -> Figures:
        """As measured, or else as quoted."""
        quoted, ms, _ = targets.COUNTS.get(work, ("", 0, 0))
        fallback = {"ms": ms, "run": APART} if quoted == name else {}
        return self.peer(benchmark, work, name.lower()) or fallback

    def count_table(self) -> Table:
        yield [
            *("Graph", "Query", "Matches", "kinhop, ms", "Ends on", "Fastest peer, ms"),
            *("Speed-up", "Target, ms", "Verdict", "Machine"),
        ]
        for benchmark, work, ways in self.works(*COUNTING):
            if not (own := ways.get("auto")):
                continue
            peers = {name: self.rival(benchmark, work, name) for name in ("RapidMatch", "G2Miner")}
            name = min(peers, key=lambda name: peers[name].get("ms", float("inf")))
            peer = peers[name]
            yield [
                *title_cells(work, own),
                f"{own['count']:,}" if "count" in own and finished(own) else "",
                f"**{time_cell(own)}**",
                place_cell(own),
                f"{name} {time_cell(peer)}{mark(own, peer)}" if peer else ABSENT,
                ratio_cell(peer, own),
                *judge(own, targets.COUNTS[work][2] if work in targets.COUNTS else None),
                self.machine(own),
            ]

    def cpu_table(self) -> Table:
        columns = ["Speed-up", "Verdict"]
        yield [
            *("Graph", "Query", "RapidMatch, ms", "One thread, ms", *columns),
            *("All threads, ms", *columns, "Machine"),
        ]
        for benchmark, work, ways in self.works(*COUNTING):
            if not (own := ways.get("cpu")):
                continue
            peer = self.rival(benchmark, work, "RapidMatch")
            cells = [time_cell(peer) + (mark(own, peer) if peer else "")]
            for way, gain in targets.CPU.items():
                row = ways.get(way)
                _, verdict = judge(row, peer["ms"] / gain if peer else None)
                cells += [time_cell(row), ratio_cell(peer, row), verdict]
            yield [*title_cells(work, own), *cells, self.machine(own)]

    def cost_table(self) -> Table:
        yield [
            *("Graph", "Query", "`auto`, ms", "Its first call, ms", "Preparing, ms"),
            *("`--device gpu`, ms", "Machine"),
        ]
        for _, work, ways in self.works(*COUNTING):
            if own := ways.get("auto"):
                yield [
                    *title_cells(work, own),
                    time_cell(own),
                    number(own["first_ms"]),
                    number(own["prepare_ms"]) if own["prepare_ms"] else "none",
                    time_cell(ways.get("gpu")),
                    self.machine(own),
                ]

    def listing_table(self) -> Table:
        yield [
            *("Graph", "Query", "Device", "Matches", "ms", "Million a second"),
            *("Host memory, MB", "GPU memory, MB", "Machine"),
        ]
        for _, work, ways in self.works("match-listing"):
            for way, own in sorted(ways.items(), key=lambda row: (row[0][:3], row[1]["count"])):
                graph, query = title_cells(work, own)
                yield [
                    graph,
                    query + (", unique" if ":unique" in way else ""),
                    way[:3].upper(),
                    f"{own['count']:,}",
                    time_cell(own),
                    number(own["count"] / own["ms"] / 1000),
                    number(own["host_bytes"] / 1e6),
                    number(own["gpu_bytes"] / 1e6) if own["gpu_bytes"] else "none",
                    self.machine(own),
                ]

    def method_table(self) -> Table:
        yield ["Graph", "Query", "Device", "`join`, ms", "`regions`, ms", "Ratio", "Machine"]
        for _, work, ways in self.works("match-methods"):
            for device in ("gpu", "cpu"):
                join, regions = ways.get(f"{device}:join"), ways.get(f"{device}:regions")
                if join and regions:
                    times = [time_cell(join), time_cell(regions), ratio_cell(regions, join)]
                    yield [*title_cells(work, join), device.upper(), *times, self.machine(join)]
