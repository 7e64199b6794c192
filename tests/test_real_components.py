"""Components and forests of published graphs and of the benchmarks' small ones."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F401, F811

import math

import pytest
from conftest import DATA, number_of, parse_table
from test_components_command import JOBS, groups_of, table
from test_mst_command import span
from test_real_files import GRAPHS, OPTIONS, RUNS, graphalytics_input, listed
from test_real_paths import WORKLOADS, afford, workload

METHODS = {"wcc": [[]], "scc": [[], ["--method", "fb"]], "mst": [[]]}
CASES = [case for case in listed("cases/cases.json") if case["args"][0] in METHODS]
SMALL = [name for name in WORKLOADS if WORKLOADS[name]["n"] <= 2**14]
STEPS_AN_ARC = 50  # over all of a test's jobs
ARCS_WORTH_STORING = 100_000


def stored(kinhop, folder, arcs, *line):
    """Parsing is most of a large graph's cost, so it is done once for the four jobs."""
    if arcs < ARCS_WORTH_STORING:
        return line
    kinhop("convert", line[0], folder / "graph.khg", *line[1:])
    return [folder / "graph.khg"]


def count_and_largest(kinhop, *line):
    sizes = table(kinhop, "component size", *line, "--sizes")
    return [len(sizes), int(sizes[0][1])]


def weight_and_edges(kinhop, *line):
    rows, _, total = span(kinhop, *line)
    assert number_of(total) == math.fsum(weight for *_, weight in rows)
    return [number_of(total), len(rows)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(kinhop, data, device, afford, case):
    expect = case["expect"]
    afford(expect.get("rows", 0) * STEPS_AN_ARC)
    for method in METHODS[case["args"][0]]:
        done = kinhop(*case["args"], *method, "--device", device, cwd=data / "cases")
        header, *rows = parse_table(done.stdout)
        if "partition" in expect:
            assert sorted(map(sorted, groups_of(rows))) == sorted(expect["partition"])
        else:
            values = [float(row[header.index(expect["sum"])]) for row in rows]
            assert [math.fsum(values), len(values)] == [expect["value"], expect["rows"]]


@pytest.mark.parametrize(
    "run", [run for run in RUNS if run["algorithm"] == "wcc"], ids=lambda run: run["output"]
)
def test_graphalytics(kinhop, data, device, run):
    folder = data / "graphalytics"
    line = ["wcc", *graphalytics_input(run), "--device", device]
    found = groups_of(table(kinhop, "vertex component", *line, cwd=folder))
    right = {}
    for vertex, label in map(str.split, (folder / run["output"]).read_text().splitlines()):
        right.setdefault(label, set()).add(vertex)
    assert set(map(frozenset, found)) == set(map(frozenset, right.values()))


@pytest.mark.parametrize("name", GRAPHS)
def test_graph(kinhop, device, afford, tmp_path, name):
    graph = GRAPHS[name]
    afford(graph["arcs"] * STEPS_AN_ARC)
    line = stored(kinhop, tmp_path, graph["arcs"], DATA / "graphs" / name, *OPTIONS.get(name, []))
    line = [*line, "--device", device]
    for job in JOBS:
        right = graph[job[0]]
        assert count_and_largest(kinhop, *job, *line) == [right["count"], right["largest"]]
    right = graph["msf"]
    assert weight_and_edges(kinhop, *line) == [
        pytest.approx(right["weight"], rel=1e-9),
        right["edges"],
    ]


@pytest.mark.parametrize("name", SMALL)
def test_workload(kinhop, device, afford, workload, tmp_path, name):
    graph = WORKLOADS[name]
    afford(graph["m"] * STEPS_AN_ARC)
    line = [*stored(kinhop, tmp_path, graph["m"], *workload(name)), "--device", device]
    for job in JOBS:
        right = graph.get(job[0], graph["wcc"])  # the others have each arc both ways
        assert count_and_largest(kinhop, *job, *line) == [right["components"], right["largest"]]
    if "mst" in graph:
        right = graph["mst"]
        assert weight_and_edges(kinhop, *line) == [right["total_weight"], right["edges"]]
