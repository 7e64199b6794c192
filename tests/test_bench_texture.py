"""The verdicts of the benchmarks of texture synthesis. Nothing here is timed."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))

from results import Results
from texture_report import TextureReport


def report_of(rows):
    shared = {"run": "then", "side": 1024, "sample": [128, 96], "effort": 2, "error": 0.01}
    rows = {f"texture/{key}": shared | {"ms": 5} | figures for key, figures in rows.items()}
    return TextureReport(Results({"then": "a machine"}, rows))


def test_only_a_megapixel_is_held_to_the_targets():
    _, *rows = report_of(
        {
            "speed/bricks/kinhop two-cores auto": {"ms": 30_000, "side": 512},
            "speed/bricks/kinhop gpu lsh": {"ms": 600},
        }
    ).speed_table()
    assert [row[4:6] for row in rows] == [["300", "missed: 2.00 times"], ["", ""]]


def test_errors_are_judged_against_exact_search_and_the_matched_tree():
    errors = {"lsh": 0.011, "tsvq": 0.02, "tsvq-matched": 0.0105, "exact": 0.01}
    rows = {f"methods/cells/kinhop gpu {name}": {"error": error} for name, error in errors.items()}
    _, row = report_of(rows).method_table()
    assert row[0] == "cells, 128 x 96"
    assert row[-3:] == ["1.10: met", "1.05: missed", "A"]
