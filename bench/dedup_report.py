"""The table of `kinhop dedup`, beside its peers and its targets."""

from __future__ import annotations

import table_targets as targets
from results import Figures
from tables import Records, Table, judge_cost, mark, number, speed_up

OWN = {
    "auto": "`kinhop dedup`",
    "cpu": "with `--device cpu`",
    "gpu": "with `--device gpu`",
    "two-cores": "with `--device cpu`, on 2 cores",
}
PEERS = {"awk": "awk", "trie": "a serial trie", "sort": "`sort -u`", "cat": "`cat`"}


def target_seconds(work: str, name: str, awk: Figures) -> float | None:
    if name == "two-cores" and awk:
        return float(awk["seconds"] / targets.OVER_AWK)
    return targets.DEDUP_SECONDS if (work, name) == (targets.LINES, "auto") else None


def memory_cells(own: Figures) -> list[str]:
    allowed = own["distinct_bytes"] + targets.BYTES_A_LINE * own["distinct"]
    excess = own["resident_bytes"] - allowed
    return [
        number(own["resident_bytes"] / 1e6),
        number(allowed / 1e6),
        number(excess / 1e6) if excess > 0 else "none",
    ]


class DedupReport(Records):
    def table(self) -> Table:
        yield [
            *("Input", "Program", "Time, s", "Speed-up over awk", "Target, s", "Verdict"),
            *("Peak memory, MB", "Allowance, MB", "Beyond it, MB", "Machine"),
        ]
        for work, first in {work: own for work, _, own in self.own_rows("dedup")}.items():
            awk = self.peer("dedup-peers", work, "awk")
            for name, title in OWN.items():
                if own := self.peer("dedup", work, f"kinhop {name}"):
                    yield [
                        work,
                        title,
                        f"**{number(own['seconds'])}**",
                        speed_up(own, awk, "seconds"),
                        *judge_cost(own["seconds"], target_seconds(work, name, awk)),
                        *memory_cells(own),
                        self.machine(own),
                    ]
            for name, title in PEERS.items():
                if peer := self.peer("dedup-peers", work, name):
                    yield [
                        work,
                        peer.get("version") or title,
                        number(peer["seconds"]) + mark(first, peer),
                        speed_up(peer, awk, "seconds").strip("*"),
                        *("", "", number(peer["resident_bytes"] / 1e6), "", ""),
                        self.machine(peer),
                    ]
