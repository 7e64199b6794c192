"""Sends each kind of input to its reader, with the options that suit it."""

from typing import Any

import numpy as np

from _kinhop import native

from ._arguments import Flag, choice, is_path
from ._calls import Run, start
from ._columns import as_column, as_weights, spell, spell_vertex
from ._edge_arrays import array_edges, is_undirected_view
from ._edge_files import Reading, csv_row, read_bytes, read_file, written
from ._edge_matrices import matrix_edges
from ._edge_tables import Table, as_table, is_automatic, is_values, open_parquet, table_edges
from ._edges import Edges, build
from ._pickles import from_file_bytes
from ._places import HOST, Place


def refuse_options(kind: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise TypeError(f"{name}= does not apply to {kind}.")


def edges_in_memory(value: Any, how: Reading, named: bool, run: Run) -> Edges:
    refuse_options("edges in memory", format=how.format, separator=how.separator, header=how.header)
    table = value if isinstance(value, Table) else as_table(value)
    if table is not None:
        return table_edges(table, how, run)
    for name, option in (("weights", how.weights), ("edge_labels", how.edge_labels)):
        if isinstance(option, str) or type(option) is int:
            raise TypeError(f"Without a table, {name} must be one an edge, not {option!r}.")
    directed = not is_undirected_view(value) if how.directed is None else bool(how.directed)
    keeps_weights = is_automatic(how.weights)
    if hasattr(value, "tocsr"):
        if is_values(how.weights) or is_values(how.edge_labels) or how.columns is not None:
            raise TypeError("A matrix has no columns to pick, nor an order for weights or labels.")
        return matrix_edges(value, directed, keeps_weights)
    if getattr(value, "is_sparse", False) or getattr(value, "is_sparse_csr", False):
        raise TypeError("Give a sparse tensor as tuple(tensor.indices()), or to Graph.from_csr.")

    sources, targets, weights, labels, *_ = array_edges(value, how.columns, keeps_weights, run)
    if is_values(how.weights):
        weights = as_weights(as_column(how.weights, "weights", run), "weights")
    if is_values(how.edge_labels):
        labels = as_column(how.edge_labels, "edge labels", run)
    labels = None if how.edge_labels is False else labels
    return Edges(sources, targets, weights, labels, directed, named)


def reread(handle: native.Graph, how: Reading, run: Run) -> native.Graph:
    """A finished graph changes its direction, weights or labels by way of its stored file."""
    return read_bytes(start(HOST, run), written(handle, b"khg", run), how)


def with_labels(handle: native.Graph, labels: Any, run: Run) -> native.Graph:
    """From a file, or from a dict or a pandas Series by vertex."""
    if is_path(labels):
        return reread(handle, Reading(labels=labels), run)
    names = [spell_vertex(vertex) for vertex, _ in labels.items()]
    if not names:
        return handle
    native.graph_find(start(HOST, run), handle, names, np.empty(len(names), np.uint32), True)
    rows = zip(names, (spell(label) for _, label in labels.items()), strict=True)
    text = b"vertex,label\n" + b"".join(map(csv_row, rows))
    return from_file_bytes(text, lambda path: with_labels(handle, path, run))


def load(value: Any, how: Reading, names: Any, named: Flag, run: Run) -> tuple[native.Graph, Place]:
    if how.directed is not None or how.header is not None:
        how = how._replace(
            directed=choice(how.directed, "directed"), header=choice(how.header, "header")
        )
    is_file = type(value) is not np.ndarray and is_path(value)
    if is_file and (table := open_parquet(value, how.format)):
        value, how, is_file = table, how._replace(format=None), False

    labels, place = how.labels, HOST
    is_by_vertex = labels is not None and (is_path(labels) or hasattr(labels, "items"))
    if is_file or isinstance(value, native.Graph):
        refuse_options("a file or a Graph", names=names)
        if labels is not None and not is_by_vertex:
            raise TypeError("For a file or a Graph, labels is a dict or a path.")
        if is_path(labels):
            labels = None
        elif labels is not None:
            how = how._replace(labels=None)
        call = start(HOST, run)
        if is_file:
            handle = read_file(call, value, how)
        elif any(given is not default for given, default in zip(how, Reading(), strict=True)):
            handle = reread(value, how, run)
        else:
            handle = value
    else:
        edges = edges_in_memory(value, how, bool(named), run)
        handle, place = build(edges, how.vertices, names, None if is_by_vertex else labels, run)
    if labels is not None and is_by_vertex:
        handle = with_labels(handle, labels, run)
    return handle, place
