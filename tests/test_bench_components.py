"""The checks and bookkeeping of the benchmarks of components and forests. Nothing here is timed."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))

import component_peers
import graphs
from component_report import ComponentReport
from component_suite import check_totals, read_gap, stored_totals
from processes import BenchmarkError
from results import Results
from workloads import HERE

SOLVER = """
#include "serial.h"
#include <stdio.h>

int main(int argc, char **argv) {
    static uint32_t weak[1 << 14], strong[1 << 14], sources[1 << 14], targets[1 << 14];
    static int64_t weights[1 << 14];
    workload graph = open_workload(argv[1]);
    if (graph.symmetric) {
        for (int i = 0, count = span_lightly(&graph, sources, targets, weights); i < count; i++)
            printf("%d %u %u\\n", (int)weights[i], sources[i], targets[i]);
        return 0;
    }
    label_weakly(&graph, weak);
    label_strongly(&graph, strong);
    for (int i = 0; i < graph.vertex_count; i++)
        printf("%u %u\\n", weak[i], strong[i]);
}
"""


@pytest.fixture(scope="module")
def solve(tmp_path_factory):
    """A directed graph's weak and strong labels, or a symmetric one's forest, by serial.c."""
    folder = tmp_path_factory.mktemp("serial")
    (folder / "main.c").write_text(SOLVER)
    sources = ["main.c", HERE / "serial.c", HERE / "support.c"]
    subprocess.run(["cc", "-fopenmp", "-I", HERE, *sources, "-o", "solve"], cwd=folder, check=True)

    def columns(graph):
        graphs.write_binary(graph, folder / "csr")
        output = subprocess.check_output([folder / "solve", folder / "csr"], text=True)
        return np.loadtxt(output.splitlines(), np.int64).T

    return columns


@pytest.mark.parametrize("name", ["kron14d", "urand8d", "road14d"])
def test_the_serial_labels_are_the_smallest_vertices_of_scipy_s_components(solve, name):
    graph = graphs.generate(name)
    matrix = csr_array((graph.weights, graph.targets, graph.offsets), (graph.n, graph.n))
    for labels, connection in zip(solve(graph), ["weak", "strong"], strict=True):
        _, numbers = csgraph.connected_components(matrix, connection=connection)
        assert np.array_equal(labels, np.unique(numbers, return_index=True)[1][numbers])


@pytest.mark.parametrize("name", ["kron13", "urand8", "road14"])
def test_the_serial_forest_is_scipy_s_once_ends_break_ties(solve, name):
    graph = graphs.generate(name)
    sizes = (256, graph.n, graph.n)
    sources = np.repeat(np.arange(graph.n), np.diff(graph.offsets))
    keys = np.ravel_multi_index((graph.weights, sources, graph.targets), sizes)
    forest = csgraph.minimum_spanning_tree(
        csr_array((keys, graph.targets, graph.offsets), sizes[1:])
    )
    assert np.array_equal(np.ravel_multi_index(solve(graph), sizes), np.sort(forest.data))


@pytest.mark.parametrize(("name", "job"), [("kron13", "mst"), ("road14d", "scc")])
def test_scipy_is_given_the_graph_that_has_the_stored_totals(tmp_path, name, job):
    graphs.write_binary(graphs.generate(name), tmp_path / "csr")
    figures = component_peers.JOBS[job](tmp_path / "csr")
    del figures["ms"]
    assert figures == stored_totals(name, job)


@pytest.mark.parametrize(
    ("graph", "task", "totals"),
    [
        ("kron13", "wcc", {"components": 1711, "largest": 6482}),
        ("road14d", "scc:fb", {"components": 3745, "largest": 390}),
        ("kron13", "mst", {"edges": 6481, "total_weight": 303932}),
    ],
)
def test_any_wrong_total_fails(graph, task, totals):
    check_totals(task, totals, stored_totals(graph, task))
    for name, total in totals.items():
        with pytest.raises(BenchmarkError, match=name):
            check_totals(task, totals | {name: total + 1}, stored_totals(graph, task))


def test_gap_s_trials_count_only_with_their_totals():
    trials = "Trial Time:   0.25000\nTrial Time:   0.50000\n"
    totals = "\n2 biggest clusters\n0:70\n9:2\nThere are 3 components\n"
    assert read_gap(trials + totals) == {"ms": 375, "components": 3, "largest": 70}
    for output in (trials, totals):
        with pytest.raises(BenchmarkError):
            read_gap(output)


def cells(table, rows, *columns):
    results = Results({"own": "A"}, {key: row | {"run": "own"} for key, row in rows.items()})
    header, *body = table(ComponentReport(results))
    return [[row[header.index(column)] for column in columns] for row in body]


def test_on_the_gpu_only_the_default_method_has_a_target():
    rows = {f"components-gpu/kron22d/kinhop {task}": {"ms": 5} for task in ("scc", "scc:fb")}
    found = cells(ComponentReport.gpu_table, rows, "Fastest peer, ms", "Verdict")
    assert found == [["ECL-SCC 7.8†", "missed: 2.00 times"], ["", ""]]


def test_on_the_cpu_each_job_has_its_own_peer_and_margin():
    times = {"kinhop wcc": 10, "gap wcc": 15, "kinhop mst": 4000, "scipy mst": 20000}
    rows = {f"components-cpu/kron22/{program}": {"ms": ms} for program, ms in times.items()}
    rows["components-cpu/kron22d/kinhop scc"] = {"ms": 1}
    assert cells(ComponentReport.cpu_table, rows, "Peer, ms", "Target, ms", "Verdict") == [
        ["GAP 15.0", "10", "met"],
        ["not run", "", ""],
        ["SciPy 20,000", "2,000", "missed: 2.00 times"],
    ]


@pytest.mark.parametrize(("working", "verdict"), [(100, "met"), (150, "missed: 1.50 times")])
def test_working_memory_may_equal_the_graph_s(working, verdict):
    own = {"first_ms": 1, "prepare_ms": 0, "cached_bytes": 0, "graph_bytes": 100}
    rows = {"components-gpu/kron22/kinhop mst": own | {"working_bytes": working}}
    assert cells(ComponentReport.cost_table, rows, "Verdict") == [[verdict]]
