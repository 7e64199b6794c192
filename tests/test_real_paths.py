"""Shortest paths in published graphs and in the benchmarks' small ones, against known answers."""

import math
import sys

import pytest
from conftest import DATA, PAIR_METHODS, PATH_METHODS, ROOT, number_of, parse_table
from test_real_files import GRAPHS, OPTIONS, RUNS, graphalytics_input, listed

sys.path.append(str(ROOT / "bench"))

import graphs

CASES = [case for case in listed("cases/cases.json") if case["args"][0] in ("bfs", "sssp")]
ANSWERS = "../workloads/graphs-expected.json"
WORKLOADS = listed(ANSWERS)["workloads"] if (DATA / ANSWERS).exists() else {}

# Steps, each about an arc's worth, that take a second or so where the command is slow.
FIBRE_STEPS = 2e5
SANITIZED_STEPS = 3e7


@pytest.fixture
def afford(kinhop, device, request):
    """Skips a job that is too long for fibres or sanitizers. A release build runs them all."""
    limit = SANITIZED_STEPS if kinhop.is_sanitized else math.inf
    if device == "gpu" and "fibres" in request.getfixturevalue("gpu").lower():
        limit = FIBRE_STEPS

    def check(steps):
        if steps > limit:
            pytest.skip("this build is too slow for this")

    return check


def pair_steps(vertices, arcs, method):
    return vertices**3 / 4 if method == "floyd" else vertices * (vertices + arcs)


def assert_figures(found, expected):
    """How many distances are finite, their sum and the greatest."""
    is_whole = all(isinstance(figure, int) for figure in expected)
    assert found == (expected if is_whole else pytest.approx(expected, rel=1e-9))


def search_figures(kinhop, *line):
    finite = [distance for distance in kinhop.paths(*line)[0].values() if distance != math.inf]
    return [len(finite), sum(finite), max(finite)]


def pair_figures(kinhop, *line):
    rows = parse_table(kinhop("apsp", *line, "--summary").stdout)[1:]
    reach, greatest, mean = ([number_of(row[column]) for row in rows] for column in (1, 2, 3))
    exactly = round if isinstance(greatest[0], int) else float
    total = sum(exactly(count * each) for count, each in zip(reach, mean, strict=True))
    return [sum(reach) + len(rows), total, max(greatest)]


@pytest.mark.parametrize("method", PATH_METHODS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(kinhop, data, device, case, method):
    line, expect = [*case["args"], "--method", method, "--device", device], case["expect"]
    if "error" in expect:
        said = kinhop(*line, status=1, cwd=data / "cases").stderr
        assert any(word in said for word in expect["error"])
    else:
        values = {vertex: float(value) for vertex, value in expect["values"].items()}
        distances, _ = kinhop.paths(*line, cwd=data / "cases")
        assert distances == pytest.approx(values, abs=expect["tol"])


@pytest.mark.parametrize("method", PATH_METHODS)
@pytest.mark.parametrize(
    "run",
    [run for run in RUNS if run["algorithm"] in ("bfs", "sssp")],
    ids=lambda run: run["output"],
)
def test_graphalytics(kinhop, data, device, run, method):
    folder = data / "graphalytics"
    options = ["--source", run["parameters"]["source"], "--method", method, "--device", device]
    distances, _ = kinhop.paths(run["algorithm"], *graphalytics_input(run), *options, cwd=folder)
    lines = (folder / run["output"]).read_text().replace(str(2**63 - 1), "inf").splitlines()
    expected = {vertex: float(distance) for vertex, distance in map(str.split, lines)}
    assert distances == pytest.approx(expected, rel=1e-4 if run["algorithm"] == "sssp" else 0)


def jobs(*names):
    return [(name, job) for name in GRAPHS for job in names if GRAPHS[name].get(job)]


def arguments(name, method, device):
    return [DATA / "graphs" / name, *OPTIONS.get(name, []), "--method", method, "--device", device]


@pytest.mark.parametrize("method", PATH_METHODS)
@pytest.mark.parametrize(("name", "job"), jobs("bfs", "sssp"))
def test_graph_is_searched(kinhop, device, afford, name, job, method):
    graph = GRAPHS[name]
    afford(graph["arcs"] * graph["bfs"]["max"])
    line = [job, *arguments(name, method, device), "--source", graph["source"]]
    assert_figures(search_figures(kinhop, *line), list(graph[job].values()))


@pytest.mark.parametrize("method", PATH_METHODS)
@pytest.mark.parametrize(("name", "job"), jobs("negative_cycle_reachable"))
def test_graph_has_a_negative_cycle(kinhop, fast_device, name, job, method):
    line = ["sssp", *arguments(name, method, fast_device), "--source", GRAPHS[name]["source"]]
    assert "negative cycle" in kinhop(*line, status=1).stderr


@pytest.mark.parametrize("method", PAIR_METHODS)
@pytest.mark.parametrize(("name", "job"), jobs("apsp_hops", "apsp_weighted"))
def test_graph_has_all_pairs(kinhop, device, afford, name, job, method):
    graph = GRAPHS[name]
    afford(pair_steps(graph["n"], graph["arcs"], method))
    line = arguments(name, method, device) + ["--unweighted"] * (job == "apsp_hops")
    assert_figures(pair_figures(kinhop, *line), list(graph[job].values()))


def test_a_wide_table_is_doubted(kinhop, data):
    said = kinhop("bfs", data / "graphs/openflights-routes.dat.gz", "--source", "ATL", status=1)
    assert "give --columns 3,5" in said.stderr


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    """Gives the arguments that read a generated graph."""
    folder = tmp_path_factory.mktemp("workloads")

    def make(name):
        if not (folder / name).exists():
            graph = graphs.generate(name)
            assert graph.checksum == int(WORKLOADS[name]["checksum"], 16)
            graphs.write_text(graph, folder / name, "weights")
        return [folder / name, "--vertices", WORKLOADS[name]["n"]]

    return make


@pytest.mark.parametrize("job", ["bfs", "sssp"])
@pytest.mark.parametrize("name", [name for name in WORKLOADS if WORKLOADS[name]["n"] <= 2**14])
def test_workload_is_searched(kinhop, device, afford, workload, name, job):
    graph = WORKLOADS[name]
    afford(graph["m"] * graph["bfs"]["max_depth"])
    line = [job, *workload(name), "--source", graph["sources"][0], "--device", device]
    for method in PATH_METHODS:
        assert search_figures(kinhop, *line, "--method", method) == list(graph[job].values())


@pytest.mark.parametrize("method", PAIR_METHODS)
@pytest.mark.parametrize("name", [name for name in WORKLOADS if "apsp" in WORKLOADS[name]])
def test_workload_has_all_pairs(kinhop, device, afford, workload, name, method):
    graph = WORKLOADS[name]
    afford(pair_steps(graph["n"], graph["m"], method))
    line = [*workload(name), "--method", method, "--device", device]
    assert pair_figures(kinhop, *line) == list(graph["apsp"].values())
