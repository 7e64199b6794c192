"""kinhop bfs and kinhop sssp, on graphs that are typed here or drawn at random."""

import math
import re

import networkx as nx
import numpy as np
import pytest
from conftest import PATH_METHODS, parse_table, text_of
from hypothesis import given
from hypothesis import strategies as st

ROADS = "a b 4\na c 1\nc b 2\nb d 5\ne a 1\n"
HUGE = 2**53 + 1


def rows_of(done):
    """What is below the header, with blanks between fields."""
    return [" ".join(row).strip() for row in parse_table(done.stdout)[1:]]


def test_every_vertex_has_a_row(kinhop):
    done = kinhop("sssp", "-", "--source", "a", stdin=ROADS)
    assert done.stdout == "vertex\tdistance\tparent\na\t0\t\nb\t3\tc\nc\t1\ta\nd\t8\tb\ne\tinf\t\n"
    assert done.stderr.startswith("Reached 4 vertices among 5 vertices and 5 directed edges")
    done = kinhop("bfs", "-", "--source", "a", "--no-parents", stdin=ROADS)
    assert done.stdout == "vertex\tdistance\na\t0\nb\t1\nc\t1\nd\t2\ne\tinf\n"


@pytest.mark.parametrize(
    ("options", "rows", "summary"),
    [
        ("--target d", ["a 0", "c 1 a", "b 3 c", "d 8 b"], "a path of 3 edges"),
        ("--target d --no-parents", ["a 0", "c 1", "b 3", "d 8"], "a path of 3 edges"),
        ("b --target d", ["b 0", "d 5 b"], "a path of 1 edge"),
        ("--target a", ["a 0"], "a path of 0 edges"),
        ("--target e", ["e inf"], "no path among"),
        ("--target d --cutoff 7", ["d inf"], "no path within the cutoff"),
        ("--cutoff 3", ["a 0", "b 3 c", "c 1 a", "d inf", "e inf"], "Reached 3"),
        ("--cutoff 2.9", ["a 0", "b inf", "c 1 a", "d inf", "e inf"], "Reached 2"),
    ],
)
def test_targets_and_cutoffs(kinhop, device, options, rows, summary):
    done = kinhop("sssp", "-", "--device", device, "--source", "a", *options.split(), stdin=ROADS)
    assert rows_of(done) == rows
    assert summary in done.stderr


def test_a_path_may_pass_the_cutoff_and_come_back(kinhop, device):
    options = ["--source", "a", "--target", "c", "--cutoff", 5, "--device", device]
    done = kinhop("sssp", "-", *options, stdin="a b 9\nb c -6\n")
    assert rows_of(done) == ["a 0", "b 9 a", "c 3 b"]


@pytest.mark.parametrize(
    ("line", "sources"),
    [
        ("g --source a -1 x,y", ["a", "-1", "x,y"]),
        ("--source a -1 g", ["a", "-1"]),
        ("--source a g --source x,y", ["a", "x,y"]),
        ("--source -1 -.5 -q g", ["-1", "-.5"]),
        ("--source=a g --source=--z --source a", ["a", "--z"]),
        ("--source a g -- g", ["a", "g"]),
        ("--source g a -", ["g", "a"]),
    ],
)
def test_ways_to_give_sources(kinhop, tmp_path, line, sources):
    text = "a\t-1\n-1\tx,y\nx,y\t-.5\n-.5\t--z\n--z\tg\ng\ta\n"
    (tmp_path / "g").write_text(text)
    rows = parse_table(kinhop("bfs", *line.split(), stdin=text, cwd=tmp_path).stdout)
    assert {vertex for vertex, distance, _ in rows if distance == "0"} == set(sources)


@pytest.mark.parametrize(
    ("text", "name", "hint"),
    [
        ("7 8\n", "007", 'did you mean "7"?'),
        ("7 8\n", "8.0", 'did you mean "8"?'),
        ("70 8\n", "7.000e+01", 'did you mean "70"?'),
        ("007 8\n", "7", 'did you mean "007"?'),
        ("Ann Bob\n", "bob ", 'did you mean "Bob"?'),
        ("1 2\n2 3\n", "0", "ids run from 1 to 3."),
        ("1 2\n2 9\n", "5", "ids run from 1 to 9, with gaps."),
        ("1 2\n2 3\n", "1,2", "if that is several"),
        ("from to\nx y\n", "from", "--no-header"),
        ("flight,p,q\nx,y,z\n", "z", 'are "flight" and "p", and if those are wrong see --header'),
    ],
)
def test_an_unknown_vertex_is_named(kinhop, text, name, hint):
    known = re.split("[ ,]", text.splitlines()[-1])[0]
    for options in ["--source", known, name], ["--source", known, "--target", name]:
        done = kinhop("bfs", "-", *options, stdin=text, status=1)
        assert f'no vertex "{name}"' in done.stderr
        assert hint in done.stderr
        assert done.stdout == ""


@pytest.mark.parametrize("command", [["sssp", "--source", 0], ["apsp"], ["apsp", "--summary"]])
@pytest.mark.parametrize("length", [1, 3, 150])
def test_a_negative_cycle_is_printed_once_in_full(kinhop, device, command, length):
    text = text_of((v, (v + 1) % length, 1 if v else -length) for v in range(length))
    done = kinhop(*command, "--device", device, "--", "-", stdin=text, status=1)
    assert done.stderr.count(" -> ".join(map(str, [*range(length), 0]))) == 1
    assert done.stdout == ""


def test_an_undirected_negative_edge_is_a_cycle(kinhop):
    done = kinhop("sssp", "-", "--source", 1, "--undirected", stdin="1 2 3\n2 3 -1\n", status=1)
    assert re.search("between 2 and 3.*undirected", done.stderr)


def test_without_weights_hops_are_counted(kinhop):
    done = kinhop("sssp", "-", "--source", 1, "-q", stdin="1 2\n2 3\n")
    assert rows_of(done) == ["1 0", "2 1 1", "3 2 2"]
    assert re.search("no weights, so distances count hops.*--columns", done.stderr)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("u,v,key,osmid,length\n1,2,0,34,5\n", "1,2,5"),
        ("target,source,capacity,Cost\n2,1,90,5\n", "2,1,4"),
        ("from,to,road,travel_time\n1,2,A1,5\n", "1,2,4"),
        ("source,target,id,km\n1,2,9,5\n", "1,2,4"),
        ("source,target,distance,cost\n1,2,5,9\n", None),
        ("source,target,length,weight\n1,2,9,5\n", None),
    ],
)
def test_a_length_that_is_passed_over_gets_a_warning(kinhop, text, columns):
    line = ["-", "--source", 1, "-q"]
    assert kinhop("bfs", *line, stdin=text).stderr == ""
    if columns:
        assert f"give --columns {columns} if" in kinhop("sssp", *line, stdin=text).stderr
        line += ["--columns", columns]
    done = kinhop("sssp", *line, stdin=text)
    assert (rows_of(done), done.stderr) == (["1 0", "2 5 1"], "")


def test_unusable_weights_matter_only_to_sssp(kinhop, tmp_path):
    (tmp_path / "g.txt").write_text("1 2 5\n2 3 NaN\n")
    kinhop("convert", "g.txt", "g.khg", cwd=tmp_path)
    for graph in tmp_path / "g.txt", tmp_path / "g.khg":
        done = kinhop("bfs", graph, "--source", 1, "-q")
        assert (rows_of(done), done.stderr) == (["1 0", "2 1 1", "3 2 2"], "")
        said = kinhop("sssp", graph, "--source", 1, status=1).stderr
        assert "line 2" in said
        assert "hops" not in said


@pytest.mark.parametrize(
    ("cutoff", "distances"),
    [
        ("inf", [0, HUGE, 2**63 - 3]),
        ("1e30", [0, HUGE, 2**63 - 3]),
        (2**63 - 4, [0, HUGE, math.inf]),
        (HUGE, [0, HUGE, math.inf]),
        (f"{HUGE}.0", [0, HUGE, math.inf]),
        (HUGE - 1, [0, math.inf, math.inf]),
        (-1, [math.inf] * 3),
    ],
)
def test_whole_numbers_are_exact(kinhop, device, cutoff, distances):
    text = text_of([(0, 1, HUGE), (1, 2, 2**63 - 3 - HUGE)])
    options = ["--source", 0, "--cutoff", cutoff, "--device", device]
    assert list(kinhop.paths("sssp", "-", *options, stdin=text)[0].values()) == distances


@pytest.mark.parametrize(
    ("weights", "line"),
    [
        ([HUGE, "inf"], 1),
        ([1, "2.0", 2**63 - 1], 3),
        ([1, -(10**19) - 1], 2),
        ([HUGE, 1], None),
        ([2**60, 0.5, "1e30"], None),
    ],
)
def test_a_whole_weight_is_not_rounded_in_silence(kinhop, weights, line):
    text = text_of((0, vertex, weight) for vertex, weight in enumerate(weights, 1))
    said = kinhop("sssp", "-", "--source", 0, "-q", stdin=text).stderr
    assert f"line {line}: the weight {weights[line - 1]} is rounded" in said if line else not said


def test_a_distance_past_int64_is_refused(kinhop):
    done = kinhop("sssp", "-", "--source", 0, stdin=f"0 1 {2**62}\n1 2 {2**62}\n", status=1)
    assert "past the range of int64" in done.stderr


@pytest.mark.parametrize(
    ("weight", "kind", "unreached"),
    [(7, "f", math.inf), (0.5, "f", math.inf), (HUGE, "i", 2**63 - 1)],
)
def test_records_hold_inf_unless_that_rounds(kinhop, tmp_path, weight, kind, unreached):
    path = tmp_path / "r.npy"
    done = kinhop("sssp", "-", "--source", 1, "-o", path, stdin=f"1 2 {weight}\n3 1 1\n")
    records = np.load(path)
    assert records["distance"].dtype.kind == kind
    assert records.tolist() == [(1, 0, 2**64 - 1), (2, weight, 1), (3, unreached, 2**64 - 1)]
    assert ("are int64" in done.stderr) == (kind == "i")


VERTEX = st.integers(0, 11)
WEIGHTS = [st.integers(0, 3), st.integers(-2, 9), st.integers(0, 2**59), st.floats(0, 1e9)]


@given(
    edges=st.one_of(
        st.lists(st.tuples(VERTEX, VERTEX, w), min_size=1, max_size=30) for w in WEIGHTS
    ),
    sources=st.lists(VERTEX, min_size=1, max_size=3),
    command=st.sampled_from(["sssp", "sssp", "bfs"]),
    directed=st.booleans(),
    method=st.sampled_from(PATH_METHODS),
)
def test_against_networkx(kinhop, device, edges, sources, command, directed, method):
    arcs = edges if directed else edges + [(v, u, weight) for u, v, weight in edges]
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from((u, v, w if command == "sssp" else 1) for u, v, w in arcs)
    graph.add_weighted_edges_from(("start", source, 0) for source in sources)
    line = [command, "-", "--vertices", 12, "--directed" if directed else "--undirected"]
    line += ["--source", *sources, "--method", method, "--device", device]
    try:
        expected = nx.single_source_bellman_ford_path_length(graph, "start")
    except nx.NetworkXUnbounded:
        assert "negative cycle" in kinhop(*line, stdin=text_of(edges), status=1).stderr
        return
    distances, parents = kinhop.paths(*line, stdin=text_of(edges))
    assert distances == {str(v): expected.get(v, math.inf) for v in range(12)}
    tree = nx.DiGraph((int(parent), int(v)) for v, parent in parents.items() if parent)
    assert nx.is_directed_acyclic_graph(tree)
    for vertex in range(12):
        if parent := parents[str(vertex)]:
            weight = min(arc["weight"] for arc in graph[int(parent)][vertex].values())
            assert distances[parent] + weight == expected[vertex]
        else:
            assert vertex not in expected or (vertex in sources and expected[vertex] == 0)
