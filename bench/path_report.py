"""The tables of shortest paths, each figure beside its peer and its target."""

from __future__ import annotations

from collections.abc import Iterator

import path_targets as targets
from results import Figures
from tables import (
    ABSENT,
    GPU_PEER_COLUMNS,
    Records,
    Table,
    against_gpu_peer,
    judge_cost,
    number,
    peer_cell,
    speed_up,
)

DEVICES = ("gpu", "cpu")
TIME_COLUMNS = ("kinhop, ms", "Slowest source, ms")


def times(own: Figures) -> list[str]:
    return [f"**{number(own['ms'])}**", number(own["slowest_ms"])]


class PathReport(Records):
    def searches(self, device: str) -> Iterator[tuple[str, str, Figures]]:
        """As own_rows, but a job at a time."""
        yield from sorted(self.own_rows(f"paths-{device}"), key=lambda row: row[1])

    def gpu_table(self) -> Table:
        yield ["Job", "Graph", *TIME_COLUMNS, *GPU_PEER_COLUMNS, "Machine"]
        for graph, job, own in self.searches("gpu"):
            peer = against_gpu_peer(own, targets.GPU.get((job, graph)))
            yield [job.upper(), graph, *times(own), *peer, self.machine(own)]

    def cpu_table(self) -> Table:
        yield [
            "Job",
            "Graph",
            *TIME_COLUMNS,
            "GAP, ms",
            "Its slowest, ms",
            "Its delta",
            "Speed-up",
            "Target, ms",
            "Verdict",
            "Machine",
        ]
        for graph, job, own in self.searches("cpu"):
            gap = self.peer("paths-cpu", graph, f"gap {job}")
            yield [
                job.upper(),
                graph,
                *times(own),
                peer_cell(own, gap, "ms"),
                peer_cell(own, gap, "slowest_ms"),
                str(gap.get("delta", "")),
                speed_up(own, gap, "ms"),
                *judge_cost(own["ms"], gap["ms"] / targets.CPU_SPEED_UP if gap else None),
                self.machine(own),
            ]

    def cost_table(self) -> Table:
        yield [
            "Job",
            "Graph",
            "Device",
            "First call, ms",
            "Preparing, ms",
            "Working memory, bytes a vertex",
            "Target",
            "Verdict",
            "Machine",
        ]
        for device in DEVICES:
            for graph, job, own in self.searches(device):
                yield [
                    job.upper(),
                    graph,
                    device.upper(),
                    number(own["first_ms"]),
                    number(own["prepare_ms"]) if own["prepare_ms"] else "none",
                    number(own["bytes_a_vertex"]),
                    *judge_cost(own["bytes_a_vertex"], targets.WORKING_BYTES),
                    self.machine(own),
                ]

    def blocks_table(self) -> Table:
        yield [
            "Graph",
            "`blocks`, ms",
            "Slowest source, ms",
            "`auto`, ms",
            "Preparing, ms",
            "Working memory, bytes a vertex",
            "Machine",
        ]
        for graph, _, own in self.own_rows("paths-blocks"):
            auto = self.peer("paths-gpu", graph, "kinhop sssp")
            costs = [number(own["prepare_ms"]), number(own["bytes_a_vertex"])]
            usual = number(auto["ms"]) if auto else ABSENT
            yield [graph, *times(own), usual, *costs, self.machine(own)]

    def ablation_table(self) -> Table:
        yield [
            "Graph",
            "Rung",
            "Time, ms",
            "Sweeps",
            "A sweep, ms",
            "Gain over the rung before",
            "Over the first",
            "Machine",
        ]
        for graph, _, own in self.own_rows("paths-ablation"):
            rungs = own["rungs"]
            for place, rung in enumerate(rungs):
                ms, sweeps = rung["ms"], rung["sweeps"]
                gains = [f"{rungs[i]['ms'] / ms:.2f}" if place else "" for i in (place - 1, 0)]
                costs = [number(ms), f"{sweeps:,}", number(ms / sweeps)]
                yield [graph, rung["name"], *costs, *gains, self.machine(own)]

    def apsp_table(self) -> Table:
        yield [
            "Graph",
            "Device",
            "Lengths",
            "Method",
            "kinhop, ms",
            "First call, ms",
            "Working memory, MB",
            *GPU_PEER_COLUMNS,
            "Machine",
        ]
        for device in DEVICES:
            for graph, task, own in self.own_rows(f"apsp-{device}"):
                job, _, asked = task.partition(":")
                yield [
                    graph,
                    device.upper(),
                    "weights" if job == "apsp" else "hops",
                    f"`{own['method']}`" if asked else f"auto: `{own['method']}`",
                    f"**{number(own['ms'])}**",
                    number(own["first_ms"]),
                    number(own["bytes_a_vertex"] * own["vertices"] / 1e6),
                    *against_gpu_peer(
                        own, targets.GPU.get((task, graph)) if device == "gpu" else None
                    ),
                    self.machine(own),
                ]
