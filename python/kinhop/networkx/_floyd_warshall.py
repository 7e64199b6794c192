"""The whole matrix of distances. The library picks the method, which on a sparse graph is not
Floyd-Warshall."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable
from typing import Any

import networkx as nx
import numpy as np

import kinhop

from ._bellman_ford import has_negative_cycle
from ._convert import Converted, Node
from ._search import Distances, Lengths, Network

MISSING_WEIGHT = 1.0 if nx.__version__.startswith("3.6") else 1


def dense_network(G: Converted, weight: Hashable) -> Network:
    network = G.form(
        ("dense", weight), lambda: Network(G.arcs(), G.weights(weight, min, default=MISSING_WEIGHT))
    )
    if network.has_hidden:
        raise NotImplementedError("a weight is None")
    if has_negative_cycle(network):
        raise NotImplementedError("with a negative cycle, NetworkX's result depends on its steps")
    return network


def matrix_of(network: Network) -> Distances:
    return np.asarray(kinhop.apsp(network.graph)) if network.arcs.nodes else np.empty((0, 0))


def lengths_of(network: Network) -> dict[Node, Lengths]:
    nodes = network.arcs.nodes
    table: dict[Node, Lengths] = {}
    for node, distances in zip(nodes, matrix_of(network), strict=True):
        row: Any = distances
        if network.whole:
            reached = distances < math.inf
            row = np.full(len(nodes), math.inf, object)
            row[reached] = distances[reached].astype(np.int64)
        table[node] = defaultdict(lambda: math.inf, zip(nodes, row.tolist(), strict=True))
        table[node][node] = 0
    return table


def floyd_warshall(G: Converted, weight: Hashable = "weight") -> dict[Node, Lengths]:
    return lengths_of(dense_network(G, weight))


def floyd_warshall_predecessor_and_distance(
    G: Converted, weight: Hashable = "weight"
) -> tuple[dict[Node, dict[Node, Node]], dict[Node, Lengths]]:
    network = dense_network(G, weight)
    before = {node: dict(search.steps()) for node, search in network.search_each()}
    for node in nx.nodes_with_selfloops(G.original):
        before[node][node] = node
    return {node: row for node, row in before.items() if row}, lengths_of(network)


def floyd_warshall_numpy(
    G: Converted, nodelist: Collection[Node] | None = None, weight: Hashable = "weight"
) -> Distances:
    if nodelist is None:
        return matrix_of(dense_network(G, weight))
    if len(nodelist) != len(G.original) or set(nodelist) != set(G.original):
        raise nx.NetworkXError("nodelist must contain every node in G with no repeats.")
    network = dense_network(G, weight)
    order = np.array([network.arcs.ids[node] for node in nodelist], np.int64)
    return matrix_of(network)[np.ix_(order, order)]
