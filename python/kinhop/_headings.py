"""Which columns of a table mean what. The library has the rules, so it is shown a small CSV file
with the same headings, and asked what it made of that."""

import re
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any

import numpy as np

from _kinhop import native

from ._calls import Watcher
from ._columns import Coded, Column, is_missing, number_in, spell
from ._edge_files import Reading, column_list, csv_row, read_bytes, written
from ._pickles import IN_MEMORY
from ._places import Array

SAMPLE_ROWS = 64  # as many as the library judges a file by
DIRECTIONS = {"", "directed", "undirected", "mutual", "mixed"}
MAYBE_NUMBER = re.compile(rb"(?=.*([0-9]|inf))[^\r\n]{1,256}", re.IGNORECASE)

Head = Callable[[int], list[Any]]


class OfTheTable(Watcher):
    """Keeps the small file's path out of the library's sentences."""

    def finish(self, status: native.Status, sentence: str, warnings: list[str]) -> None:
        def reworded(text: str) -> str:
            return re.sub(IN_MEMORY, "The table", text)

        super().finish(status, reworded(sentence), list(map(reworded, warnings)))


def read_sample(headings: list[Any], rows: Iterable[list[bytes]], how: Reading) -> native.Graph:
    text = csv_row(map(spell, headings)) + b"".join(map(csv_row, rows))
    how = how._replace(directed=True, format="csv", separator=",", header=True)
    return read_bytes(native.Call("cpu", 0, 1, OfTheTable()), text, how)


def find_column(headings: list[Any], wanted: Any) -> int:
    """By its heading, in any case, or else by its number from 1."""
    if wanted in headings:
        return headings.index(wanted)
    lower = [str(heading).lower() for heading in headings]
    if (text := str(wanted).lower()) in lower:
        return lower.index(text)
    if text.isdecimal() and 1 <= int(text) <= len(headings):
        return int(text) - 1
    raise ValueError(f"The table has no column {wanted!r}, only {headings}; numbers count from 1.")


def own_numbers(headings: list[Any]) -> list[bytes]:
    return [b"%d" % (at + 1) for at in range(len(headings))]


def choose_columns(
    headings: list[Any], head: Head, columns: Any, guesses_weight: bool
) -> tuple[int, int, int | None]:
    """The positions of the source, the target and the weight."""
    if len(headings) < 2:
        raise ValueError(f"A table of edges needs two columns, and this has {len(headings)}.")
    if columns is not None:
        columns = [find_column(headings, column) + 1 for column in column_list(columns)]
    # The first column's own values show whether it only numbers the rows.
    firsts = [spell(value) for value in head(0)]
    if not firsts or not all(map(bytes.isdigit, firsts)):
        firsts = [b"1"]
    rows = ([first, *own_numbers(headings)[1:]] for first in firsts)
    how = Reading(columns=columns, weights=guesses_weight, edge_labels=False)
    source, target, *weight = native.graph_origin(read_sample(headings, rows, how))[2]
    return source - 1, target - 1, weight[0] - 1 if weight and guesses_weight else None


def has_number(values: Array) -> bool:
    """The first value nearly always settles it, which saves a pass over the rest."""
    return values.dtype != bool and not (np.isnan(values[0]) and np.isnan(values).all())


def gives_weights(heading: Any, column: Column) -> bool:
    """Whether a column that was only guessed has a number in it, or a heading that promises one."""
    texts = []
    if isinstance(column, Coded):
        texts = [text.strip() for text in compress(column.texts, column.used())]
        if not texts or not np.isnan(number_in(texts[-1])):
            return True
    elif len(column) == 0 or has_number(column):
        return True
    # The library judges the rest, since it knows more spellings of a number, such as 1,5.
    rows = ([b"1", b"2", text] for text in [*filter(MAYBE_NUMBER.fullmatch, texts), b"text"])
    how = Reading(edge_labels=False, warns_of_weights=False)
    return len(native.graph_origin(read_sample(["a", "b", heading], rows, how))[2]) == 3


def choose_label_column(headings: list[Any], head: Head, ends: tuple[int, int]) -> int | None:
    """Each field of the sample is its column's number, so its edge's label is the answer."""
    if len(headings) == 2:
        return None
    row = own_numbers(headings)
    for at in set(range(len(headings))) - set(ends):
        values = {str(value).lower() for value in head(at) if not is_missing(value)}
        if values <= DIRECTIONS:
            row[at] = b"directed" if any(values) else b""
    how = Reading(columns=[end + 1 for end in ends], weights=False)
    sample = read_sample(headings, [row], how)
    lines = written(sample, b"tsv", {"device": "cpu", "threads": 1}).splitlines()
    heading, label = (line.rpartition(b"\t")[2] for line in lines)
    return int(label) - 1 if heading == b"label" and label.isdigit() else None
