"""Spanning forests, and the clusters that cutting them leaves."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, SupportsIndex, Unpack

from _kinhop import native

from ._arguments import Flag, whole
from ._calls import Run, start
from ._components import Components
from ._errors import warn
from ._graph import Graph, as_graph
from ._places import Array, dtype_name, place_of, to_host


class Forest:
    """A tree for each weak component. It unpacks as `sources, targets, weights`.

    sources, targets: the ids of each edge's ends, the smaller first.
    weights: int64 or float64, as the graph's are; lightest first, or for `maximum` heaviest.
    trees: how many there are; a vertex on its own is one.
    device: where it was found.

    >>> forest = kinhop.mst([("a", "b", 1), ("b", "c", 7), ("a", "c", 9), ("c", "d", 2)])
    >>> forest.to_list(), forest.total_weight
    ([('a', 'b', 1), ('c', 'd', 2), ('b', 'c', 7)], 10)
    >>> forest.clusters(2).members()
    [['a', 'b'], ['c', 'd']]
    """

    def __init__(
        self, graph: Graph, sources: Array, targets: Array, weights: Array, device: str
    ) -> None:
        self._graph = graph
        self.sources = sources
        self.targets = targets
        self.weights = weights
        self.device = device

    def __repr__(self) -> str:
        return f"<kinhop.Forest: trees={self.trees}, edges={len(self.sources)}>"

    def __iter__(self) -> Iterator[Array]:
        return iter((self.sources, self.targets, self.weights))

    @property
    def trees(self) -> int:
        return self._graph.vertex_count - len(self.sources)

    @property
    def total_weight(self) -> float:
        """Exact for whole numbers; for floats the exact sum rounded once, if that is finite."""
        weights: list[float] = self.weights.tolist()
        if dtype_name(self.weights.dtype) == "float64":
            with contextlib.suppress(OverflowError, ValueError):  # past float64, or inf - inf
                return math.fsum(weights)
        return sum(weights)

    def to_list(self) -> list[tuple[Any, Any, float]]:
        """Each edge's source, target and weight, with the vertices by name."""
        sources = self._graph._names_of(to_host(self.sources))
        targets = self._graph._names_of(to_host(self.targets))
        return list(zip(sources, targets, self.weights.tolist(), strict=True))

    def clusters(self, count: SupportsIndex, **run: Unpack[Run]) -> Components:
        """Single-linkage clusters: cuts the last edges until `count` trees are left, on the CPU.

        A forest that has more already is left as it is, with a warning.
        """
        place, vertices = place_of(self.sources), self._graph.vertex_count
        count = whole(count, "The count of clusters", vertices, least=1)
        labels = place.ids(vertices, vertices)
        found = native.cut_forest(start(place, run), self.sources, self.targets, count, labels)
        if found > count:
            warn(f"The graph has {found:,} components, so there are more clusters than {count:,}.")
        return Components(self._graph, labels, found, "cpu")


def mst(
    graph: Any, *, maximum: Flag = False, unweighted: Flag = False, **run: Unpack[Run]
) -> Forest:
    """The lightest forest that spans every component, whatever the edges' direction.

    Of equal weights the edge with the smaller ends comes first, so there is only one.

    maximum: the heaviest forest.
    unweighted: every edge weighs 1, as in a graph without weights.

    >>> sources, targets, weights = kinhop.mst([(0, 1, 4), (1, 2, 2), (0, 2, 3)])
    >>> sources.tolist(), targets.tolist(), weights.tolist()
    ([1, 0], [2, 2], [2, 3])
    """
    graph = as_graph(graph, run, weights=not unweighted, labels=False, one_pass=True)
    place, vertices = graph._place, graph.vertex_count
    most = max(vertices - 1, 0)
    sources, targets = place.ids(most, vertices), place.ids(most, vertices)
    weights = place.empty(most, "int64" if unweighted else graph._weight_type or "int64")
    edges, device = native.find_forest(
        start(place, run), graph._handle, bool(maximum), bool(unweighted), sources, targets, weights
    )
    if edges < most:
        sources, targets, weights = sources[:edges], targets[:edges], weights[:edges]
    return Forest(graph, sources, targets, weights, device)
