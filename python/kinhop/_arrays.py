"""Callers' values as arrays that the library can read. None is copied unless it has to be, and no
value changes without a warning."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from _kinhop import native

from ._errors import TooLargeError, warn
from ._places import HOST, Array, Place, dtype_name, place_of

# What each type is read as. Nothing is lost by these.
INTEGERS = {name: name for name in ("int32", "uint32", "int64", "uint64")} | dict.fromkeys(
    ("int8", "uint8", "int16", "uint16"), "int32"
)
NUMBERS = INTEGERS | {
    "bool": "int32",
    "float16": "float32",
    "bfloat16": "float32",
    "float32": "float32",
    "float64": "float64",
}
COORDINATES = {name: name for name in ("float32", "float16", "int8", "uint8")} | {
    "bool": "uint8",
    "int16": "float32",
    "uint16": "float32",
    "bfloat16": "float32",
}
EXACT_IN_FLOAT64 = 2**53
MAX_ROWS = 2**32 - 2


def check_count(count: int, things: str, most: int) -> None:
    """The library has the same limits, but would see an array only after it had been converted."""
    if count > most:
        raise TooLargeError(f"There are {count} {things}, and the limit is {most}.")


def as_array(value: Any, name: str) -> tuple[Array, Place]:
    """An array of NumPy, PyTorch or CuPy, of any type and layout, and its place."""
    place = place_of(value)
    if place is not HOST:
        return place.plain(value, name), place
    if type(value) is not np.ndarray:
        if hasattr(value, "toarray"):
            raise TypeError(f"The {name} must be dense: call toarray() first.")
        if isinstance(value, np.ndarray) and np.ma.is_masked(value):
            raise ValueError(f"Some of the {name} are masked.")
        value = from_sequence(value) if isinstance(value, list | tuple) else np.asarray(value)
    if value.dtype.kind == "O":
        value = from_sequence(value.tolist())
    return value if value.dtype.isnative else value.astype(value.dtype.newbyteorder("=")), HOST


def from_sequence(values: Any) -> Array:
    """NumPy makes floats of integers on both sides of 2**63, though uint64 may hold them."""
    array = np.asarray(values)
    if array.dtype == np.float64 and array.size and array.max() >= 2**63 and array.min() >= 0:
        exact = np.asarray(values, object)
        if all(isinstance(value, int | np.integer) for value in exact.flat):
            return exact.astype(np.uint64)
    return array


def conform(
    array: Array, place: Place, name: str, types: Mapping[str, str], dimensions: int
) -> Array:
    """Checks the dimensions, and copies the array if its type or its layout has to change."""
    dtype = dtype_name(array.dtype)
    if dtype not in types:
        raise TypeError(f"The {name} cannot be of type {dtype}.")
    if array.ndim != dimensions:
        shape = tuple(array.shape)
        raise ValueError(f"The {name} must be a {dimensions}-D array, not one of shape {shape}.")
    if types[dtype] == dtype and place.has_plain_rows(array):
        return array
    return place.pack(array, types[dtype])


def integers(value: Any, name: str, dimensions: int = 1) -> Array:
    """32 or 64 bits. Floats pass if they are whole, as what `np.loadtxt` reads often is."""
    array, place = as_array(value, name)
    dtype = dtype_name(array.dtype)
    if "float" in dtype:
        array = place.pack(array, "float64")
        if not ((abs(array) < EXACT_IN_FLOAT64) & (array == array.round())).all():
            raise ValueError(f"The {name} must be whole numbers, and below 2**53 if floats.")
        array = place.pack(array, "int64")
    return conform(array, place, name, INTEGERS, dimensions)


def numbers(value: Any, name: str) -> Array:
    """A vector of integers or floats, of 32 or 64 bits."""
    return conform(*as_array(value, name), name, NUMBERS, 1)


def vectors(value: Any, name: str, most_rows: int = MAX_ROWS) -> Array:
    """A row a vector. Wide types become float32, with a warning if that rounds a value."""
    return as_rows(*as_array(value, name), name, most_rows)


def as_rows(array: Array, place: Place, name: str, most_rows: int = MAX_ROWS) -> Array:
    if array.ndim == 2:
        rows, dimensions = array.shape
        check_count(rows, name, most_rows)
        check_count(dimensions, f"dimensions in the {name}", native.MAX_DIMENSIONS)
    dtype = dtype_name(array.dtype)
    if dtype in NUMBERS and dtype not in COORDINATES:
        array = narrow(array, place, name)
    return conform(array, place, name, COORDINATES, 2)


def narrow(array: Array, place: Place, name: str) -> Array:
    dtype = dtype_name(array.dtype)
    with np.errstate(all="ignore"):  # the library names a row that is not finite
        rounded = place.pack(array, "float32")
        differs = (place.pack(rounded, dtype) != array) & (array == array)
        if "int" in dtype:  # the largest round up out of range, from where a GPU brings them back
            differs |= rounded >= float(np.iinfo(dtype).max)
    if differs.any():
        warn(
            f"The {name} are rounded from {dtype} to float32, which keeps 7 digits. "
            "Give them as float32 to accept that."
        )
    return rounded
