"""When the backend runs, what it declines, and how it lives in a graph's cache."""

import copy
import inspect
import itertools
import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

from _kinhop.networkx_info import get_info
from kinhop.networkx import Backend

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")


@pytest.fixture
def first_choice():
    with nx.config.backend_priority(algos=["kinhop"]):
        yield


def is_converted(G):
    return bool(G.__networkx_cache__.get("backends", {}).get("kinhop"))


def weighted_path(weight, nodes=1200):
    G = nx.path_graph(nodes, nx.DiGraph)
    nx.set_edge_attributes(G, weight, "weight")
    return G


@pytest.mark.parametrize(
    "weight", [Fraction(1, 3), 2**50, 10**400, -1, np.inf, np.float32(0.1), 1e306], ids=type
)
def test_weights_that_cannot_be_summed_exactly_are_left_to_networkx(weight, first_choice):
    G = weighted_path(weight)
    with pytest.raises(NotImplementedError):
        nx.all_pairs_dijkstra_path_length(G, backend="kinhop")  # before any iteration
    expected = nx.single_source_dijkstra_path_length(G, 0, backend="networkx")
    assert nx.single_source_dijkstra_path_length(G, 0) == expected


def test_refused_weights_are_read_once():
    class Attributes(dict):
        reads = 0

        def get(self, *arguments):
            Attributes.reads += 1
            return super().get(*arguments)

    G = nx.DiGraph()
    G.edge_attr_dict_factory = Attributes
    G.add_edge(0, 1, weight=Fraction(1, 3))
    for _ in range(2):
        with pytest.raises(NotImplementedError):
            nx.dijkstra_path(G, 0, 1, backend="kinhop")
    assert Attributes.reads == 1


def test_narrow_parallel_weights_do_not_wrap_around():
    G = nx.MultiDiGraph()
    G.add_weighted_edges_from((0, head, np.uint8(200)) for head in (1, 1, 2))
    assert nx.pagerank(G, backend="kinhop") == pytest.approx(nx.pagerank(G))


def test_text_is_not_taken_for_a_weight():
    for job in (nx.pagerank, nx.floyd_warshall, nx.johnson, nx.minimum_spanning_tree):
        with pytest.raises(NotImplementedError):
            job(weighted_path("2", 3).to_undirected(), backend="kinhop")


@pytest.mark.parametrize("names", [("G1", "G2"), ("FG", "SG")], ids=["3.6", "3.7"])
def test_two_graphs_may_be_named_as_in_any_release(names):
    graphs = dict.fromkeys(names, Backend.convert_from_nx(nx.path_graph(3)))
    assert Backend.vf2pp_is_isomorphic(**graphs)
    assert Backend.vf2pp_isomorphism(**graphs)[1] == 1
    assert len(list(Backend.vf2pp_all_isomorphisms(**graphs))) == 2


@pytest.mark.parametrize("name", sorted(get_info()["functions"]))
def test_the_null_graph(name):
    function = getattr(nx, name)
    parameters = inspect.signature(function).parameters
    required = [p.name for p in parameters.values() if p.default is p.empty][:-1]

    def outcome(G, backend):
        arguments = [G if "G" in name else [0] if name == "sources" else 0 for name in required]
        try:
            result = function(*arguments, backend=backend)
        except (nx.NetworkXException, KeyError) as error:
            return type(error)
        return list(result) if hasattr(result, "__iter__") else result

    for G in (nx.Graph(), nx.DiGraph()):
        assert outcome(G, "kinhop") == outcome(G, "networkx")


def test_a_changed_graph_is_converted_again():
    G = nx.path_graph(4)
    assert nx.dijkstra_path_length(G, 0, 3, backend="kinhop") == 3
    G.add_edge(0, 3, weight=2, toll=9)
    assert nx.dijkstra_path_length(G, 0, 3, backend="kinhop") == 2
    assert nx.dijkstra_path_length(G, 0, 3, "toll", backend="kinhop") == 3
    nx.set_edge_attributes(G, 0.5, "weight")
    assert nx.dijkstra_path_length(G, 0, 3, backend="kinhop") == 0.5


def test_a_view_follows_its_graph():
    G = nx.path_graph(4, nx.DiGraph)
    views = [G.subgraph([0, 1, 3]), G.reverse(copy=False), G.to_undirected(as_view=True)]
    for edge in [(0, 1), (1, 3), (3, 0)]:
        G.add_edge(*edge)
        for view in views:
            assert dict(nx.shortest_path(view, backend="kinhop")) == dict(nx.shortest_path(view))


def test_copies_and_pickles_leave_the_conversion_behind():
    G = nx.path_graph(3)
    assert nx.is_connected(G, backend="kinhop")
    assert b"kinhop." not in pickle.dumps(G)
    for twin in (copy.deepcopy(G), pickle.loads(pickle.dumps(G))):
        assert nx.dijkstra_path(twin, 0, 2, backend="kinhop") == [0, 1, 2]
        assert nx.is_connected(twin, backend="kinhop")


def test_a_converted_graph_chooses_the_backend():
    G = nx.path_graph(3)
    converted = Backend.convert_from_nx(G)
    assert list(nx.connected_components(converted)) == [{0, 1, 2}]
    assert Backend.convert_to_nx(converted) is G


def test_isomorphisms_are_found_as_they_are_asked_for():
    G = nx.complete_graph(30)
    first = itertools.islice(nx.vf2pp_all_isomorphisms(G, G, backend="kinhop"), 100)
    assert len({tuple(mapping.values()) for mapping in first}) == 100


@pytest.mark.parametrize(
    ("call", "is_taken"),
    [
        (nx.pagerank, True),
        (nx.all_pairs_shortest_path_length, True),
        (nx.number_strongly_connected_components, True),
        (lambda G: nx.single_source_dijkstra(G, 0), True),
        (lambda G: nx.shortest_path(G=G, target=1199, weight="weight"), True),
        (lambda G: nx.bellman_ford_path(G, 0, 5), True),
        (lambda G: nx.single_source_dijkstra(G, 1199), False),
        (lambda G: nx.single_source_dijkstra(G, 0, cutoff=3), False),
        (lambda G: nx.multi_source_dijkstra(G, [0], 5), False),
        (lambda G: nx.dijkstra_path(G, 0, 5), False),
        (lambda G: nx.has_path(G, 0, 5), False),
        (nx.is_weakly_connected, False),
        (lambda G: [nx.shortest_path(G, source) for source in range(5)], False),
    ],
)
def test_priority_takes_only_calls_that_pay(call, is_taken, first_choice):
    G = weighted_path(2)
    call(G)
    assert is_converted(G) == is_taken


def test_priority_converts_a_graph_that_is_searched_often(first_choice):
    small, large = nx.path_graph(10), nx.path_graph(1200)
    for G, source in itertools.product([small, large], range(5)):
        nx.single_source_shortest_path_length(G, source)
    assert (is_converted(small), is_converted(large)) == (False, True)
