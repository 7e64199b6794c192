"""The benchmarks' own checks and bookkeeping. Nothing here is timed."""

import gzip
import math
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))

import vectors
import workloads
from curves import curve_of, rate_at
from index_report import IndexReport, Rates
from knn_peers import checked_recall
from processes import BenchmarkError, check_peer_top, check_top, json_lines
from results import Results

EXPECTED = [(7, 0.4), (3, 0.2), (9, 0.2), (1, 0.1)]


def test_tied_vertices_may_swap():
    check_top([(7, 0.4), (9, 0.2), (3, 0.2)], EXPECTED, count=3, tolerance=1e-4)
    with pytest.raises(BenchmarkError, match="Vertex 1 "):
        check_top([(7, 0.4), (9, 0.2), (1, 0.2)], EXPECTED, count=3, tolerance=1e-4)


@pytest.mark.parametrize(
    "found",
    [[], [(7, 0.4)], [(3, 0.2), (7, 0.4)], [(7, 0.4), (3, 0.21)], [(7, 0.4), (3, math.nan)]],
)
def test_wrong_ranks_fail_for_kinhop_and_its_peers(found):
    with pytest.raises(BenchmarkError):
        check_top(found, EXPECTED, count=2, tolerance=1e-4)
    with pytest.raises(BenchmarkError):
        check_peer_top(found, EXPECTED, count=2)


def test_only_peers_may_scale_their_ranks():
    halved = [(vertex, rank / 2) for vertex, rank in EXPECTED]
    check_peer_top(halved, EXPECTED, count=4)
    with pytest.raises(BenchmarkError):
        check_top(halved, EXPECTED, count=4, tolerance=1e-4)


def test_rows_before_a_failure_are_kept():
    rows = json_lines(["sh", "-c", """printf '{"task": "a", "ms": 1}\\n{"task": "b", '; exit 1"""])
    assert next(rows) == ("a", {"ms": 1})
    with pytest.raises(BenchmarkError, match="status 1"):
        next(rows)


def test_merging_replaces_rows_and_forgets_unused_runs(tmp_path):
    results = Results({"old": "A", "peer": "A"}, {"own": {"run": "old"}, "gap": {"run": "peer"}})
    results.merge(Results({"new": "B"}, {"own": {"run": "new", "ms": [1.5, 2e-7]}}))
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == Results(
        {"new": "B", "peer": "A"},
        {"own": {"run": "new", "ms": [1.5, 2e-7]}, "gap": {"run": "peer"}},
    )


def test_gzip_members_join_up_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(workloads, "GZIP_MEMBER_BYTES", 1000)
    text = "".join(f"{i} {i * i}\n" for i in range(5000)).encode()
    (tmp_path / "text").write_bytes(text)
    workloads.write_gzip(tmp_path / "text", tmp_path / "text.gz")
    assert gzip.decompress((tmp_path / "text.gz").read_bytes()) == text


def test_a_peer_s_recall_counts_true_neighbours_in_any_order():
    truth = np.array([[4, 2, 9], [1, 0, 7]])
    assert checked_recall(np.array([[2, 4], [1, 0]]), truth, "float32") == 1
    assert checked_recall(np.array([[2, 9], [1, 0]]), truth, "float16") == 0.75
    with pytest.raises(BenchmarkError, match="too low"):
        checked_recall(np.array([[2, 2], [1, 0]]), truth, "float32")


def test_the_truth_is_that_of_sorting_every_distance():
    random = np.random.default_rng(1)
    rows, queries = (random.integers(0, 9, (count, 6)).astype(np.float32) for count in (128, 70))
    squares = ((queries[:, None] - rows) ** 2).sum(axis=2)
    expected = squares.argsort(kind="stable")[:, : vectors.TRUTH]
    assert np.array_equal(vectors.ground_truth(rows, queries, on_gpu=False), expected)


def test_a_rate_is_read_between_the_points_that_none_beats():
    curve = curve_of({"queries": 1000, "recalls": [0.8, 0.9, 0.92, 0.96], "ms": [1, 5, 2, 8]})
    assert curve == [(0.8, 1e6), (0.92, 5e5), (0.96, 1.25e5)]
    assert rate_at(curve, 0.94) == pytest.approx(2.5e5)
    assert rate_at(curve, 0.5) == 1e6
    assert rate_at(curve, 0.97) is None


@pytest.mark.parametrize(
    ("asked", "reached", "swept", "verdict"),
    [
        (31e6, 0.951, 32e6, "met"),
        (29e6, 0.960, 32e6, "met on the sweep only"),
        (31e6, 0.940, 27e6, "missed: 90% on the sweep"),
        (31e6, math.nan, None, "missed: the sweep stops short of the recall"),
    ],
)
def test_a_rate_meets_its_target_only_at_its_recall(asked, reached, swept, verdict):
    assert Rates(0.95, asked, reached, swept).judge(30e6) == ["30", verdict]


@pytest.mark.parametrize(
    ("peer", "cell"),
    [
        ({"run": "own", "rows": 1_000_000}, "40.0"),
        ({"run": "other", "rows": 1_000_000}, "40.0†"),
        ({"run": "own", "rows": 1000}, "32†"),
    ],
)
def test_a_peer_from_another_run_is_marked_and_one_of_another_size_is_left_out(peer, cell):
    own = {"run": "own", "rows": 1_000_000, "queries": 10_000, "ms": 10_000}
    rows = {
        "index-cpu/l2-128/kinhop graph build": own,
        "index-cpu/l2-128/hnswlib build": own | peer | {"ms": 40_000},
    }
    header, row = IndexReport(Results({"own": "A", "other": "A"}, rows)).cpu_build_table()
    assert row[header.index("hnswlib, s")] == cell
