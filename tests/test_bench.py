"""The benchmarks' own checks and bookkeeping. Nothing here is timed."""

import gzip
import math
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))

import graphs
import path_suite
import vectors
import workloads
from curves import curve_of, rate_at
from index_report import IndexReport, Rates
from knn_peers import checked_recall
from path_report import PathReport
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


@pytest.mark.parametrize("weighted", [False, True])
def test_gap_s_file_holds_the_same_graph(tmp_path, monkeypatch, weighted):
    monkeypatch.setattr(workloads, "GAP_CHUNK_ARCS", 100)
    graph = graphs.generate("kron7")
    graphs.write_binary(graph, tmp_path / "csr")
    assert workloads.read_header(tmp_path / "csr") == (128, graph.m, True, graph.sources)
    workloads.write_gap_graph(tmp_path / "csr", tmp_path / "gap", weighted)
    arcs = np.column_stack([graph.targets, graph.weights]) if weighted else graph.targets
    header = struct.pack("<?qq", False, graph.m, 128)
    assert (tmp_path / "gap").read_bytes() == header + graph.offsets.tobytes() + arcs.tobytes()


@pytest.mark.parametrize("name", ["kron13", "road13", "urand14"])
def test_the_stored_totals_are_for_the_graphs_that_are_generated(name):
    graph, known = graphs.generate(name), path_suite.KNOWN[name]
    assert (f"{graph.checksum:016x}", graph.sources) == (known["checksum"], known["sources"])


@pytest.mark.parametrize(
    ("task", "totals"),
    [
        ("bfs", [6482, 22497, 5]),
        ("sssp:blocks", [6482, 996523, 495]),
        ("apsp:floyd", [42018034, 4612269522, 752]),
    ],
)
@pytest.mark.parametrize("wrong", path_suite.TOTALS)
def test_any_wrong_total_of_distances_fails(task, totals, wrong):
    figures = dict(zip(path_suite.TOTALS, totals, strict=True))
    path_suite.check_totals("kron13", task, figures)
    with pytest.raises(BenchmarkError, match=task):
        path_suite.check_totals("kron13", task, figures | {wrong: figures[wrong] + 1})


def test_gap_s_trials_count_only_if_they_are_checked():
    trials = "Trial Time:   0.25000\n{}Trial Time:   0.50000\n{}Average Time:   0.37500\n"
    counted = trials.format("", "SSSP Tree reaches 70 nodes\n")
    passed, failed = "Verification:     PASS\n", "Verification:     FAIL\n"
    assert path_suite.read_gap_trials(counted, 70) == [250, 500]
    assert path_suite.read_gap_trials(trials.format(passed, passed), None) == [250, 500]
    for output, reached in [(counted, 7), (trials.format(passed, failed), None), ("", None)]:
        with pytest.raises(BenchmarkError):
            path_suite.read_gap_trials(output, reached)


@pytest.mark.parametrize(("start", "best"), [(2, 1), (2, 2), (2, 32), (1024, 64)])
def test_a_sweep_goes_on_until_it_has_passed_the_best_delta(start, best):
    sweep = path_suite.sweep_deltas(start, lambda delta: delta / best + best / delta)
    assert sweep["delta"] == best
    assert {max(best // 2, 1), best * 2} <= set(sweep["deltas"])


PROVER = """
#include "proof.h"
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    workload graph = open_workload(argv[1]);
    int64_t distances[5];
    for (int i = 2; i < argc; i++)
        distances[i - 2] = atoll(argv[i]);
    totals found = prove_distances(&graph, true, 0, distances);
    printf("%d %d %d", (int)found.reached, (int)found.sum, (int)found.greatest);
}
"""
FAR = 2**63 - 1


@pytest.fixture(scope="module")
def prove(tmp_path_factory):
    """From vertex 0 along 0 -2-> 1 -3-> 2, 0 -9-> 2, and 3 <-1-> 4."""
    folder, bench = tmp_path_factory.mktemp("proof"), workloads.HERE
    targets, weights = np.array([[1, 2, 2, 4, 3], [2, 9, 3, 1, 1]], np.int32)
    graph = graphs.Graph(False, np.array([0, 2, 3, 3, 4, 5]), targets, weights, [0] * 8, 0)
    graphs.write_binary(graph, folder / "csr")
    (folder / "main.c").write_text(PROVER)
    sources = ["main.c", bench / "proof.c", bench / "support.c"]
    subprocess.run(["cc", "-fopenmp", "-I", bench, *sources, "-o", "prove"], cwd=folder, check=True)
    return lambda distances: subprocess.run(
        [folder / "prove", folder / "csr", *map(str, distances)], capture_output=True, text=True
    )


def test_right_distances_are_proved(prove):
    done = prove([0, 2, 5, FAR, FAR])
    assert (done.returncode, done.stdout) == (0, "3 7 5")


@pytest.mark.parametrize(
    ("distances", "reason"),
    [
        ([1, 3, 6, FAR, FAR], "not 0"),
        ([0, 2, 9, FAR, FAR], "can be relaxed"),
        ([0, 2, FAR, FAR, FAR], "can be relaxed"),
        ([0, 2, 4, FAR, FAR], "no arc into it"),
        ([0, 2, 5, 7, 8], "no arc into it"),
        ([0, 2, -1, FAR, FAR], "no path can have"),
        ([0, 2, 5, FAR - 1, FAR], "no path can have"),
    ],
)
def test_wrong_distances_are_not(prove, distances, reason):
    done = prove(distances)
    assert done.returncode == 1
    assert reason in done.stderr


def path_cells(table, rows, *columns):
    results = Results({"own": "A"}, {key: row | {"run": "own"} for key, row in rows.items()})
    header, *body = table(PathReport(results))
    return [[row[header.index(column)] for column in columns] for row in body]


@pytest.mark.parametrize(("ms", "verdict"), [(4, "met"), (5, "missed: 1.25 times")])
def test_a_search_that_beats_its_peer_can_still_miss_its_target(ms, verdict):
    own = {"ms": ms, "slowest_ms": 9}
    rows = {
        "paths-gpu/kron22/kinhop sssp": own,
        "paths-cpu/kron22/kinhop sssp": own,
        "paths-cpu/kron22/gap sssp": {"ms": 6, "slowest_ms": 7},
    }
    on_gpu = path_cells(PathReport.gpu_table, rows, "Fastest peer, ms", "Verdict")
    assert on_gpu == [["GraphIt 10.5†", verdict]]
    assert path_cells(PathReport.cpu_table, rows, "GAP, ms", "Verdict") == [["6.00", verdict]]


def test_only_the_default_weighted_matrix_on_the_gpu_has_a_target():
    own = {"ms": 20, "first_ms": 30, "method": "floyd", "bytes_a_vertex": 8, "vertices": 8192}
    rows = {
        f"apsp-{device}/kron13/kinhop {task}": own
        for device in ("gpu", "cpu")
        for task in path_suite.APSP_TASKS
    }
    verdicts = path_cells(PathReport.apsp_table, rows, "Verdict")
    assert verdicts == [["missed: 2.00 times"]] + [[""]] * 5


def test_a_rung_gains_over_the_one_before_and_over_the_first():
    rungs = [{"name": "rung", "ms": ms, "sweeps": 10} for ms in (12, 3, 6)]
    rows = {"paths-ablation/kron22/kinhop rungs": {"rungs": rungs}}
    columns = ("Gain over the rung before", "Over the first")
    gains = path_cells(PathReport.ablation_table, rows, *columns)
    assert gains == [["", ""], ["4.00", "4.00"], ["0.50", "2.00"]]
