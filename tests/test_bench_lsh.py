"""The bookkeeping of the benchmarks of LSH. Nothing here is timed."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))

from lsh_report import LshReport
from results import Results


@pytest.mark.parametrize(
    ("ms", "recall", "serial_ms", "cells"),
    [
        (1500, 0.91, 3e6, ["2,000", "2", "met"]),
        (1500, 0.89, 3e6, ["2,000", "2", "missed: recall"]),
        (3000, 0.91, 6e6, ["2,000", "2", "missed: 1.50 times"]),
        (1500, 0.91, 1e6, ["667", "1", "missed: 1.50 times"]),
    ],
)
def test_lsh_must_reach_the_time_the_speed_up_and_the_recall(ms, recall, serial_ms, cells):
    size = {"rows": 10**6, "dimensions": 128, "run": "own"}
    own = size | {"ms": ms, "recall": recall, "phase_ms": {}}
    rows = {
        "lsh-gpu/l2-128 1000000/kinhop knn:lsh": own,
        "lsh-cpu/l2-128 1000000/kinhop serial": size | {"ms": serial_ms},
    }
    header, row = LshReport(Results({"own": "A"}, rows)).every_row_table()
    assert [row[header.index(name)] for name in ("Speed-up", "Target, s", "Verdict")] == cells
