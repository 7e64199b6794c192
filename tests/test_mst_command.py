"""kinhop mst, against NetworkX's Kruskal and SciPy's single linkage."""

import itertools
import math
import re
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from conftest import number_of, parse_table, text_of
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from test_components_command import FEW, TANGLE, VERTICES, groups_of, largest_first, network, table

WHOLES = st.integers(-(2**63), 2**63 - 1)
REALS = st.floats(allow_nan=False, allow_infinity=False)
ENDS = st.integers(0, VERTICES - 1)
EDGES = st.sampled_from([st.integers(-2, 2), WHOLES, st.floats(allow_nan=False)]).flatmap(
    lambda weights: st.lists(st.tuples(ENDS, ENDS, weights), min_size=1, max_size=30)
)


def span(kinhop, *line, **options):
    """The forest's rows, and from the summary its trees and its total weight."""
    done = kinhop("mst", *line, **options)
    header, *rows = parse_table(done.stdout)
    assert header == ["source", "target", "weight"]
    trees, total = re.search(r"with ([\d,]+) trees? of total weight (\S+),", done.stderr).groups()
    rows = [(source, target, number_of(weight)) for source, target, weight in rows]
    return rows, int(trees.replace(",", "")), total


def kruskal(edges, maximum):
    """NetworkX is given each edge's place in the promised order, so it has no ties to break."""
    edges = [(min(u, v), max(u, v), weight) for u, v, weight in edges]
    edges.sort(key=lambda edge: (-edge[2] if maximum else edge[2], edge[:2]))
    graph = network([(u, v, place) for place, (u, v, _) in enumerate(edges)], directed=False)
    return [edges[data["weight"]] for *_, data in nx.minimum_spanning_edges(graph)]


def reweighed(weights):
    return [(u, v, weight) for (u, v, _), weight in zip(TANGLE, itertools.cycle(weights))]


def path_of(weights):
    return text_of((vertex, vertex + 1, weight) for vertex, weight in enumerate(weights))


@FEW
@given(edges=EDGES, maximum=st.booleans(), clusters=st.integers(1, VERTICES))
@example(edges=TANGLE, maximum=False, clusters=8)
@example(edges=reweighed([2**63 - 1, -(2**63), 2**63 - 2]), maximum=True, clusters=2)
@example(edges=reweighed([math.inf, 5e-324, -0.0, -math.inf, 0.0]), maximum=False, clusters=9)
def test_the_forest_and_its_clusters_are_kruskals(kinhop, device, edges, maximum, clusters):
    line = ["-", "--vertices", VERTICES, "--device", device] + ["--maximum"] * maximum
    right = kruskal(edges, maximum)
    rows, trees, _ = span(kinhop, *line, stdin=text_of(edges))
    assert rows == [(str(u), str(v), weight) for u, v, weight in right]
    assert trees == VERTICES - len(right)

    done = kinhop("mst", *line, "--clusters", clusters, stdin=text_of(edges))
    kept = network(right[: VERTICES - clusters], directed=False)
    assert groups_of(parse_table(done.stdout)[1:]) == largest_first(nx.connected_components(kept))
    assert ("already has" in done.stderr) == (trees > clusters)


@FEW
@given(weights=st.lists(WHOLES, min_size=1, max_size=9))
@example(weights=[2**63 - 1] * 3)
@example(weights=[-(2**63)] * 3)
def test_a_whole_total_is_exact(kinhop, weights):
    assert span(kinhop, "-", stdin=path_of(weights))[2] == str(sum(weights))


@FEW
@given(weights=st.lists(REALS, min_size=1, max_size=9) | st.lists(st.floats(-9, 9), min_size=9))
@example(weights=[-1e308, -1e308, -1e200, 1.0, 1e200, 1e308, 1e308])
@example(weights=[1.0, 2.0**-53, 5e-324])
@example(weights=[-1.0, -(2.0**-53), -5e-324])
@example(weights=[-1.0, -(2.0**-53), 5e-324])
@example(weights=[5e-324, 5e-324])
def test_a_real_total_is_rounded_once(kinhop, weights):
    exact = sum(map(Fraction, weights))
    overflows = abs(exact) >= Fraction(sys.float_info.max) + 2**970
    right = (math.inf if exact > 0 else -math.inf) if overflows else float(exact)
    assert float(span(kinhop, "-", stdin=path_of(weights))[2]) == right


@pytest.mark.parametrize(
    ("weights", "total"),
    [
        ([0.1] * 10, "1"),
        ([1e308] * 2, "inf"),
        ([1, "-inf"], "-inf"),
        (["inf", "-inf"], "undefined"),
    ],
)
def test_a_total_is_spelled_plainly(kinhop, weights, total):
    assert span(kinhop, "-", stdin=path_of(weights))[2] == total


def test_without_weights_every_edge_weighs_one(kinhop):
    right = ([("a", "b", 1), ("a", "c", 1)], 1, "2")
    assert span(kinhop, "-", stdin="a b\nb c\nc a\n") == right
    text = "source,target,weight\na,b,9.5\nb,c,1\nc,a,\n"
    assert span(kinhop, "-", "--unweighted", stdin=text) == right
    assert "line 4" in kinhop("mst", "-", stdin=text, status=1).stderr


def test_unweighted_sets_aside_the_weights_of_a_stored_graph(kinhop, tmp_path):
    kinhop("convert", "-", tmp_path / "g.khg", stdin="1 2 0.5\n2 3 0.25\n")
    assert span(kinhop, tmp_path / "g.khg", "--unweighted")[0] == [("1", "2", 1), ("2", "3", 1)]


def test_a_forest_reads_back(kinhop):
    text = 'source,target,weight\n"#a",b c,2.0\nb c,d,1.0\nd,"#a",3.0\n'
    forest = kinhop("mst", "-", stdin=text).stdout
    distances, _ = kinhop.paths("sssp", "-", "--undirected", "--source", "d", stdin=forest)
    assert distances == {"d": 0, "b c": 1, "#a": 3}


def test_a_forest_may_have_no_edges(kinhop):
    assert span(kinhop, "-", stdin="a a 1\n") == ([], 1, "0")
    assert span(kinhop, "-", "--vertices", 0, stdin="source,target\n") == ([], 0, "0")


def test_costs_are_not_dropped_in_silence(kinhop):
    rows = "A,B,$10\nB,C,$5\nA,C,$1\n"
    for heading in ("weight", "Cost", "distance"):
        done = kinhop("mst", "-", stdin=f"from,to,{heading}\n{rows}", status=1)
        assert 'line 2: the weight "$10" is not a number' in done.stderr
    other = f"from,to,fare\n{rows}"
    assert "no weights" in kinhop("mst", "-", stdin=other).stderr
    assert "warning" not in kinhop("mst", "-", "--unweighted", stdin=other).stderr


def test_clusters_have_sizes_and_limits(kinhop):
    text = path_of([1, 9, 2, 3])
    sizes = table(kinhop, "cluster size", "mst", "-", "--clusters", 2, "--sizes", stdin=text)
    assert sizes == [["0", "3"], ["1", "2"]]
    done = kinhop("mst", "-", "--clusters", 6, stdin=text, status=1)
    assert "only 5 vertices, so it cannot be cut into 6 clusters" in done.stderr
    assert "no weights" in kinhop("mst", "-", "--clusters", 2, stdin="1 2\n2 3\n").stderr


@pytest.mark.parametrize("spread", [0.1, 1], ids=["eight clouds", "one cloud"])
def test_neighbours_give_single_linkage(kinhop, fast_device, tmp_path, spread):
    random = np.random.default_rng(5)
    corners = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)])
    points = corners[random.integers(8, size=400)] + spread * random.normal(size=(400, 3))
    points = points.astype(np.float32)
    np.save(tmp_path / "x.npy", points)
    graph = kinhop("knn", tmp_path / "x.npy", "-k", 10).stdout
    line = ["mst", "-", "--clusters", 8, "--device", fast_device]
    right = fcluster(linkage(points, "single"), 8, "maxclust")
    assert groups_of(table(kinhop, "vertex cluster", *line, stdin=graph)) == largest_first(
        np.flatnonzero(right == cluster).tolist() for cluster in range(1, 9)
    )
