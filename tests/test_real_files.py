"""Published graphs and files as other programs write them, against their known answers."""

import json
import math
import re

import pytest
from conftest import DATA, parse_table


def listed(path):
    """The entries of a file of expected values. Without the data, a test is skipped."""
    return json.loads((DATA / path).read_text()) if DATA.is_dir() else {}


GRAPHS = listed("graphs/expected.json")
FORMATS = {
    name: each for name, each in listed("formats/expected.json").items() if "rows" not in each
}
RUNS = listed("graphalytics/expected.json")
CASES = [case for case in listed("cases/cases.json") if case["args"][0] == "pagerank"]

# What these files do not say about themselves.
OPTIONS = {
    "facebook_combined.txt.gz": ["--undirected"],
    "got-edges.csv.gz": ["--undirected"],
    "openflights-routes.dat.gz": ["--columns", "3,5"],
}

# Words that convey why a file is refused.
CAUSES = {
    "complex.mtx": "complex",
    "rectangular.mtx": "square",
    "truncated.mtx": r"\b12\b",
    "too-many-entries.mtx": r"\b3\b",
    "index-zero.mtx": r"line 5\b",
    "index-too-large.mtx": r"line 5\b",
    "no-problem-line.gr": r"p sp",
    "out.moreno_crime_crime": "bipartite",
    "three-axes.npy": "3 axes",
    "truncated.npy": "240 .* 210",
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graph_loads(kinhop, data, name):
    expected = GRAPHS[name]
    info = kinhop.info(data / "graphs" / name, *OPTIONS.get(name, []))
    keys = {
        "vertices": "n",
        "edges": "m",
        "arcs": "arcs",
        "loops": "self_loops",
        "repeats": "parallel_edges",
        "isolated": "isolated",
        "dangling": "dangling",
    }
    assert {key: int(info[key]) for key in keys} == {key: expected[keys[key]] for key in keys}
    read = expected["read"]
    assert info["format"] == read["format"]
    assert (info["direction"] == "directed") == read["directed"]
    if "columns" in read:
        assert info["columns"] == ",".join(str(column + 1) for column in read["columns"].values())
        assert (info["header"] == "yes") == read["header"]
    if read["weighted"]:
        weights = expected["weights"]
        assert float(info["min_weight"]) == pytest.approx(weights["min"], rel=1e-9)
        assert float(info["max_weight"]) == pytest.approx(weights["max"], rel=1e-9)
        assert int(info["zero_weights"]) == weights["zero"]
        assert int(info["negative_weights"]) == weights["negative"]
    else:
        assert info["weights"] == "none"


@pytest.mark.parametrize(
    ("name", "job"),
    [
        (name, job)
        for name in GRAPHS
        for job in ("pagerank", "pagerank_weighted")
        if GRAPHS[name][job]
    ],
)
def test_graph_is_ranked(kinhop, data, device, name, job):
    expected = GRAPHS[name][job]
    options = [*OPTIONS.get(name, []), *(["--weighted"] if job == "pagerank_weighted" else [])]
    ranks = kinhop.ranks(data / "graphs" / name, "--device", device, *options)
    values = list(ranks.values())
    assert len(values) == GRAPHS[name]["n"]
    assert values == sorted(values, reverse=True)
    assert math.fsum(values) == pytest.approx(1, abs=1e-6)
    for vertex, rank in expected["top10"]:
        assert ranks[str(vertex)] == pytest.approx(rank, abs=1e-6)
    assert values[10] == pytest.approx(expected["next_score"], abs=1e-6)
    assert values[-1] == pytest.approx(expected["min_score"], abs=1e-6)
    assert math.fsum(value**2 for value in values) == pytest.approx(
        expected["sum_of_squares"], rel=1e-4
    )


def matches(info, expected):
    total, expected_total = info.get("weight_sum"), expected.get("weight_sum")
    if total is None or expected_total is None:
        same_weights = total is expected_total
    else:
        same_weights = math.isclose(float(total), expected_total, rel_tol=1e-9)
    return "refuse" not in expected and (
        int(info["vertices"]) == expected["vertices"]
        and int(info["edges"]) == expected["edges"]
        and int(info["edges"]) - int(info["repeats"]) == expected["distinct_edges"]
        and int(info["loops"]) == expected["self_loops"]
        and (info["direction"] == "directed") == expected["directed"]
        and info["format"] == expected["format"]
        and same_weights
    )


@pytest.mark.parametrize("name", FORMATS)
def test_format_is_read_or_refused(kinhop, data, name):
    outcomes = [FORMATS[name], *filter(None, [FORMATS[name].get("also_right")])]
    done = kinhop("info", name, status=None, cwd=data / "formats")
    if done.returncode == 0:
        info = dict(line.split("\t") for line in done.stdout.splitlines())
        assert any(matches(info, outcome) for outcome in outcomes), info
    else:
        assert done.returncode == 1
        assert any("refuse" in outcome for outcome in outcomes), done.stderr
        assert name in done.stderr
        assert re.search(CAUSES[name], done.stderr.replace(name, "")), done.stderr


def graphalytics_input(run):
    direction = "--directed" if run["directed"] else "--undirected"
    return [run["edges"], "--vertices", run["vertices"], direction]


@pytest.mark.parametrize(
    "run", {run["edges"]: run for run in RUNS}.values(), ids=lambda run: run["edges"]
)
def test_graphalytics_graph_loads(kinhop, data, run):
    info = kinhop.info(*graphalytics_input(run), cwd=data / "graphalytics")
    assert [int(info[key]) for key in ("vertices", "edges", "isolated")] == [
        run["n"],
        run["m"],
        run["isolated"],
    ]


@pytest.mark.parametrize(
    "run", [run for run in RUNS if run["algorithm"] == "pr"], ids=lambda run: run["output"]
)
def test_graphalytics_ranks(kinhop, data, device, run):
    folder, parameters = data / "graphalytics", run["parameters"]
    options = ["--alpha", parameters["damping"], "--iterations", parameters["iterations"]]
    ranks = kinhop.ranks(*graphalytics_input(run), *options, "--device", device, cwd=folder)
    lines = (folder / run["output"]).read_text().splitlines()
    assert ranks == pytest.approx(
        {vertex: float(rank) for vertex, rank in map(str.split, lines)}, rel=1e-4
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(kinhop, data, device, case):
    expect = case["expect"]
    ranks = kinhop.ranks(*case["args"][1:], "--device", device, cwd=data / "cases")
    assert ranks == pytest.approx(expect["values"], abs=expect["tol"])


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("asoiaf-all-edges.csv.gz", "txt"),
        ("bremen-time.gr.gz", "mtx.gz"),
        ("netscience.mtx.gz", "mtx"),
        ("out.foodweb-baydry.gz", "csv"),
        ("wiki-Vote.txt.gz", "tsv.gz"),
    ],
)
def test_conversions_keep_a_real_graph(kinhop, data, tmp_path, name, ending):
    def edges(path):
        rows = parse_table(kinhop("convert", path, "-").stdout)
        return sorted(
            (sorted(row[:2]) if "Undirected" in row else row[:2]) + row[2:] for row in rows
        )

    original, stored, text = data / "graphs" / name, tmp_path / "a.khg", tmp_path / f"b.{ending}"
    kinhop("convert", original, stored)
    assert "warning" not in kinhop("convert", stored, text).stderr
    assert edges(text) == edges(original)
    assert kinhop("pagerank", stored).stdout == kinhop("pagerank", original).stdout
