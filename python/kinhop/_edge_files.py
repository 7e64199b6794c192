"""Graphs from the files that the library reads."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from _kinhop import native

from ._arguments import (
    MAX_UINT32,
    FilePath,
    Flag,
    choice,
    is_path,
    path_bytes,
    separator_byte,
    text,
    whole,
)
from ._calls import Run, start
from ._columns import spell
from ._pickles import file_bytes, from_file_bytes
from ._places import HOST


class Reading(NamedTuple):
    """Graph's keywords that say how to read."""

    directed: Flag | None = None
    weights: Any = None
    vertices: Any = None
    columns: Any = None
    labels: Any = None
    edge_labels: Any = None
    format: str | None = None
    separator: str | None = None
    header: Flag | None = None
    verify: Flag = True
    warns_of_weights: bool = True  # that are not numbers
    one_pass: bool = False  # as in kinhop_read_options


def csv_row(fields: Iterable[bytes]) -> bytes:
    return b",".join(b'"%s"' % field.replace(b'"', b'""') for field in fields) + b"\n"


def word(value: object, name: str) -> bytes:
    return spell(None if value is None else text(value, name))


def column_list(columns: Any) -> list[Any]:
    """From a sequence, or from text with commas as the command takes."""
    if isinstance(columns, str):
        parts = map(str.strip, columns.split(","))
        columns = [int(part) if part.isdecimal() else part for part in parts]
    if not hasattr(columns, "__len__") or len(columns) not in (2, 3):
        raise TypeError(f"columns must be a source, a target and perhaps a weight, not {columns}.")
    return list(columns)


def columns_option(columns: Any) -> bytes:
    if isinstance(columns, str | None):
        return spell(columns)
    return csv_row(map(spell, column_list(columns))).rstrip(b"\n")


def edge_labels_option(column: Any) -> bytes:
    if isinstance(column, bool | None):
        return b"none" if column is False else b"auto"
    if not isinstance(column, str | int):
        raise TypeError("For a file, edge_labels is a column's heading or number, or False.")
    return spell(column)


def read_file(call: native.Call, path: FilePath, how: Reading) -> native.Graph:
    """`how.labels` is a path or None."""
    if not isinstance(how.weights, bool | None):
        raise TypeError("For a file, weights is True or False; columns= says which they are.")
    vertex_file, vertex_count = b"", MAX_UINT32
    if is_path(how.vertices):
        vertex_file = path_bytes(how.vertices)
    elif how.vertices is not None:
        vertex_count = whole(how.vertices, "vertices, if not the path of a list,")
    return native.graph_read(
        call,
        path_bytes(path),
        word(how.format, "format"),
        columns_option(how.columns),
        vertex_file,
        vertex_count,
        choice(how.directed, "directed"),
        choice(how.header, "header"),
        separator_byte(how.separator),
        how.weights is not False,
        bool(how.verify),
        b"" if how.labels is None else path_bytes(how.labels),
        edge_labels_option(how.edge_labels),
        how.one_pass,
    )


def read_bytes(call: native.Call, contents: bytes, how: Reading) -> native.Graph:
    return from_file_bytes(contents, lambda path: read_file(call, path, how))


def written(handle: native.Graph, format: bytes, run: Run) -> bytes:
    call = start(HOST, run)
    return file_bytes(lambda path: native.graph_write(call, handle, path_bytes(path), format))


def integer_names(handle: native.Graph) -> NDArray[Any] | None:
    """Each id's name, if all are integers of one type."""
    count = native.graph_vertex_count(handle)
    if not native.graph_has_names(handle):
        return np.arange(count)
    for dtype in (np.int64, np.uint64):
        numbers = np.empty(count, dtype)
        if native.graph_names_as_numbers(handle, numbers):
            return numbers
    return None


def text_names(handle: native.Graph) -> list[Any]:
    return native.graph_names_as_texts(handle, np.arange(native.graph_vertex_count(handle)))


def read_vertex_names(path: FilePath, run: Run) -> list[Any]:
    return text_names(read_bytes(start(HOST, run), b"source,target\n", Reading(vertices=path)))
