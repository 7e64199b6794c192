"""Edges from tables: pandas, Arrow, NumPy's records and Parquet."""

import os
import re
import sys
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np

from ._arguments import FilePath
from ._calls import Run
from ._columns import Coded, Column, as_column, as_weights, spell
from ._edge_files import Reading
from ._edges import Edges
from ._headings import SAMPLE_ROWS, choose_columns, choose_label_column, find_column, gives_weights
from ._naming import name_ends
from ._places import to_host

PARQUET_MAGIC = b"PAR1"


class Table(NamedTuple):
    """Columns are fetched by position, and only if they are wanted."""

    headings: list[Any]
    column: Callable[[int], Any]
    head: Callable[[int], list[Any]]  # a column's first values
    partitions: Container[str] = ()  # headings that come from the names of folders
    row_names: Any = ()
    index_width: int = 0  # how many of the first columns are pandas' index


def arrow_table(head: Any, column: Callable[[int], Any]) -> Table:
    """Pandas stores its index last. That is put first, or left out if it has no name."""
    names = head.column_names
    index = (head.schema.pandas_metadata or {}).get("index_columns", [])
    kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
    kept.sort(key=lambda at: names[at] not in index)
    return Table(
        [names[at] for at in kept],
        lambda at: column(kept[at]),
        lambda at: head.column(kept[at]).to_pylist(),
        index_width=sum(names[at] in index for at in kept),
    )


def pandas_table(frame: Any) -> Table:
    """The levels of the index that have names come first, as in its CSV file."""
    index = frame.index
    levels = [name for name in index.names if name not in (None, *frame.columns)]

    def column(at: int, rows: int | None = None) -> Any:
        if at < len(levels):
            return index[:rows].get_level_values(levels[at])
        return frame.iloc[:rows, at - len(levels)]

    return Table(
        [*levels, *frame.columns],
        column,
        lambda at: column(at, SAMPLE_ROWS).tolist(),
        row_names=() if isinstance(index, sys.modules["pandas"].RangeIndex) else index,
        index_width=len(levels),
    )


def as_table(value: Any) -> Table | None:
    if isinstance(value, np.ndarray):
        if not (fields := value.dtype.names):
            return None
        return Table(
            list(fields),
            lambda at: value[fields[at]],
            lambda at: value[fields[at]][:SAMPLE_ROWS].tolist(),
        )
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame):
        return pandas_table(value)
    if pandas and isinstance(value, pandas.Series) and value.index.nlevels > 1:
        return pandas_table(value.to_frame("weight"))  # as from groupby(ends).size()
    if hasattr(value, "__arrow_c_stream__") and getattr(value, "ndim", 2) == 2:
        import pyarrow

        table = pyarrow.table(value)
        return arrow_table(table.slice(0, SAMPLE_ROWS), table.column)
    return None


def natural_order(path: str) -> list[Any]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", path))]


def parts_of(folder: str) -> list[str]:
    """The files that hold data, with those of a partitioned table's folders."""
    parts = []
    for entry in os.scandir(folder):
        if entry.name.startswith((".", "_", "README", "LICENSE")):
            continue
        if entry.is_dir(follow_symlinks=False):
            parts += parts_of(entry.path)
        elif entry.is_file() and entry.stat().st_size > 0:
            parts.append(entry.path)
    return sorted(parts, key=natural_order)


def is_parquet(path: str) -> bool:
    """Pipes are not looked into, and what cannot be read is left for the library to report."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK) or os.path.getsize(path) < 8:
        return False
    with open(path, "rb") as file:
        opening = file.read(len(PARQUET_MAGIC))
        file.seek(-len(PARQUET_MAGIC), os.SEEK_END)
        return opening == file.read() == PARQUET_MAGIC


def open_parquet(path: FilePath, format: str | None) -> Table | None:
    """None if the file or folder is of another format."""
    if format not in (None, "parquet"):
        return None
    name = os.fsdecode(path)
    parts = parts_of(name) if os.path.isdir(name) else [name]
    if format is None and not (parts and is_parquet(parts[0])):
        return None
    if not parts:
        raise ValueError(f"{name} holds no files.")
    try:
        from pyarrow import dataset
    except ImportError as error:
        raise ImportError(f"{name} is Parquet, which needs pyarrow: pip install pyarrow") from error
    data = dataset.dataset(parts, format="parquet", partitioning="hive", partition_base_dir=name)
    headings, stored = data.schema.names, next(data.get_fragments()).physical_schema
    table = arrow_table(data.head(SAMPLE_ROWS), lambda at: data.to_table([headings[at]])[0])
    return table._replace(partitions=set(headings) - set(stored.names))


def undirected_rows(table: Table, ends: tuple[int, int], run: Run) -> Any:
    """Which rows Gephi's Type column calls undirected, or None if there is no such column."""
    for at, heading in enumerate(table.headings):
        if spell(heading).lower().strip(b" :~_") == b"type" and at not in ends:
            kinds = as_column(table.column(at), "types", run)
            if isinstance(kinds, Coded):
                return kinds.spread([text.lower() == b"undirected" for text in kinds.texts])
    return None


def with_reversed(edges: Edges, rows: Any, run: Run) -> Edges:
    """Adds the opposite arc of each of those rows, unless it is a loop."""
    sources, targets, names = name_ends(edges.sources, edges.targets, None, run)
    added = np.flatnonzero(rows & (sources != targets))

    def repeated(column: Column | None) -> Column | None:
        if isinstance(column, Coded):
            return Coded(np.append(column.codes, column.codes[added]), column.texts)
        return None if column is None else np.append(to_host(column), to_host(column)[added])

    def named(ids: Any) -> Column:
        return Coded(ids, names) if isinstance(names, list) else names[ids]

    return edges._replace(
        sources=named(np.append(sources, targets[added])),
        targets=named(np.append(targets, sources[added])),
        weights=repeated(edges.weights),
        labels=repeated(edges.labels),
    )


def seems_matrix(table: Table) -> bool:
    """As for a file: rows named as the columns are, or a square with a zero diagonal."""
    headings = table.headings[table.index_width :]
    size = len(headings)
    if size > 2 and len(table.row_names) == size and list(table.row_names) == headings:
        return True
    rows = min(size, SAMPLE_ROWS)
    if size < 4 or len(table.head(0)) != rows:
        return False
    diagonal = (table.head(table.index_width + at)[at] for at in range(rows))
    return all(str(value) in ("0", "0.0", "False") for value in diagonal)


def is_values(option: Any) -> bool:
    """Whether `weights` or `edge_labels` has one an edge, rather than saying where they are."""
    return option is not None and not isinstance(option, str | int)


def is_automatic(option: Any) -> bool:
    return option is None or option is True or (isinstance(option, str) and option == "auto")


def edge_columns(table: Table, columns: Any, guesses_weight: bool) -> tuple[int, int, int | None]:
    """The positions of the source, the target and the weight. An index holds both ends or none."""
    headings, skipped = table.headings, table.index_width
    if skipped and columns is None:
        first, second = sorted(choose_columns(headings, table.head, None, False)[:2])
        if first < skipped <= second:
            raise ValueError(
                f"The index {headings[first]!r} may be an end of the edges, or only name the rows; "
                f"give columns=, from {headings}."
            )
        if first >= skipped:  # the index only names the rows
            source, target, weight = choose_columns(
                headings[skipped:], lambda at: table.head(skipped + at), None, guesses_weight
            )
            return skipped + source, skipped + target, None if weight is None else skipped + weight
    return choose_columns(headings, table.head, columns, guesses_weight)


def label_column(table: Table, wanted: Any, ends: tuple[int, int]) -> int | None:
    if is_values(wanted) or wanted is False or wanted == "none":
        return None
    if is_automatic(wanted):
        return choose_label_column(table.headings, table.head, ends)
    return find_column(table.headings, wanted)


def table_edges(table: Table, how: Reading, run: Run) -> Edges:
    """The graph that the same table would give as a CSV file."""

    def column(at: int) -> Column:
        return as_column(table.column(at), f"values of the column {table.headings[at]!r}", run)

    if how.columns is None and seems_matrix(table):
        raise ValueError(
            "The table seems to be an adjacency matrix; give scipy.sparse.csr_array(table), "
            "or columns= if its rows are edges."
        )
    guesses_weight = is_automatic(how.weights)
    source, target, weight = edge_columns(table, how.columns, guesses_weight)
    label = label_column(table, how.edge_labels, (source, target))
    if not guesses_weight and how.weights is not False and not is_values(how.weights):
        weight = find_column(table.headings, how.weights)
    elif weight is not None and how.columns is None:
        is_label = weight == label and not is_automatic(how.edge_labels)
        weight = None if is_label or table.headings[weight] in table.partitions else weight

    weights = labels = None
    if is_values(how.weights):
        weights = as_weights(as_column(how.weights, "weights", run), "weights")
    elif weight is not None:
        heading, values = table.headings[weight], column(weight)
        is_guess = guesses_weight and how.columns is None
        if not is_guess or gives_weights(heading, values):
            warns = how.warns_of_weights and weight != label
            weights = as_weights(values, f"column {heading!r}", warns=warns)
    if is_values(how.edge_labels):
        labels = as_column(how.edge_labels, "edge labels", run)
    elif label is not None:
        labels = column(label)
    edges = Edges(column(source), column(target), weights, labels, how.directed is not False, True)

    rows = undirected_rows(table, (source, target), run) if how.directed is None else None
    if rows is None or not rows.any():
        return edges
    return edges._replace(directed=False) if rows.all() else with_reversed(edges, rows, run)
