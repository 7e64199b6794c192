"""Shortest paths from some vertices to all."""

import functools
from typing import Any, SupportsFloat, Unpack

import numpy as np
from numpy.typing import NDArray

from _kinhop import native

from ._arguments import MAX_UINT32, Flag, text
from ._calls import Run, start
from ._graph import Graph, as_graph
from ._lengths import UNREACHED, length_type, split_cutoff
from ._places import Array, dtype_name, to_host
from ._results import NamedResult


class Paths(NamedResult):
    """What `bfs` and `sssp` find. `np.asarray` of it gives the distances.

    distances: each vertex's, by id. One that is not reached has inf, or the largest integer.
    parents: the id of the vertex before each; -1 where paths start and where none leads.
    reached: how many vertices are, the sources included.
    device: where the search ran.

    >>> paths = kinhop.sssp([("a", "b", 2), ("b", "c", 3), ("d", "a", 1)], "a")
    >>> paths.distances
    array([ 0.,  2.,  5., inf])
    >>> paths.path_to("c"), paths.distance_to("c"), paths.farthest
    (['a', 'b', 'c'], 5.0, 'c')
    >>> paths.to_dict()
    {'a': 0.0, 'b': 2.0, 'c': 5.0}
    """

    def __init__(
        self, graph: Graph, distances: Array, parents: Array | None, result: native.PathResult
    ) -> None:
        self._graph = graph
        self.distances = distances
        self.parents = parents
        self.reached = result.reached
        self.device = result.device
        self._farthest = result.farthest

    def __repr__(self) -> str:
        return f"<kinhop.Paths to {self.reached:,} of {len(self.distances):,} vertices>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(to_host(self.distances), dtype, copy=copy)

    @property
    def farthest(self) -> Any:
        """The first of the farthest vertices reached, or None."""
        return self._graph._names_of([self._farthest])[0] if self.reached else None

    def distance_to(self, vertex: Any) -> float:
        """One vertex's distance: inf if it is not reached, whatever the type of the others."""
        id_ = self._graph._id(vertex)
        return self.distances[id_].item() if self._reaches(id_) else UNREACHED["float64"]

    def path_to(self, vertex: Any) -> list[Any] | None:
        """The vertices of a shortest path, from its source on, or None if there is none."""
        parents, path = self._host_parents, [self._graph._id(vertex)]
        if not self._reaches(path[0]):
            return None
        while (parent := parents.item(path[-1])) != MAX_UINT32:
            path.append(parent)
        if not self._reaches(path[-1]):
            raise ValueError(f"The path to {vertex!r} passes beyond the cutoff: search without it.")
        return self._graph._names_of(path[::-1])

    def to_dict(self) -> dict[Any, float]:
        """The distance of each vertex that is reached, by name."""
        distances = to_host(self.distances)
        ids = np.flatnonzero(distances != self._unreached)
        return dict(zip(self._graph._names_of(ids), distances[ids].tolist(), strict=True))

    @property
    def _unreached(self) -> float:
        return UNREACHED[dtype_name(self.distances.dtype)]

    def _reaches(self, id_: int) -> bool:
        return bool(self.distances[id_].item() != self._unreached)

    @functools.cached_property
    def _host_parents(self) -> NDArray[np.uint32]:
        if self.parents is None:
            raise ValueError("A path needs the parents: search with parents=True.")
        return to_host(self.parents).view(np.uint32)


def bfs(
    graph: Any,
    source: Any,
    *,
    target: Any = None,
    cutoff: SupportsFloat | None = None,
    method: str = "auto",
    parents: Flag = True,
    dtype: Any = "float64",
    **run: Unpack[Run],
) -> Paths:
    """Counts the hops from the nearest source, whatever the weights. The options are `sssp`'s.

    >>> kinhop.bfs([(0, 1), (1, 2), (2, 3)], 0, cutoff=2).distances
    array([ 0.,  1.,  2., inf])
    """
    return find_paths(graph, False, source, target, cutoff, method, parents, dtype, run)


def sssp(
    graph: Any,
    source: Any,
    *,
    target: Any = None,
    cutoff: SupportsFloat | None = None,
    method: str = "auto",
    parents: Flag = True,
    dtype: Any = "float64",
    **run: Unpack[Run],
) -> Paths:
    """Finds the shortest paths by weight, or by hops in a graph without weights.

    The lightest of repeated edges counts. Weights may be negative; a negative cycle that a source
    reaches raises NegativeCycleError.

    source: a vertex, or several: each path then starts at the nearest.
    target: stop there; farther vertices count as not reached, unless some weight is negative.
    cutoff: vertices farther than this count as not reached.
    method: "auto", "delta", "blocks" or "bellman-ford". All give the same result.
    parents: False leaves out the paths themselves, which is quicker.
    dtype: "float64", or for whole weights "int64" or "int32". Their sums are never rounded: one
        that the type cannot hold, as float64 may not past 2**53, raises TooLargeError.

    >>> roads = kinhop.Graph([("a", "b", 5), ("b", "c", 2), ("a", "c", 9)])
    >>> kinhop.sssp(roads, "a", target="c").path_to("c")
    ['a', 'b', 'c']
    >>> kinhop.sssp(roads, ["a", "b"], dtype=int).distances
    array([0, 0, 2])
    """
    return find_paths(graph, True, source, target, cutoff, method, parents, dtype, run)


def find_paths(
    given: Any,
    weighted: bool,
    source: Any,
    target: Any,
    cutoff: SupportsFloat | None,
    method: str,
    with_parents: Flag,
    dtype: Any,
    run: Run,
) -> Paths:
    graph = as_graph(given, run, weights=weighted, labels=False, one_pass=True)
    place, count = graph._place, graph.vertex_count
    distances = place.empty(count, length_type(dtype))
    parents = place.ids(count, count) if with_parents else None
    # Most searches start at one id, which then needs no look-up.
    is_id = type(source) is int and 0 <= source < count and not graph._has_names
    result = native.find_paths(
        start(place, run),
        graph._handle,
        weighted,
        np.array([source]) if is_id else graph._ids(source),
        MAX_UINT32 if target is None else graph._id(target),
        split_cutoff(cutoff),
        text(method, "method"),
        graph._names_of,
        distances,
        parents,
    )
    return Paths(graph, distances, parents, result)
