"""Graphs in files, and what a Graph can do."""

import copy
import gzip
import pickle

import networkx as nx
import numpy as np
import pytest
from graph_views import contents, edge_labels_of, edges_of

import kinhop
from _kinhop import native
from kinhop import Graph, GraphOrigin, KinhopWarning

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rich():
    return Graph(
        [("a", "b", 2**60 + 1), ("b", "é", -3), ("a", "b", 0), ("d", "d", 1)],
        directed=False,
        vertices=["é", "alone", "a", "b", "d"],
        labels={"a": "Person", "d": "Big bank"},
        edge_labels=["pays", "owns", None, "pays"],
    )


@pytest.fixture
def file(tmp_path):
    def write(text, name="edges.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_reading_options(file):
    path = file("1;2;3;x\n2;4;5;y\n")
    assert edges_of(Graph(path, columns=(2, 1))) == [(2, 1), (4, 2)]
    assert edges_of(Graph(bytes(path), columns="1,2,3", header=True)) == [(2, 4, 5)]
    assert edges_of(Graph(str(path), weights=False, separator="semicolon")) == [(1, 2), (2, 4)]
    assert edge_labels_of(Graph(path, edge_labels=4)) == ["x", "y"]
    assert not Graph(path, directed=False).directed
    assert Graph(path, vertices=6).vertex_count == 6
    assert Graph(path, vertices=file("1\n2\n4\n9\n", "nodes")).names.tolist() == [1, 2, 4, 9]
    for labels in (file("4 Bank\n", "labels"), {4: "Bank"}):
        assert Graph(path, labels=labels).labels.tolist() == ["", "", "Bank"]
    assert Graph(file("2 1\n2\n1\n"), format="metis").edge_count == 1


@pytest.mark.parametrize("name", ["edges.csv", "edges.tsv", "edges.txt"])
def test_braces_in_names_and_labels_read_back(tmp_path, name):
    graph = Graph([("a b", "{c}"), ("d", "e {f}")], edge_labels=["{x}", "{y, z}"])
    graph.save(tmp_path / name)
    assert contents(Graph(tmp_path / name)) == contents(graph)


def test_origin(file):
    graph = Graph(file('weight,"to, really",from\n5,a,b\n'), columns=("from", "to, really"))
    assert graph.origin == GraphOrigin(
        "csv", "the default", (3, 2, 1), ("from", "to, really", "weight"), ",", True
    )
    assert Graph([(0, 1)]).origin is None


def test_a_folder_of_gzip_parts(tmp_path):
    for part, text in enumerate((b"1 2\n", b"2 3\n")):
        (tmp_path / f"part-{part}").write_bytes(gzip.compress(text))
    assert edges_of(Graph(tmp_path)) == [(1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"separator": "::"}, ValueError, "one byte"),
        ({"format": 3}, TypeError, "format must be a string"),
        ({"format": "gml"}, ValueError, "gml"),
        ({"weights": [1]}, TypeError, "columns="),
        ({"vertices": [1, 2]}, TypeError, "path of a list"),
        ({"labels": ["x", "y"]}, TypeError, "dict or a path"),
        ({"names": ["x", "y"]}, TypeError, "names="),
        ({"edge_labels": ["x"]}, TypeError, "heading or number"),
    ],
)
def test_bad_reading_options(file, options, error, words):
    with pytest.raises(error, match=words):
        Graph(file("1 2\n"), **options)


def test_faults_of_files(file, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        Graph(tmp_path / "absent")
    with pytest.raises(ValueError, match="line 3"):
        Graph(file("1 2\n2 3\n4\n"))


def test_saving(rich, tmp_path):
    rich.save(tmp_path / "graph", format="khg")
    assert contents(Graph(tmp_path / "graph", verify=False)) == contents(rich)
    with pytest.warns(KinhopWarning):
        rich.save(tmp_path / "graph.csv.gz")
    back = Graph(tmp_path / "graph.csv.gz")
    assert (back.directed, back.edge_count, back.summary().edge_labels) == (False, 4, 2)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, Graph, lambda graph: pickle.loads(pickle.dumps(graph))]
)
def test_copies_hold_everything(rich, duplicate):
    assert contents(duplicate(rich)) == contents(rich)
    assert duplicate(Graph([])).vertex_count == 0
    assert "NaN" in duplicate(Graph([(0, 1, np.nan)])).summary().weight_fault


def test_unpickling_needs_nothing_that_condas_python_lacks(rich, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    assert contents(pickle.loads(pickle.dumps(rich))) == contents(rich)


def test_a_graph_from_a_graph():
    graph = Graph([("b", "a", 1), ("a", "c", 2)])
    changed = Graph(graph, directed=False, weights=False, labels={"c": 7})
    assert (changed.directed, changed.weighted) == (False, False)
    assert changed.labels.tolist() == ["", "", "7"]
    assert edges_of(Graph(changed, directed=True)) == [tuple(e) for e in ("ab", "ac", "ba", "ca")]


def test_summary_and_repr(rich):
    summary = rich.summary()
    assert summary[:7] == (7, 1, 1, 1, 1, 3, 3)
    assert summary[7:] == (-3, 2.0**60, 2.0**60, 1, 1, None, 2, 2)
    assert repr(Graph([(0, 0)])) == "<kinhop.Graph: 1 vertex, 1 edge, directed>"


def test_finding_vertices(rich):
    assert (rich.find("a"), rich.find("z"), rich.find({"b"}).tolist()) == (2, -1, [3])
    assert rich._names_of([4, 0]) == ["d", "é"]
    assert Graph([(0, 2)]).find([2, 3, -1]).tolist() == [2, -1, -1]
    with pytest.raises(ValueError, match='did you mean "alone"'):
        rich._ids(["a", "Alone"])
    with pytest.raises(TypeError, match="integer or a string"):
        rich.find(1.5)
    with pytest.raises(ValueError, match="read-only"):
        rich.names[0] = "x"


def test_subgraph(place, file):
    peer = nx.gnm_random_graph(40, 300, seed=3, directed=True)
    graph = Graph(place.put(np.array(peer.edges)))
    mask = np.arange(40) % 3 == 1
    chosen = np.flatnonzero(mask)[::-1]
    listing = file("".join(f"{vertex}\n" for vertex in chosen))
    for vertices in (place.put(chosen), place.put(mask), set(chosen.tolist()), listing):
        part = graph.subgraph(vertices)
        assert edges_of(part) == sorted(peer.subgraph(chosen).edges)
        assert place.get(part.edges().sources).max() < len(chosen)
    assert part.subgraph([37, 4]).names.tolist() == [4, 37]
    with pytest.raises(ValueError, match="40 rows"):
        graph.subgraph([True, False])
    with pytest.raises(ValueError, match="40"):
        graph.subgraph([40])


def test_subgraph_keeps_names_and_labels(rich):
    part = rich.subgraph(["d", "a"])
    assert (edges_of(part), part.labels.tolist()) == ([("d", "d", 1)], ["Person", "Big bank"])
    assert edge_labels_of(part) == ["pays"]


def test_a_trimmed_graph_builds_its_forms_again(rich):
    assert rich.find("b") == 3
    rich.trim()
    assert rich.find("b") == 3


def test_a_job_of_one_pass_tells_the_reader(tmp_path, monkeypatch):
    """The reader picks the graph's device, and one pass does not repay the GPU's start."""
    path = tmp_path / "edges.txt"
    path.write_text("0 1\n")
    read, told = native.graph_read, []
    monkeypatch.setattr(native, "graph_read", lambda *args: told.append(args[-1]) or read(*args))
    for job in kinhop.bfs, kinhop.sssp:
        job(path, 0)
    for job in kinhop.wcc, kinhop.scc, kinhop.mst, kinhop.pagerank, Graph:
        job(path)
    assert told == [True] * 5 + [False] * 2
