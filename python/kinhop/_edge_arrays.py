"""Edges from an array with a row each, from a tuple of columns, or from a list."""

import sys
from collections.abc import Iterable, Mapping, Set
from operator import itemgetter
from typing import Any

import numpy as np

from ._arguments import whole
from ._arrays import as_array
from ._calls import Run
from ._columns import Coded, as_column, as_weights
from ._edge_files import column_list
from ._edges import Edges
from ._errors import warn
from ._places import HOST, place_of

EDGE_WIDTHS = (2, 3)


def pick(columns: Any, width: int) -> list[int]:
    """Positions from 0."""
    if columns is None:
        return list(range(width))
    return [whole(at, "A column's number", width, least=1) - 1 for at in column_list(columns)]


def refuse_shape(rows: int, width: int) -> None:
    if rows in EDGE_WIDTHS:
        cure = "If its rows are the sources and the targets, as in edge_index, give tuple(edges)."
    elif rows == width:
        cure = "If it is an adjacency matrix, give scipy.sparse.csr_array(edges)."
    else:
        cure = "columns= picks among more."
    raise ValueError(f"The edges are {rows} rows of {width}, not rows of 2 or 3. {cure}")


def columns_of_array(value: Any, columns: Any) -> list[Any]:
    is_objects = isinstance(value, np.ndarray) and value.dtype.kind == "O"
    array, place = (value, HOST) if is_objects else as_array(value, "edges")
    if array.ndim == 1 and len(array) == 0:
        return [array, array]
    if array.ndim != 2:
        raise ValueError(f"The edges must be a 2-D array, not one of shape {tuple(array.shape)}.")
    rows, width = array.shape
    if columns is None and width not in EDGE_WIDTHS:
        refuse_shape(rows, width)
    if columns is None and rows == 2 and hasattr(place, "torch"):
        warn(
            f"The tensor of shape (2, {width}) is read as two edges, a row each. "
            "If it is an edge_index, give tuple(edges)."
        )
    if columns is None and rows == width == 3 and not any(array[at, at] for at in range(3)):
        warn(
            "The array of shape (3, 3) is read as three edges, a row each. "
            "If it is an adjacency matrix, give scipy.sparse.csr_array(edges)."
        )
    return [array[:, column] for column in pick(columns, width)]


def columns_of_rows(rows: list[Any], columns: Any) -> list[Any]:
    if not rows:
        return [[], []]
    for kind in set(map(type, rows)):
        if issubclass(kind, str | bytes | Mapping) or not hasattr(kind, "__getitem__"):
            raise TypeError(f"An edge is (source, target) or with a weight, not {kind.__name__}.")
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        row = next(row for row, edge in enumerate(rows) if len(edge) != width)
        raise ValueError(f"Edge {row} has {len(rows[row])} values, but the first has {width}.")
    if columns is None and width not in EDGE_WIDTHS:
        refuse_shape(len(rows), width)
    if columns is None and isinstance(rows[0][-1], Mapping):
        raise TypeError("The edges hold dicts; for their weights, give G.edges(data='weight').")
    if place_of(rows[0]) is not HOST:
        raise TypeError("Give tensors as a tuple (sources, targets), or stacked, a row an edge.")
    return [list(map(itemgetter(column), rows)) for column in pick(columns, width)]


def columns_of_tuple(parts: tuple[Any, ...], columns: Any) -> list[Any]:
    if columns is None and len(parts) not in EDGE_WIDTHS:
        raise ValueError(
            f"A tuple is (sources, targets) or with weights, not {len(parts)} things. "
            "Give edges in a list."
        )
    if all(isinstance(part, tuple) and len(part) in EDGE_WIDTHS for part in parts):
        raise ValueError(
            f"{parts} may be edges or columns. Give a list of edges, or a tuple of lists."
        )
    return [parts[column] for column in pick(columns, len(parts))]


def is_undirected_view(value: Any) -> bool:
    """Whether it is `G.edges`, in any form, of an undirected NetworkX graph."""
    views = sys.modules.get("networkx.classes.reportviews")
    return views is not None and isinstance(
        value, (views.EdgeView, views.EdgeDataView, views.MultiEdgeView, views.MultiEdgeDataView)
    )


def split(value: Any, columns: Any) -> list[Any]:
    if isinstance(value, tuple):
        return columns_of_tuple(value, columns)
    if hasattr(value, "__array__") or place_of(value) is not HOST:
        return columns_of_array(value, columns)
    if hasattr(value, "adjacency"):
        raise TypeError("Give a NetworkX graph's edges, or call NetworkX with backend='kinhop'.")
    if isinstance(value, Mapping) and isinstance(value, Set):  # NetworkX's G.edges
        return columns_of_rows([edge[:2] for edge in value], columns)  # a third is a mere key
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return columns_of_rows(list(value), columns)
    raise TypeError(
        "A graph is a path, an array or list of edges, a tuple of columns, a sparse matrix or a "
        f"table, not {type(value).__name__}."
    )


def array_edges(value: Any, columns: Any, keeps_weights: bool, run: Run) -> Edges:
    """A third column is the weights, or else the labels if it is text."""
    sources, targets, *rest = split(value, columns)
    weights = labels = None
    if rest and rest[0] is not None:
        third = as_column(rest[0], "weights", run)
        weights = as_weights(third, "weights", warns=False)
        if isinstance(third, Coded):
            is_text = np.isnan(weights) & third.spread([bool(text) for text in third.texts])
            labels = third if is_text.any() else None
    weights = weights if keeps_weights else None
    return Edges(
        as_column(sources, "sources", run), as_column(targets, "targets", run), weights, labels
    )
