"""The tables of kinhop-mpi, beside its targets and the model, and the model's projections."""

from __future__ import annotations

import re
from collections.abc import Iterator
from statistics import mean
from typing import NamedTuple

from mpi_model import FAMILIES, bytes_a_query, count_arcs, predict
from mpi_suite import ALONE
from results import Figures
from tables import Records, Table, judge_cost, mark, number

# The targets, for kron22 on the CPU.
JUDGED_GRAPH = "kron22"
JUDGED_RANKS = 16
OVER_ONE_PROCESS = 2
UNDER_ONE_RANK = 8
SHARE_OF_MEMORY = 1.5
SPARE_BYTES = 100 << 20

MIB = 1 << 20
ARCS_AN_ID = 32  # as graphs.py draws them
PROJECTED_SCALE = 32
PROJECTED_ARCS = 1e11
PROJECTED_ROWS = 1e9
PROJECTED_RANKS = (64, 256, 1024)
PROJECTED_SHARDS = (16, 64)
PROJECTED_K = 10


class Row(NamedTuple):
    graph: str
    job: str
    device: str
    ranks: int
    own: Figures


class MpiReport(Records):
    def rows(self) -> Iterator[Row]:
        for device in ("cpu", "gpu"):
            found = [
                Row(graph, variant.split()[0], device, int(variant.split()[2]), own)
                for graph, variant, own in self.own_rows(f"mpi-{device}")
            ]
            yield from sorted(found, key=lambda row: (row.graph, row.job != "pagerank", row[:4]))

    def beside(self, row: Row, ranks: int) -> Figures:
        program = f"kinhop {row.job} {row.device} {ranks}"
        return self.peer(f"mpi-{row.device}", row.graph, program)

    def timed_beside(self, row: Row, ranks: int) -> Figures:
        """A ratio of times from two kinds of machine would say nothing."""
        other = self.beside(row, ranks) if row.ranks else {}
        return other if other and self.machine(other) == self.machine(row.own) else {}

    def target_seconds(self, row: Row) -> float | None:
        if row[:4] != (JUDGED_GRAPH, row.job, "cpu", JUDGED_RANKS):
            return None
        factors = {ALONE: OVER_ONE_PROCESS, 1: 1 / UNDER_ONE_RANK}
        bounds = [
            other["seconds"] * factor
            for ranks, factor in factors.items()
            if (other := self.timed_beside(row, ranks))
        ]
        return min(bounds, default=None)

    def time_table(self) -> Table:
        yield [
            *("Graph", "Job", "Device", "Ranks", "Time, s", "Times that of one process"),
            *("Speed-up over one rank", "Target, s", "Verdict", "Machine"),
        ]
        for row in self.rows():
            seconds = row.own["seconds"]
            alone, one = (self.timed_beside(row, ranks) for ranks in (ALONE, 1))
            yield [
                *(row.graph, row.job, row.device.upper(), str(row.ranks or "one process")),
                f"**{number(seconds)}**",
                f"{seconds / alone['seconds']:.2f}{mark(row.own, alone)}" if alone else "",
                f"{one['seconds'] / seconds:.1f}{mark(row.own, one)}" if one else "",
                *judge_cost(seconds, self.target_seconds(row)),
                self.machine(row.own),
            ]

    def memory_table(self) -> Table:
        yield [
            *("Graph", "Job", "Ranks", "Edges a rank, M", "The most, M", "One process, MiB"),
            *("Least peak, MiB", "Greatest peak, MiB", "Target, MiB", "Verdict", "Machine"),
        ]
        for row in self.rows():
            if row.ranks and row.device == "cpu" and (alone := self.beside(row, ALONE)):
                edges, peaks = row.own["edges"], [peak / MIB for peak in row.own["peak_bytes"]]
                allowed = SHARE_OF_MEMORY * alone["resident_bytes"] / row.ranks + SPARE_BYTES
                yield [
                    *(row.graph, row.job, str(row.ranks)),
                    *(number(count / 1e6) for count in (mean(edges), max(edges))),
                    *map(number, (alone["resident_bytes"] / MIB, min(peaks), max(peaks))),
                    *judge_cost(max(peaks), round(allowed / MIB)),
                    self.machine(row.own),
                ]

    def model_table(self) -> Table:
        yield [
            *("Graph", "Ranks", "Mirrors a rank, M", "Model", "Sent an iteration, MB", "Model"),
            *("Mean peak, MiB", "Model"),
        ]
        for graph, job, device, ranks, own in self.rows():
            name = re.fullmatch(rf"({'|'.join(FAMILIES)})(\d+)", graph)
            if name and (job, device) == ("pagerank", "cpu") and ranks > 1:
                scale = int(name[2])
                model = predict(FAMILIES[name[1]](scale, ARCS_AN_ID << scale), ranks)
                figures = [
                    *(mean(own["mirrors"]) / 1e6, model.mirrors / 1e6),
                    *(own["bytes_an_iteration"] / 1e6, model.bytes_an_iteration / 1e6),
                    *(mean(own["peak_bytes"]) / MIB, model.rank_bytes / MIB),
                ]
                yield [graph, str(ranks), *map(number, figures)]

    def projected_graph_table(self) -> Table:
        yield [
            *("Shape", "Vertices, G", "Ranks", "Edges a rank, M", "Projected mirrors a rank, M"),
            *("Projected GB that a rank sends an iteration", "Projected GB that a rank holds"),
        ]
        for family, make_degrees in FAMILIES.items():
            degrees = make_degrees(PROJECTED_SCALE, PROJECTED_ARCS)
            for ranks in PROJECTED_RANKS:
                model = predict(degrees, ranks)
                figures = [
                    *(count_arcs(degrees) / ranks / 1e6, model.mirrors / 1e6),
                    *(model.bytes_an_iteration / ranks / 1e9, model.rank_bytes / 1e9),
                ]
                vertices = number(sum(degrees.values()) / 1e9)
                yield [family, vertices, str(ranks), *map(number, figures)]

    def projected_vector_table(self) -> Table:
        yield [
            *("Workload", "Measured bytes a row", "Ranks", "Rows a rank, M"),
            *("Projected GB that a GPU holds", "Projected peak in the build, GB"),
            f"Projected kB sent for a query, at k = {PROJECTED_K}",
        ]
        for workload in ("l2-128", "cos-768"):
            if own := self.peer("index-gpu", workload, "kinhop graph memory"):
                held, peak = (own[f"{when}_bytes"] / own["rows"] for when in ("held", "building"))
                for ranks in PROJECTED_SHARDS:
                    rows = PROJECTED_ROWS / ranks
                    sent = bytes_a_query(own["dimensions"], PROJECTED_K, ranks)
                    figures = (rows / 1e6, held * rows / 1e9, peak * rows / 1e9, sent / 1e3)
                    yield [workload, number(held), str(ranks), *map(number, figures)]
