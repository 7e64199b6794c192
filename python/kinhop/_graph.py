"""Graphs, and the way from any input to one."""

import functools
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from _kinhop import native

from ._arguments import FilePath, Flag, is_path, path_bytes, plain
from ._arrays import integers
from ._calls import Run, start
from ._columns import (
    Coded,
    as_column,
    as_names,
    as_weights,
    listed,
    spell_vertex,
    vertex_column,
    whole_numbers,
)
from ._edge_files import Reading, integer_names, read_bytes, text_names, word, written
from ._edges import Edges, build
from ._graph_inputs import load
from ._graph_records import EdgeList, GraphOrigin, GraphSummary
from ._places import HOST, Array, Place, dtype_name, place_of, to_host


class Graph:
    """A graph that never changes. It keeps every edge, repeats and loops too.

    Every job also takes what this takes, but a Graph is built once and keeps what jobs derive.

    edges: one of
        an array or list with a row an edge: source, target and perhaps weight;
        a tuple (sources, targets) or (sources, targets, weights), so tuple(edge_index) for PyG;
        a square SciPy sparse matrix, in which repeats add up and stored zeros are edges;
        a table of pandas, Arrow or NumPy records, whose columns are chosen as a file's are,
            with a named index first;
        the path of a file or folder that the command reads, or of Parquet.
    directed: by default True, unless a file or a Type column says otherwise. With False, entries
        (i, j) and (j, i) of a matrix are one edge if they are equal.
    weights: one an edge, a table's column, or False for none.
    vertices: how many there are, or else their names in a list or a file.
    names: a name for each id, when the edges hold ids.
    named: True takes an array's integers as names, which may be sparse, negative or 64 bits wide.
    columns: source, target and perhaps weight, by heading or by number from 1.
    labels: for matching. One for each id, a dict by vertex, or a file.
    edge_labels: one an edge, a column, or False for none. By default a column such as `label`.
    format, separator, header, verify: for files, as the command's options.

    Integers in arrays are ids: the vertices are 0 up to the largest. Text, tables and files give
    vertices names. Jobs take names where there are any, and their results are indexed by id.

    >>> graph = kinhop.Graph([("a", "b", 2), ("b", "c", 3)], directed=False)
    >>> graph
    <kinhop.Graph: 3 vertices, 2 edges, undirected, int64 weights>
    >>> graph.names.tolist(), graph.find("c")
    (['a', 'b', 'c'], 2)
    """

    _handle: native.Graph
    _place: Place

    def __init__(
        self,
        edges: Any,
        *,
        directed: Flag | None = None,
        weights: Any = None,
        vertices: Any = None,
        names: Any = None,
        named: Flag = False,
        columns: Any = None,
        labels: Any = None,
        edge_labels: Any = None,
        format: str | None = None,
        separator: str | None = None,
        header: Flag | None = None,
        verify: Flag = True,
        **run: Unpack[Run],
    ) -> None:
        how = Reading(
            directed,
            plain(weights),
            vertices,
            columns,
            labels,
            plain(edge_labels),
            format,
            separator,
            header,
            verify,
        )
        if isinstance(edges, Graph):
            self._handle, self._place = load(edges._handle, how, names, named, run)[0], edges._place
        else:
            self._handle, self._place = load(edges, how, names, named, run)

    @classmethod
    def _wrap(cls, handle: native.Graph, place: Place) -> Self:
        graph = cls.__new__(cls)
        graph._handle, graph._place = handle, place
        return graph

    @classmethod
    def from_csr(
        cls,
        offsets: Any,
        targets: Any,
        weights: Any = None,
        *,
        directed: Flag = True,
        names: Any = None,
        labels: Any = None,
        edge_labels: Any = None,
        **run: Unpack[Run],
    ) -> Self:
        """From compressed rows: the edges out of v go to targets[offsets[v]:offsets[v + 1]].

        Each entry is an edge, so give a symmetric matrix as directed. Labels are one for each id.

        >>> kinhop.Graph.from_csr([0, 2, 2, 2], [1, 2]).edges().targets.tolist()
        [1, 2]
        """
        offsets = integers(offsets, "offsets")
        if len(offsets) == 0:
            raise ValueError("There must be one more offset than vertices.")
        edges = Edges(
            offsets,
            integers(targets, "targets"),
            None if weights is None else as_weights(as_column(weights, "weights", run), "weights"),
            None if edge_labels is None else as_column(edge_labels, "edge labels", run),
            bool(directed),
            compressed=True,
            vertex_count=len(offsets) - 1,
        )
        return cls._wrap(*build(edges, None, names, labels, run))

    @property
    def vertex_count(self) -> int:
        return native.graph_vertex_count(self._handle)

    @property
    def edge_count(self) -> int:
        """Repeats and loops are counted, and an undirected edge once."""
        return native.graph_edge_count(self._handle)

    @property
    def directed(self) -> bool:
        return native.graph_is_directed(self._handle)

    @property
    def weighted(self) -> bool:
        """Whether it has weights that can be used."""
        return self._weight_type is not None

    @property
    def _weight_type(self) -> str | None:
        return native.graph_weight_type(self._handle) or None

    @functools.cached_property
    def _has_names(self) -> bool:
        return native.graph_has_names(self._handle)

    @functools.cached_property
    def _integer_names(self) -> NDArray[Any] | None:
        return integer_names(self._handle)

    @functools.cached_property
    def names(self) -> NDArray[Any]:
        """Each id's name: integers if all are, and else str. Without names, the ids themselves."""
        names = self._integer_names
        if names is None:  # as objects, so that one long name does not widen all
            names = np.array(text_names(self._handle), object)
        names.flags.writeable = False
        return names

    @property
    def labels(self) -> NDArray[Any]:
        """Each id's label as a str, which is empty if it has none."""
        return np.array(native.graph_labels(self._handle), object)

    @property
    def origin(self) -> GraphOrigin | None:
        """How the library understood the file, if it read one."""
        origin = GraphOrigin(*native.graph_origin(self._handle))
        return origin if origin.format else None

    def find(self, names: Any) -> Any:
        """The id of a name, or an array of ids for many. A name that the graph lacks gives -1.

        >>> kinhop.Graph([(70, 5), (5, 10**12)], named=True).find([70, 5, 6]).tolist()
        [1, 0, -1]
        """
        if is_one_vertex(names):
            return int(self.find(Coded(np.zeros(1, int), [spell_vertex(names)]))[0])
        return place_of(names).from_host(self._look_up(names, strictly=False))

    def _look_up(self, names: Any, strictly: bool) -> NDArray[Any]:
        texts = listed(as_names(vertex_column(names, {}), "vertices"))
        ids = np.empty(len(texts), np.uint32)
        native.graph_find(start(HOST, {}), self._handle, texts, ids, strictly)
        if self.vertex_count <= 2**31:
            return ids.view(np.int32)
        return np.where(ids == 2**32 - 1, -1, ids.astype(np.int64))

    def _id(self, vertex: Any) -> int:
        """Of a vertex that must be there."""
        return native.graph_resolve(start(HOST, {}), self._handle, spell_vertex(vertex))

    def _ids(self, vertices: Any) -> Array:
        """Of one or many. Ids are passed on where they lie, for the library to check."""
        if is_one_vertex(vertices):
            return np.array([self._id(vertices)])
        column = vertex_column(vertices, {})
        if self._has_names or isinstance(column, Coded):
            return self._look_up(column, strictly=True)
        return whole_numbers(column, "vertices")

    def _names_of(self, ids: Any) -> list[Any]:
        """Of ids on the host."""
        ids = np.ascontiguousarray(ids, np.int64)
        if not self._has_names:
            return list(ids.tolist())
        if self._integer_names is None:
            return native.graph_names_as_texts(self._handle, ids)
        return list(self._integer_names[ids].tolist())

    def _read_ids(self, path: FilePath, run: Run) -> NDArray[Any]:
        """Of the vertices that a file lists."""
        call = start(HOST, run)
        return np.asarray(native.graph_read_vertex_list(call, self._handle, path_bytes(path)))

    def edges(self, **run: Unpack[Run]) -> EdgeList:
        """The edges, by source and then target. An undirected one comes once, smaller end first.

        >>> sources, targets, weights = kinhop.Graph([(2, 1), (0, 1)], directed=False).edges()
        >>> sources.tolist(), targets.tolist(), weights
        ([0, 1], [1, 2], None)
        """
        place, count, dtype = self._place, self.edge_count, self._weight_type
        edges = EdgeList(
            place.ids(count, self.vertex_count),
            place.ids(count, self.vertex_count),
            None if dtype is None else place.empty(count, dtype),
        )
        native.graph_edges(start(place, run), self._handle, *edges)
        return edges

    def summary(self, **run: Unpack[Run]) -> GraphSummary:
        """Counts loops, repeats, degrees and more, in linear time.

        >>> kinhop.Graph([(0, 1), (0, 1), (2, 2)]).summary()
        GraphSummary(arcs=3, loops=1, repeats=1, isolated=0, dangling=1, max_out_degree=2, ...)
        """
        return GraphSummary(*native.graph_summarize(start(self._place, run), self._handle))

    def subgraph(self, vertices: Any, **run: Unpack[Run]) -> "Graph":
        """Some vertices and the edges among them. They keep their names and get new ids.

        vertices: a list of them, a mask with a bool for each id, or the path of a list.

        >>> kinhop.Graph([(0, 1), (1, 2), (2, 3)]).subgraph([3, 2]).names.tolist()
        [2, 3]
        """
        if is_path(vertices):
            ids = self._read_ids(vertices, run)
        else:
            column = vertex_column(vertices, run)
            is_mask = dtype_name(getattr(column, "dtype", None)) == "bool"
            if is_mask and len(column) != self.vertex_count:
                raise ValueError(f"A mask must have {self.vertex_count} rows, not {len(column)}.")
            ids = np.flatnonzero(to_host(column)) if is_mask else self._ids(column)
        handle = native.graph_subgraph(start(self._place, run), self._handle, ids)
        return Graph._wrap(handle, self._place)

    def save(self, path: FilePath, *, format: str | None = None, **run: Unpack[Run]) -> None:
        """Writes "khg", "tsv", "csv", "edgelist", "mtx" or "tve"; by default as the path ends.

        Only .khg holds everything, and opens without parsing. A warning says what others leave out.

        >>> kinhop.Graph([("a", "b")]).save("links.khg")
        >>> kinhop.Graph("links.khg").names.tolist()
        ['a', 'b']
        """
        call = start(self._place, run)
        native.graph_write(call, self._handle, path_bytes(path), word(format, "format"))

    def trim(self) -> None:
        """Frees what jobs have derived and kept, such as a transpose or a copy on the GPU."""
        native.graph_trim(start(self._place, {}), self._handle)

    def __repr__(self) -> str:
        vertices, edges = self.vertex_count, self.edge_count
        parts = [
            "1 vertex" if vertices == 1 else f"{vertices:,} vertices",
            "1 edge" if edges == 1 else f"{edges:,} edges",
            "directed" if self.directed else "undirected",
        ]
        if self._weight_type:
            parts.append(f"{self._weight_type} weights")
        return f"<kinhop.Graph: {', '.join(parts)}>"

    def __getstate__(self) -> bytes:
        return written(self._handle, b"khg", {"progress": False})

    def __setstate__(self, state: bytes) -> None:
        self._handle = read_bytes(start(HOST, {"device": "cpu"}), state, Reading())
        self._place = HOST


def is_one_vertex(value: Any) -> bool:
    return (
        isinstance(value, str | bytes)
        or not hasattr(value, "__iter__")
        or getattr(value, "ndim", 1) == 0
    )


def as_graph(
    graph: Any,
    run: Run,
    *,
    weights: bool = True,
    labels: bool = True,
    warns_of_weights: bool = True,
    one_pass: bool = False,
) -> Graph:
    """A job that uses no weights or no labels says so, and those are not read."""
    if isinstance(graph, Graph):
        return graph
    how = Reading(
        weights=weights, edge_labels=labels, warns_of_weights=warns_of_weights, one_pass=one_pass
    )
    return Graph._wrap(*load(graph, how, None, False, run))
