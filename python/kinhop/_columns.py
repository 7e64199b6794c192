"""Columns of lists, NumPy, pandas or Arrow, as arrays of numbers or as numbered texts."""

import operator
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from _kinhop import native

from ._arrays import EXACT_IN_FLOAT64, as_array, integers, numbers
from ._calls import Run, start
from ._errors import warn
from ._keys import strings
from ._places import HOST, Array, dtype_name, place_of, to_host

# From here on a float may stand for more than one whole number.
EXACT_IN_FLOATS = {"float32": 2**24, "float16": 2**11, "bfloat16": 2**8}


class Coded(NamedTuple):
    """Row i holds texts[codes[i]], empty if it is missing. Texts may repeat or be unused."""

    codes: NDArray[Any]
    texts: list[bytes]

    def spread(self, values: Any) -> NDArray[Any]:
        """A value a row, from a value a text."""
        return np.take(values, self.codes)

    def used(self) -> list[bool]:
        """For each text, whether a row holds it."""
        return list(map(bool, np.bincount(self.codes, minlength=len(self.texts)).tolist()))


Column = Coded | Array


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def refuse_zero_byte(value: object) -> NoReturn:
    raise ValueError(f"A name or a label cannot hold a zero byte, as {value!r} does.")


def spell(value: object) -> bytes:
    """A name or a label as a file would hold it. What is missing is empty."""
    if isinstance(value, str):
        text = value.encode(errors="surrogateescape")
    elif isinstance(value, bytes):
        text = bytes(value)
    elif is_missing(value):
        text = b""
    elif isinstance(value, float | np.floating) and value.is_integer():
        text = str(int(value) if abs(float(value)) < EXACT_IN_FLOAT64 else value).encode()
    else:
        text = str(value).encode()
    if b"\0" in text:
        refuse_zero_byte(value)
    return text


def spell_vertex(vertex: Any) -> bytes:
    if isinstance(vertex, str | bytes):
        return spell(vertex)
    try:
        return b"%d" % operator.index(vertex)
    except TypeError:
        raise TypeError(f"A vertex is an integer or a string, not {vertex!r}.") from None


def number_strings(values: Any, run: Run) -> Coded:
    """From a list of str or bytes, or an Arrow array of them without nulls."""
    data, offsets = strings(values)
    codes = np.empty(len(offsets) - 1, np.int64)
    rows = np.empty(native.number_keys(start(HOST, run), data, offsets, codes), np.int64)
    rows[codes] = np.arange(len(codes))
    memory = memoryview(data)
    bounds = zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True)
    texts = [bytes(memory[begin:end]) for begin, end in bounds]
    if b"\0" in b"".join(texts):
        refuse_zero_byte(next(text for text in texts if b"\0" in text))
    return Coded(codes, texts)


def with_missing(codes: NDArray[Any], values: list[Any]) -> Coded:
    """From codes in which -1 is a missing value."""
    return Coded(codes + 1, [b"", *map(spell, values)])


def from_objects(values: list[Any] | tuple[Any, ...], name: str, run: Run) -> Column:
    kinds = set(map(type, values))
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        array, _ = as_array(values or np.empty(0, np.int64), name)
        # NumPy makes floats or objects of integers that no one type holds.
        has_floats = any(issubclass(kind, float | np.floating) for kind in kinds)
        if array.dtype.kind not in ("O" if has_floats else "Of"):
            return array
    if all(issubclass(kind, str | bytes) for kind in kinds):
        return number_strings(values, run)
    try:
        code_of = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise TypeError(f"The {name} must be numbers or strings: {error}.") from None
    codes = np.fromiter(map(code_of.__getitem__, values), np.int64, len(values))
    return Coded(codes, list(map(spell, code_of)))


def from_pandas(column: Any, name: str, run: Run) -> Column:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return as_column(column.to_numpy(), name, run)
    if dtype.kind in "iufb" and hasattr(dtype, "numpy_dtype") and not column.isna().any():
        return column.to_numpy(dtype.numpy_dtype)
    if getattr(dtype, "storage", None) == "pyarrow":
        return from_arrow(sys.modules["pyarrow"].array(column), name, run)
    codes, values = column.factorize()
    return with_missing(codes, values.tolist())


def from_arrow(column: Any, name: str, run: Run) -> Column:
    arrow = sys.modules["pyarrow"]
    column = arrow.chunked_array([column]) if isinstance(column, arrow.Array) else column
    kind = column.type
    if arrow.types.is_nested(kind):
        raise TypeError(f"The {name} must be numbers or strings, not {kind}.")
    is_number = arrow.types.is_integer(kind) or arrow.types.is_floating(kind)
    if (is_number or arrow.types.is_boolean(kind)) and column.null_count == 0:
        return column.to_numpy()
    if len(column) == 0:  # Arrow cannot encode every type without rows
        return with_missing(np.empty(0, np.int64), [])
    if str(kind) in ("string", "large_string", "binary", "large_binary"):
        return number_strings(column.fill_null("") if column.null_count else column, run)
    coded = column.dictionary_encode().combine_chunks()
    codes = coded.indices.cast("int64").fill_null(-1).to_numpy()
    return with_missing(codes, coded.dictionary.to_pylist())


def as_column(value: Any, name: str, run: Run) -> Column:
    """Numbers stay where they are; anything else is numbered on the host."""
    if isinstance(value, Coded):
        return value
    if isinstance(value, list | tuple):
        return from_objects(value, name, run)
    if type(value) is not np.ndarray and place_of(value) is HOST:
        if hasattr(value, "factorize"):
            return from_pandas(value, name, run)
        arrow = sys.modules.get("pyarrow")
        if arrow and isinstance(value, arrow.Array | arrow.ChunkedArray):
            return from_arrow(value, name, run)
        if isinstance(value, np.ndarray) and np.ma.is_masked(value):
            return from_objects(value.tolist(), name, run)
        value = np.asarray(value)
    if value.ndim != 1:
        raise ValueError(f"The {name} must be a 1-D array, not one of shape {tuple(value.shape)}.")
    if type(value) is np.ndarray and value.dtype.kind in "mM":
        value = np.where(np.isnat(value), "", value.astype(str))
    if type(value) is np.ndarray and value.dtype.kind in "OSUT":
        return from_objects(value.tolist(), name, run)
    return as_array(value, name)[0]


def vertex_column(vertices: Any, run: Run) -> Column:
    """Vertices may also come as a set, a dict's keys, a NetworkX view or an iterator."""
    is_indexed = hasattr(vertices, "__getitem__") and not isinstance(vertices, Mapping)
    return as_column(vertices if is_indexed else list(vertices), "vertices", run)


def row_count(column: Column) -> int:
    return len(column.codes if isinstance(column, Coded) else column)


def refuse_missing(missing: Array, name: str) -> None:
    if missing.any():
        raise ValueError(f"Row {to_host(missing).argmax()} (from 0) of the {name} is missing.")


def whole_numbers(array: Array, name: str) -> Array:
    """Ids or names. Floats pass if they are whole, and too small to have been rounded."""
    dtype = dtype_name(array.dtype)
    if "float" in dtype:
        refuse_missing(array != array, name)
        if dtype in EXACT_IN_FLOATS and (abs(array) >= EXACT_IN_FLOATS[dtype]).any():
            raise ValueError(
                f"The {name} reach {EXACT_IN_FLOATS[dtype]}, from where {dtype} rounds whole "
                "numbers. Give integers, and the weights apart."
            )
    return integers(array, name)


def as_names(column: Column, name: str) -> Column:
    """Integers or texts, on the host, with none missing."""
    if isinstance(column, Coded):
        refuse_missing(column.spread([not text for text in column.texts]), name)
        return column
    array = to_host(whole_numbers(column, name))
    return np.ascontiguousarray(array, np.uint64 if array.dtype == np.uint64 else np.int64)


def listed(column: Column) -> list[bytes] | NDArray[Any]:
    """A column of names in a form that native functions take."""
    if isinstance(column, Coded):
        return list(map(column.texts.__getitem__, column.codes.tolist()))
    return np.asarray(column)


def number_in(text: bytes) -> int | float:
    if b"_" in text:  # only Python reads 1_0 as ten
        return np.nan
    try:
        return int(text) if abs(int(text)) < 2**63 else float(text)
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return np.nan


def as_weights(column: Column, name: str, warns: bool = True) -> Array:
    """What is no number becomes NaN, which only a job that uses weights refuses."""
    if not isinstance(column, Coded):
        return numbers(column, name)
    pairs = zip(column.texts, column.used(), strict=True)
    weights = column.spread([number_in(text) if used else 0 for text, used in pairs])
    if warns and (unusable := np.isnan(weights)).any():
        warn(
            f"Row {unusable.argmax()} (from 0) of the {name} is not a number, so jobs that use "
            "weights will fail. weights=False leaves them out."
        )
    return weights
