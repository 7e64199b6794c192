"""Graphs from arrays, tuples, lists and sparse matrices."""

import networkx as nx
import numpy as np
import pytest
from graph_views import edge_labels_of, edges_of
from scipy import sparse

from kinhop import Graph, KinhopWarning, TooLargeError

pytestmark = pytest.mark.filterwarnings("error")

ROWS = np.random.default_rng(1).integers(0, 30, (200, 3))
WEIGHTED = sorted(map(tuple, ROWS.tolist()))
PLAIN = [row[:2] for row in WEIGHTED]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "fortran": np.asfortranarray(ROWS),
    "strided": np.repeat(ROWS, 2, axis=1)[:, ::2],
    "backwards": ROWS[::-1],
    "read-only": read_only(ROWS),
    "swapped": ROWS.astype(">i4"),
    "objects": ROWS.astype(object),
    "lists": ROWS.tolist(),
    "list of arrays": list(ROWS),
    "columns": tuple(ROWS.T),
    "columns of lists": tuple(ROWS.T.tolist()),
    "columns of tuples": tuple(zip(*WEIGHTED, strict=True)),
    **{name: ROWS.astype(name) for name in ("uint8", "uint32", "uint64", "float16", "float64")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_layout_gives_the_same_edges(form):
    assert edges_of(Graph(FORMS[form])) == WEIGHTED
    assert edges_of(Graph(FORMS[form], weights=False)) == PLAIN


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "float32"])
def test_edges_come_back_where_they_were(place, dtype):
    rows = place.put(ROWS.astype(dtype))
    for edges in (rows, (rows[:, 0], rows[:, 1], rows[:, 2])):
        columns = [place.get(column) for column in Graph(edges).edges()]
        assert sorted(zip(*columns, strict=True)) == WEIGHTED
        assert columns[0].dtype == np.int32
        assert columns[2].dtype == ("float64" if dtype == "float32" else "int64")


def test_compressed_rows(place):
    arrays = [place.put(np.array(values)) for values in ([0, 2, 2, 3, 3], [2, 1, 0], [0.5, 1, 2])]
    graph = Graph.from_csr(*arrays, names=list("abcd"), labels=place.put(np.array([7, 7, -1, 0])))
    assert place.get(graph.edges().targets).tolist() == [1, 2, 0]
    assert edges_of(graph) == [("a", "b", 1), ("a", "c", 0.5), ("c", "a", 2)]
    assert graph.labels.tolist() == ["7", "7", "-1", "0"]


def test_integers_as_names(place):
    graph = Graph(place.put(np.array([[10**15, 5], [5, 70], [70, 70]])), named=True)
    assert graph.names.tolist() == [5, 70, 10**15]
    assert place.get(graph.edges().sources).tolist() == [0, 1, 2]
    assert place.get(graph.find(place.put(np.array([70, 6])))).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("edges", "names"),
    [
        ([(3, -1), (-(2**63), 3)], [3, -1, -(2**63)]),
        ([(2**64 - 1, 2), (1, 2)], [1, 2, 2**64 - 1]),
        ([(2**64 - 1, -1), (1, 2)], [str(2**64 - 1), "-1", "1", "2"]),
        ([(2**63 + 1, 1), (-1, 2)], [str(2**63 + 1), "1", "-1", "2"]),
        ([(10**30, 1)], [str(10**30), "1"]),
        ([("10", "9"), (9, "0")], [0, 9, 10]),
        ([("007", "7"), ("-0", "-")], ["007", "7", "-0", "-"]),
        ([(b"\xff", "é")], ["\udcff", "é"]),
        (np.array([["b", "a"], ["c", "b"]]), ["b", "a", "c"]),
    ],
)
def test_names_are_exact_and_in_a_files_order(edges, names):
    graph = Graph(edges, named=True)
    assert graph.names.tolist() == names
    assert graph.find(graph.names).tolist() == list(range(len(names)))


def test_iterables_of_edges():
    peer = nx.DiGraph([(0, 1, {"weight": 2}), (1, 2, {"weight": 3})])
    for edges in (peer.edges, set(peer.edges), iter(peer.edges)):
        assert edges_of(Graph(edges)) == [(0, 1), (1, 2)]
    assert edges_of(Graph(peer.edges(data="weight"))) == [(0, 1, 2), (1, 2, 3)]


@pytest.mark.parametrize("edges", [[], ([], []), np.empty((0, 2), int), np.array([])])
def test_no_edges(edges):
    assert Graph(edges).vertex_count == Graph(edges, named=True).vertex_count == 0
    assert Graph(edges, vertices=3).names.tolist() == [0, 1, 2]
    assert edges_of(Graph(edges, vertices=["a"])) == []


def test_declared_vertices_keep_their_order():
    graph = Graph([(5, 9)], vertices=[9, 7, 5], labels=["x", None, "z"])
    assert (graph.names.tolist(), graph.labels.tolist()) == ([9, 7, 5], ["x", "", "z"])
    assert edges_of(graph) == [(5, 9)]


def test_columns_and_weights_apart():
    assert edges_of(Graph(np.array([[9, 0, 1, 4]]), columns=(3, 2, 4))) == [(1, 0, 4)]
    assert edges_of(Graph([(0, 1, 5)], weights=[2**62 + 1])) == [(0, 1, 2**62 + 1)]


def test_text_in_the_third_column_is_labels():
    for weights in (None, False):
        assert edge_labels_of(Graph([(0, 1, "pays"), (1, 2, "")], weights=weights)) == ["pays", ""]
    assert edge_labels_of(Graph([(0, 1), (1, 2)], edge_labels=[1.5, np.nan])) == ["1.5", ""]


def test_an_edge_index_is_never_misread(place):
    index = place.put(ROWS[:, :2].T)
    assert edges_of(Graph(tuple(index))) == edges_of(Graph(index.T)) == PLAIN
    with pytest.raises(ValueError, match=r"edge_index, give tuple\(edges\)"):
        Graph(index)
    if place.name.startswith("torch"):
        with pytest.warns(KinhopWarning, match="edge_index"):
            Graph(index[:, :3])


@pytest.mark.parametrize(
    ("largest", "error", "words"),
    [
        (2**32, TooLargeError, "32 bits; named=True"),
        (2**32 - 1, TooLargeError, "32 bits; named=True"),
        (2**24, TooLargeError, "named=True.*vertices=16777217"),
        (-1, ValueError, "targets include -1.*named=True"),
    ],
)
def test_ids_that_should_be_names(place, largest, error, words):
    with pytest.raises(error, match=words):
        Graph(place.put(np.array([[0, largest]])))


@pytest.mark.parametrize(
    ("edges", "options", "error", "words"),
    [
        (None, {}, TypeError, "not NoneType"),
        ({0: [1, 2], 1: [0, 2]}, {}, TypeError, "not dict"),
        (nx.path_graph(3), {}, TypeError, "NetworkX"),
        ([0, 1], {}, TypeError, "not int"),
        (["ab", "bc"], {}, TypeError, "not str"),
        ([(0, 1), (1, 2, 3)], {}, ValueError, "Edge 1 has 3"),
        ([(0, 1), (1, None)], {}, ValueError, "Row 1 .* targets is missing"),
        ([(0, 1), (np.nan, 1)], {}, ValueError, "Row 1 .* sources is missing"),
        ([("a", "")], {}, ValueError, "Row 0 .* targets is missing"),
        ([("a\0", "a")], {}, ValueError, "zero byte"),
        ([(0, 1.5)], {}, ValueError, "whole numbers"),
        ([(0, 1, {"weight": 2})], {}, TypeError, "edges hold dicts"),
        (np.array([[0, 2**24]], "float32"), {"named": True}, ValueError, "float32 rounds"),
        (np.ma.masked_equal([[0, 1]], 1), {}, ValueError, "masked"),
        (np.eye(4), {}, ValueError, "adjacency matrix"),
        (np.eye(2, dtype=bool), {}, TypeError, "bool"),
        (np.arange(4), {}, ValueError, "2-D"),
        (((0, 1), (1, 2)), {}, ValueError, "may be edges or columns"),
        (([0, 1], [1]), {}, ValueError, "2 sources but 1 targets"),
        ([(0, 1)], {"columns": (0, 1)}, ValueError, "from 1 to 2"),
        ([(0, 1)], {"weights": [1, 2]}, ValueError, "weights must have 1 rows"),
        ([(0, 1)], {"weights": "cost"}, TypeError, "Without a table"),
        ([(0, 1)], {"header": True}, TypeError, "header= does not apply"),
        ([(0, 1)], {"directed": "no"}, TypeError, "directed must be"),
        ([(0, 1)], {"direction": False}, TypeError, "direction"),
        ([(0, 5)], {"vertices": 3}, ValueError, "vertex 5"),
        ([(0, 1)], {"vertices": 2**40}, ValueError, "vertices must be"),
        ([(0, 1)], {"vertices": 3, "names": ["a", "b"]}, ValueError, "both 3 and 2"),
        ([(0, 1)], {"names": ["a", "a"]}, ValueError, "same name"),
        ([("a", "b")], {"vertices": ["a", "b", "a"]}, ValueError, "'a' twice"),
        ([("a", "a"), ("a", "b")], {"vertices": ["a"]}, ValueError, "Row 1 .* 'b'"),
        ([("a", "b")], {"labels": ["x", "y"]}, TypeError, "as a dict"),
        ([("a", "b")], {"labels": {"c": "x"}}, ValueError, 'no vertex "c"'),
        (sparse.coo_array((2, 3)), {}, ValueError, "square"),
        (sparse.coo_array((2**40, 2**40)), {}, TooLargeError, "GiB"),
        (sparse.eye_array(2, dtype=complex), {}, TypeError, "complex"),
        (sparse.eye_array(2), {"weights": [1, 2]}, TypeError, "matrix"),
    ],
)
def test_bad_input_is_named(edges, options, error, words):
    with pytest.raises(error, match=words):
        Graph(edges, **options)


def entries(matrix):
    dense = matrix.toarray()
    return [(row, column, dense[row, column]) for row, column in np.argwhere(dense).tolist()]


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_matrices_in_every_format(kind, layout):
    matrix = kind((ROWS[:, 2] + 1, tuple(ROWS[:, :2].T)), shape=(32, 32))
    given = matrix.tobsr((2, 2)) if layout == "bsr" else matrix.asformat(layout, copy=True)
    graph = Graph(given)
    assert (graph.vertex_count, edges_of(graph)) == (32, entries(matrix))
    both = (matrix + matrix.T).asformat(layout)
    assert edges_of(Graph(both, directed=False)) == entries(sparse.triu(both))


def test_stored_zeros_are_edges_and_the_matrix_is_left_alone():
    matrix = sparse.csr_array(([1, 0, 2], [1, 0, 1], [0, 3, 3]), shape=(2, 2))
    assert edges_of(Graph(matrix)) == [(0, 0, 0), (0, 1, 3)]
    assert matrix.indices.tolist() == [1, 0, 1]
    flags = sparse.csr_array(([False, True], [0, 1], [0, 2, 2]), shape=(2, 2))
    assert (edges_of(Graph(flags)), flags.nnz) == ([(0, 1)], 2)


def test_only_equal_mirror_entries_are_one_undirected_edge():
    matrix = sparse.csr_array([[4, 1, 2, 0], [1, 0, 0, 0], [3, 0, 0, 0], [5, 0, 0, 0]])
    expected = [(0, 0, 4), (0, 1, 1), (0, 2, 2), (0, 2, 3), (0, 3, 5)]
    assert edges_of(Graph(matrix, directed=False)) == expected
    assert Graph(sparse.csr_array((3, 3)), directed=False).vertex_count == 3


def test_networkx_views():
    G = nx.MultiDiGraph([("a", "b"), ("a", "b")])
    G.add_node("c")
    graph = Graph(G.edges, vertices=G.nodes)
    assert edges_of(graph) == [("a", "b"), ("a", "b")]  # their keys are no weights
    assert graph.names.tolist() == ["a", "b", "c"]
    with pytest.raises(TypeError, match="data='weight'"):
        Graph(G.edges(data=True))


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph, nx.DiGraph, nx.MultiDiGraph])
def test_a_networkx_view_has_its_graphs_direction(kind):
    G = kind([("a", "b", {"weight": 2})])
    for view in (G.edges, G.edges(), G.edges(data="weight"), G.edges(["a"])):
        assert Graph(view).directed == G.is_directed()
        assert Graph(view, directed=not G.is_directed()).directed != G.is_directed()


def test_three_edges_that_look_like_a_matrix():
    with pytest.warns(KinhopWarning, match="adjacency matrix"):
        Graph(np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]))
