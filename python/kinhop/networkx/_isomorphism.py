"""Isomorphism, as an induced match of one graph in another of its size."""

import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import networkx as nx
import numpy as np

import kinhop

from ._convert import Converted, Node

Mapping = dict[Node, Node]
Answer = TypeVar("Answer")

MOST_NODES = 64  # KINHOP_MAX_QUERY_VERTICES
RENAMED = {"FG": "G1", "SG": "G2"}  # by NetworkX 3.7


class Coloured:
    """A graph labelled with what an isomorphism keeps: each node's label and degrees, numbered in a
    shared palette, and how many parallel edges each arc stands for."""

    def __init__(
        self, G: Converted, label: Hashable, default: Hashable, palette: dict[Hashable, int]
    ) -> None:
        self.arcs = arcs = G.arcs()
        labels = dict(G.original.nodes(data=label, default=default))
        out_degrees = np.diff(arcs.offsets).tolist()
        in_degrees = np.bincount(arcs.heads, minlength=len(arcs.nodes)).tolist()
        traits = zip(map(labels.__getitem__, arcs.nodes), out_degrees, in_degrees, strict=True)
        self.colours = [palette.setdefault(trait, len(palette)) for trait in traits]
        self.counts = G.weights(None, sum)

    def census(self) -> tuple[list[int], list[int]]:
        return sorted(self.colours), sorted(self.counts)

    def graph(self) -> kinhop.Graph:
        return kinhop.Graph.from_csr(
            self.arcs.offsets,
            self.arcs.heads,
            directed=True,
            labels=np.array(self.colours, np.int64),
            edge_labels=np.array(self.counts, np.int64),
        )


def mappings(first: Coloured, second: Coloured) -> Iterator[Mapping]:
    """They may be far too many to list, so each search has a limit, and the next a higher one."""
    query, graph = first.graph(), second.graph()
    seen: set[bytes] = set()
    limit, complete = 1, False
    while not complete:
        matches = kinhop.match(graph, query, induced=True, limit=limit)
        for images in matches.ids:
            if images.tobytes() not in seen:
                seen.add(images.tobytes())
                yield dict(zip(first.arcs.nodes, second.arcs.nodes_at(images), strict=True))
        limit, complete = 8 * limit, matches.complete


def by_either_name(function: Callable[..., Answer]) -> Callable[..., Answer]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Answer:
        return function(*args, **{RENAMED.get(name, name): kwargs[name] for name in kwargs})

    return call


@by_either_name
def vf2pp_all_isomorphisms(
    G1: Converted, G2: Converted, node_label: Hashable = None, default_label: Hashable = None
) -> Iterator[Mapping]:
    if G1.is_directed() != G2.is_directed():
        raise NotImplementedError("only one of the graphs is directed")
    if not 0 < len(G1.original) == len(G2.original):
        return iter(())
    if len(G1.original) > MOST_NODES:
        raise NotImplementedError(f"the graphs have over {MOST_NODES} nodes")
    palette: dict[Hashable, int] = {}
    first, second = (Coloured(G, node_label, default_label, palette) for G in (G1, G2))
    return mappings(first, second) if first.census() == second.census() else iter(())


@by_either_name
def vf2pp_isomorphism(
    G1: Converted, G2: Converted, node_label: Hashable = None, default_label: Hashable = None
) -> Mapping | None:
    return next(vf2pp_all_isomorphisms(G1, G2, node_label, default_label), None)


@by_either_name
def vf2pp_is_isomorphic(
    G1: Converted, G2: Converted, node_label: Hashable = None, default_label: Hashable = None
) -> bool:
    return vf2pp_isomorphism(G1, G2, node_label, default_label) is not None


def is_isomorphic(
    G1: Converted,
    G2: Converted,
    node_match: Callable[[Any, Any], bool] | None = None,
    edge_match: Callable[[Any, Any], bool] | None = None,
) -> bool:
    if G1.is_directed() != G2.is_directed():
        raise nx.NetworkXError("Graphs G1 and G2 are not of the same type.")
    if node_match is not None or edge_match is not None:
        raise NotImplementedError("nodes or edges are compared by a function")
    return len(G1.original) == len(G2.original) == 0 or vf2pp_is_isomorphic(G1, G2)
