"""Weak and strong components."""

import functools
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from _kinhop import native

from ._arguments import text
from ._calls import Run, start
from ._graph import Graph, as_graph
from ._places import Array, place_of, to_host


class Condensation(NamedTuple):
    """Strong components, numbered so that every edge leads to a higher number.

    graph: a vertex a component, and one edge wherever any leads from one to another.
    numbers: each vertex's component.
    sizes: how many vertices each component has.

    >>> kinhop.scc([(2, 1), (1, 2), (1, 0)]).condense().numbers
    array([1, 0, 0], dtype=int32)
    """

    graph: Graph
    numbers: Array
    sizes: Array


class Components:
    """A graph's vertices in groups. `np.asarray` of it gives the labels.

    labels: for each vertex, the smallest id in its component.
    count: how many components there are.
    device: where they were found.

    >>> found = kinhop.wcc([("a", "b"), ("c", "d"), ("d", "e")])
    >>> found.count, found.labels.tolist(), found.numbers.tolist(), found.sizes.tolist()
    (2, [0, 0, 2, 2, 2], [1, 1, 0, 0, 0], [3, 2])
    >>> found.members()
    [['c', 'd', 'e'], ['a', 'b']]
    >>> found.largest().edge_count
    2
    """

    def __init__(self, graph: Graph, labels: Array, count: int, device: str) -> None:
        self._graph = graph
        self.labels = labels
        self.count = count
        self.device = device

    def __repr__(self) -> str:
        return f"<kinhop.Components: {self.count:,} among {len(self.labels):,} vertices>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(to_host(self.labels), dtype, copy=copy)

    @property
    def numbers(self) -> Array:
        """Each vertex's component, from 0 for the largest. The CPU numbers them on first use."""
        return self._numbering[0]

    @property
    def sizes(self) -> Array:
        """How many vertices each component has, by number."""
        return self._numbering[1]

    def members(self) -> list[list[Any]]:
        """The names in each component, by number."""
        names = self._graph._names_of(np.argsort(to_host(self.numbers), kind="stable"))
        ends = np.cumsum(to_host(self.sizes)).tolist()
        return [names[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]

    def to_dict(self) -> dict[Any, int]:
        """Each vertex's component's number, by name."""
        return dict(zip(self._graph.names.tolist(), self.numbers.tolist(), strict=True))

    def largest(self, **run: Unpack[Run]) -> Graph:
        """The graph of the largest component."""
        return self._graph.subgraph(to_host(self.numbers) == 0, **run)

    def condense(self, **run: Unpack[Run]) -> Condensation:
        """The graph of the components, in topological order."""
        place = place_of(self.labels)
        numbers, sizes = self._room_for_numbering()
        call = start(place, run)
        handle = native.condense(call, self._graph._handle, self.labels, numbers, sizes)
        return Condensation(Graph._wrap(handle, place), numbers, sizes)

    def _room_for_numbering(self) -> tuple[Array, Array]:
        place = place_of(self.labels)
        return place.ids(len(self.labels), self.count), place.empty(self.count, "int64")

    @functools.cached_property
    def _numbering(self) -> tuple[Array, Array]:
        numbering = self._room_for_numbering()
        native.number_components(start(place_of(self.labels), {}), self.labels, *numbering)
        return numbering


def wcc(graph: Any, **run: Unpack[Run]) -> Components:
    """The weak components: vertices that edges join, whatever their direction.

    >>> kinhop.wcc([(0, 1), (2, 1), (3, 4)]).members()
    [[0, 1, 2], [3, 4]]
    """
    return find_components(graph, False, "auto", run)


def scc(graph: Any, *, method: str = "auto", **run: Unpack[Run]) -> Components:
    """The strong components: vertices that all reach each other. `method` is "auto" or "fb".

    >>> kinhop.scc([(0, 1), (1, 0), (1, 2)]).members()
    [[0, 1], [2]]
    """
    return find_components(graph, True, text(method, "method"), run)


def find_components(given: Any, strong: bool, method: str, run: Run) -> Components:
    # Only `largest` passes the weights on.
    graph = as_graph(given, run, warns_of_weights=False, one_pass=True)
    place, count = graph._place, graph.vertex_count
    labels = place.ids(count, count)
    found = native.find_components(start(place, run), graph._handle, strong, method, labels)
    return Components(graph, labels, *found)
