"""The tables of components and forests, each figure beside its peer and its target."""

from __future__ import annotations

import component_targets as targets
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

TITLES = {"wcc": "WCC", "scc": "SCC", "scc:fb": "SCC by `fb`", "mst": "MST"}


def megabytes(count: int) -> str:
    return number(count / 1e6) if count else "none"


class ComponentReport(Records):
    def calls(self, device: str) -> list[tuple[str, str, Figures]]:
        """As own_rows, but a task at a time."""
        rows = self.own_rows(f"components-{device}")
        return sorted(rows, key=lambda row: list(TITLES).index(row[1]))

    def gpu_table(self) -> Table:
        yield ["Job", "Graph", "kinhop, ms", *GPU_PEER_COLUMNS, "Machine"]
        for graph, task, own in self.calls("gpu"):
            peer = against_gpu_peer(own, targets.GPU.get((task, graph)))
            yield [TITLES[task], graph, f"**{number(own['ms'])}**", *peer, self.machine(own)]

    def cpu_table(self) -> Table:
        yield [
            "Job",
            "Graph",
            "kinhop, ms",
            "Peer, ms",
            "Speed-up",
            "Target, ms",
            "Verdict",
            "Machine",
        ]
        for graph, job, own in self.calls("cpu"):
            name, gain = targets.CPU[job]
            peer = self.peer("components-cpu", graph, f"{name.lower()} {job}")
            yield [
                TITLES[job],
                graph,
                f"**{number(own['ms'])}**",
                f"{name} {peer_cell(own, peer, 'ms')}" if peer else ABSENT,
                speed_up(own, peer, "ms"),
                *judge_cost(own["ms"], peer["ms"] / gain if peer else None),
                self.machine(own),
            ]

    def cost_table(self) -> Table:
        yield [
            "Job",
            "Graph",
            "Device",
            "First call, ms",
            "Preparing, ms",
            "Cached, MB",
            "The graph, MB",
            "Working memory, MB",
            "Verdict",
            "Machine",
        ]
        for device in ("gpu", "cpu"):
            for graph, task, own in self.calls(device):
                limit = targets.WORKING_SHARE * own["graph_bytes"]
                _, verdict = judge_cost(own["working_bytes"], limit)
                yield [
                    TITLES[task],
                    graph,
                    device.upper(),
                    number(own["first_ms"]),
                    number(own["prepare_ms"]) if own["prepare_ms"] else "none",
                    *(megabytes(own[f"{part}_bytes"]) for part in ("cached", "graph", "working")),
                    verdict,
                    self.machine(own),
                ]
