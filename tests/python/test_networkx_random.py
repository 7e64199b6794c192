"""The backend against NetworkX itself, on seeded random graphs."""

import itertools
import random
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")

CLASSES = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
MISSING = object()
WEIGHTS = {
    "missing": [MISSING],
    "whole": [0, 1, 2, 3, 2**40, MISSING],
    "floats": [0.0, 0.1, 0.2, 0.3, 1.0, 1e-20],
    "ones": [1.0],
    "mixed": [1, 2, 0.5, 2.0, True, MISSING],
    "numpy": [np.int64(2), np.float64(0.1), np.float64(1)],
}
NEGATIVE = [-1, 0, 2, 3, 4, 5, 6, 7]


def graphs(weights, count=24):
    """Of every class, with ties, loops, isolated nodes and odd names; some are views."""
    for seed in range(count):
        rng = random.Random(seed)
        nodes = [rng.choice([i, -i - 0.5, f"n{i}", (i, "x")]) for i in range(rng.randint(1, 14))]
        rng.shuffle(nodes)
        if seed % 3 == 0:
            nodes = rng.sample(range(-(seed % 2), 2 * len(nodes)), len(nodes))
        G = CLASSES[seed % 4](title=seed)
        G.add_nodes_from((node, {"colour": rng.randrange(2)}) for node in nodes)
        for _ in range(rng.randint(0, 3 * len(nodes))):
            weight = rng.choice(weights)
            attributes = {} if weight is MISSING else {"weight": weight}
            G.add_edge(rng.choice(nodes), rng.choice(nodes), mark=rng.random(), **attributes)
        if seed % 5 == 4:
            G = G.subgraph(nodes[: 1 + 3 * len(nodes) // 4])
        yield G, rng


def spelled(value, ordered=True):
    """A form in which types, and the order of dicts, count."""
    if isinstance(value, nx.Graph):
        return type(value), value.graph, spelled(value._node), spelled(value._adj)
    if isinstance(value, dict):
        items = {key: spelled(item, ordered) for key, item in value.items()}
        return list(items.items()) if ordered else items
    if isinstance(value, list | tuple):
        return type(value), [spelled(item, ordered) for item in value]
    return type(value), value


def outcome(backend, name, *args, **kwargs):
    """The result or the exception's type; for an iterator, its items and then that type."""
    items = []
    try:
        result = getattr(nx, name)(*args, backend=backend, **kwargs)
        if not isinstance(result, Iterator):
            return result
        items.append("iterator")
        for item in result:
            items.append(item)
    except (nx.NetworkXException, ValueError, KeyError) as error:
        items.append(type(error))
    return items


def both(name, *args, **kwargs):
    return (outcome(backend, name, *args, **kwargs) for backend in ("kinhop", "networkx"))


def check(name, *args, ordered=True, **kwargs):
    ours, theirs = both(name, *args, **kwargs)
    assert spelled(ours, ordered) == spelled(theirs, ordered), (name, args, kwargs)


def ends(G, rng):
    return rng.choices([*G, *G, "absent"], k=2)


@pytest.mark.parametrize("kind", WEIGHTS)
def test_pagerank(kind):
    for G, rng in graphs(WEIGHTS[kind]):
        options = {
            "alpha": rng.choice([0, 0.5, 0.85, 1]),
            "tol": rng.choice([1e-2, 1e-6, 0]),  # a loose one shows any difference in steps
            "max_iter": rng.choice([0, 5, 100, 100]),
            "weight": rng.choice(["weight", "weight", None]),
        }
        for name in ("personalization", "nstart", "dangling"):
            if rng.random() < 0.4:
                options[name] = {node: rng.randint(1, 9) for node in rng.choices(list(G), k=3)}
        for given in ({}, options):
            ours, theirs = both("pagerank", G, **given)
            assert list(ours) == list(theirs)
            if isinstance(theirs, dict):
                assert ours == pytest.approx(theirs, abs=1e-13, rel=0)


def test_unweighted_paths():
    for G, rng in graphs(WEIGHTS["whole"], 60):
        source, target = ends(G, rng)
        cutoff = rng.choice([None, None, -1, 0, 1, 1.5, 2, float("inf")])
        for end, shape in itertools.product(["source", "target"], ["path", "path_length"]):
            check(f"single_{end}_shortest_{shape}", G, source, cutoff)
            check(f"shortest_{shape}", G, **{end: source})
        check("all_pairs_shortest_path", G, cutoff)
        check("all_pairs_shortest_path_length", G, cutoff, ordered=False)
        check("predecessor", G, source, rng.choice([None, target]), cutoff, rng.random() < 0.5)
        check("shortest_path_length", G, source, target)
        check("has_path", G, source, target)
        check("average_shortest_path_length", G)


@pytest.mark.parametrize("kind", [*WEIGHTS, "hidden"])
def test_dijkstra(kind):
    for G, rng in graphs(WEIGHTS.get(kind, [1, 2, None])):
        if kind == "hidden" and G.is_multigraph():
            continue
        source, target = ends(G, rng)
        cutoff = rng.choice([None, None, 0, 0.3, 2, 2.5])
        sources = rng.choices(list(G), k=3)
        for shape in ("", "_path", "_path_length"):
            check(f"single_source_dijkstra{shape}", G, source, cutoff=cutoff)
            check(f"multi_source_dijkstra{shape}", G, sources, cutoff=cutoff)
            check(f"all_pairs_dijkstra{shape}", G, cutoff, ordered=shape != "_path_length")
        check("multi_source_dijkstra", G, sources, target, cutoff)
        check("dijkstra_path", G, source, target)
        check("dijkstra_path_length", G, source, target)
        check("dijkstra_predecessor_and_distance", G, source, cutoff, ordered=False)
        check("shortest_path", G, target=target, weight="weight")
        check("shortest_path_length", G, target=target, weight="weight")


@pytest.mark.parametrize("kind", WEIGHTS)
def test_all_pairs_lengths_come_nearest_first(kind):
    for G, _ in graphs(WEIGHTS[kind], 8):
        for source, lengths in nx.all_pairs_dijkstra_path_length(G, backend="kinhop"):
            assert next(iter(lengths)) == source
            assert list(lengths.values()) == sorted(lengths.values())


def test_all_pairs_in_several_batches(monkeypatch):
    monkeypatch.setattr("kinhop.networkx._search.BATCH_DISTANCES", 30)
    for G, _ in graphs(NEGATIVE):
        check("all_pairs_bellman_ford_path_length", G, ordered=False)


@pytest.mark.parametrize("weights", [NEGATIVE, [w / 4 for w in NEGATIVE]], ids=["whole", "floats"])
def test_bellman_ford(weights):
    cycles = 0
    for G, rng in graphs(weights, 60):
        source, target = ends(G, rng)
        check("single_source_bellman_ford_path_length", G, source, ordered=False)
        check("all_pairs_bellman_ford_path_length", G, ordered=False)
        check("bellman_ford_path_length", G, source, target)
        G = G.copy()  # NetworkX adds a node to look for cycles
        check("negative_edge_cycle", G)
        for source in G:
            lengths = outcome("networkx", "single_source_bellman_ford_path_length", G, source)
            if isinstance(lengths, dict):
                paths = nx.single_source_bellman_ford_path(G, source, backend="kinhop")
                assert all((path[0], path[-1]) == (source, end) for end, path in paths.items())
                assert {end: nx.path_weight(G, paths[end], "weight") for end in paths} == lengths
            else:
                cycle = nx.find_negative_cycle(G, source, backend="kinhop")
                assert cycle[0] == cycle[-1]
                assert nx.path_weight(G, cycle, "weight") < 0
                assert nx.has_path(G, source, cycle[0])
                cycles += 1
    assert cycles


def test_floyd_warshall_with_some_floats():
    for G, _ in graphs([0.25, 1.5, 2, MISSING]):
        ours, theirs = both("floyd_warshall", G)
        assert ours == theirs


FLOATS_OR_MISSING = pytest.param(
    [0.25, 1.5, MISSING],
    marks=pytest.mark.skipif(
        not nx.__version__.startswith("3.6"), reason="a missing weight is an int from 3.7 on"
    ),
)


@pytest.mark.parametrize("weights", [NEGATIVE, FLOATS_OR_MISSING, [0.25, 1.5], [MISSING]])
def test_floyd_warshall(weights):
    for G, rng in graphs(weights):
        if nx.negative_edge_cycle(G.copy()):
            continue
        check("floyd_warshall", G, ordered=False)
        nodes = rng.sample(list(G), len(G))
        np.testing.assert_array_equal(*both("floyd_warshall_numpy", G, nodes), strict=True)
        (before, lengths), (expected, _) = both("floyd_warshall_predecessor_and_distance", G)
        assert {u: set(row) for u, row in before.items()} == {
            u: set(row) for u, row in expected.items()
        }
        for source, row in before.items():
            for target in row.keys() - {source}:
                last = row[target]
                edges = G[last][target].values() if G.is_multigraph() else [G[last][target]]
                step = min(edge.get("weight", 1) for edge in edges)
                assert lengths[source][last] + step == lengths[source][target]


def test_components():
    for G, rng in graphs([MISSING], 100):
        for kind in ("", "weakly_", "strongly_"):
            check(f"{kind}connected_components", G)
            check(f"number_{kind}connected_components", G)
            check(f"is_{kind}connected", G)
        check("node_connected_component", G, ends(G, rng)[0])
        check("condensation", G)


@pytest.mark.parametrize("weights", [*WEIGHTS.values(), NEGATIVE, [1.0, np.inf, -np.inf, np.nan]])
def test_spanning_forests(weights):
    for (G, rng), extreme in itertools.product(graphs(weights), ["minimum", "maximum"]):
        keys, data = rng.choices([False, True], k=2)
        check(f"{extreme}_spanning_edges", G, keys=keys, data=data, ignore_nan=True)
        check(f"{extreme}_spanning_tree", G, ignore_nan=True)


def test_isomorphisms():
    for G, rng in graphs([MISSING], 60):
        G = G.subgraph(list(G)[:6]).copy()
        H = nx.relabel_nodes(G, dict(zip(G, rng.sample(range(len(G)), len(G)), strict=True)))
        if H.edges and rng.random() < 0.3:
            H.remove_edge(*rng.choice(list(H.edges)))
            H.add_edge(*rng.choices(list(H), k=2))
        check("is_isomorphic", G, H)
        for label in (None, "colour"):
            matcher = (
                nx.isomorphism.DiGraphMatcher if G.is_directed() else nx.isomorphism.GraphMatcher
            )
            same_label = nx.isomorphism.categorical_node_match(label or "absent", None)
            expected = list(matcher(G, H, same_label).isomorphisms_iter())
            found = list(nx.vf2pp_all_isomorphisms(G, H, label, backend="kinhop"))
            assert len(found) == len(expected)
            assert {frozenset(m.items()) for m in found} == {frozenset(m.items()) for m in expected}
