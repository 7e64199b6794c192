"""Keys and values as a table holds them. The library sees only bits, so types are settled here."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from _kinhop import native

from ._arguments import as_sequence, real, type_name, whole
from ._arrays import as_array, check_count, integers, numbers
from ._places import HOST, Array, Place, dtype_name, place_of

RANGES = {
    "int32": (-(2**31), 2**31 - 1),
    "uint32": (0, 2**32 - 1),
    "int64": (-(2**63), 2**63 - 1),
    "uint64": (0, 2**64 - 1),
}
# The library's kind of key, for each type.
KEY_KINDS = {name: f"{name[-2:]}-bit" for name in RANGES} | {"str": "bytes", "bytes": "bytes"}

Scalar = int | float | str | bytes
# Integers and None, or strings end to end and their offsets; then their count and their place.
Keys = tuple[Array, Array | None, int, Place]


def table_types(keys: Any, values: Any) -> tuple[str, str]:
    key_type = type_name(keys, "keys", KEY_KINDS)
    bits = 32 if key_type.endswith("32") else 64
    allowed = [f"{kind}{bits}" for kind in ("int", "uint", "float")]
    if values is None:
        return key_type, allowed[0]
    return key_type, type_name(values, f"With {key_type} keys, values", allowed)


def is_single(value: object) -> bool:
    """Whether it is one key or value, and not a batch."""
    return isinstance(value, Scalar) or getattr(value, "ndim", None) == 0


def batch_of(single: Any) -> list[Any]:
    return [single if isinstance(single, Scalar) else single.item()]


def as_arrow(value: Any, name: str) -> Any:
    """The Arrow array that it is, or that pandas keeps it in; else None."""
    arrow = sys.modules.get("pyarrow")
    if arrow is None or type(value) is np.ndarray:
        return None
    if getattr(getattr(value, "dtype", None), "storage", None) == "pyarrow":
        value = arrow.array(value)
    if not isinstance(value, arrow.Array | arrow.ChunkedArray):
        return None
    if arrow.types.is_dictionary(value.type):
        value = value.cast(value.type.value_type)
    if value.null_count:
        raise ValueError(f"Of the {name}, {value.null_count} are null: drop or fill them first.")
    return value


def check_range(array: Array, place: Place, dtype: str, name: str) -> None:
    """Works in int64, since PyTorch cannot compare wide unsigned integers."""
    given = dtype_name(array.dtype)
    signed = array if given.startswith("int") else place.pack(array, "int64")
    least, most = RANGES[dtype]
    # Those of uint64 that have become negative fit no other type.
    floor = 0 if given == "uint64" else least
    for extreme in (int(signed.min()), int(signed.max())):
        if not floor <= extreme <= most:
            culprit = extreme % 2**64 if given == "uint64" else extreme
            raise ValueError(f"The table's {name} are {dtype}, which cannot hold {culprit}.")


def column(value: Any, dtype: str, name: str) -> Array:
    """A vector of that type. Integers keep their values or are refused; floats are rounded."""
    as_arrow(value, name)  # NumPy would make NaN of a null
    value = as_sequence(value)
    array = integers(value, name) if dtype in RANGES else numbers(value, name)
    given = dtype_name(array.dtype)
    if given == dtype:
        return array
    place = place_of(array)
    if dtype in RANGES and len(array) and not np.can_cast(given, dtype):
        check_range(array, place, dtype, name)
    return place.pack(array, dtype)


def bits_of(value: Any, dtype: str, name: str) -> int:
    if dtype in RANGES:
        least, most = RANGES[dtype]
        return whole(value, name, most, least) % 2**64
    return int.from_bytes(np.array(real(value, name), dtype).tobytes(), sys.byteorder)


def arrow_strings(array: Any) -> tuple[Array, Array]:
    """Views of its buffers. Only several chunks, or a layout without offsets, are copied."""
    arrow = sys.modules["pyarrow"]
    if not any(kind in str(array.type) for kind in ("string", "binary")) or array.type.num_fields:
        raise TypeError(f"The keys must be strings, not {array.type}.")
    is_chunked = isinstance(array, arrow.ChunkedArray)
    if is_chunked and array.num_chunks == 1:
        return arrow_strings(array.chunk(0))
    is_narrow = not is_chunked and array.type in (arrow.string(), arrow.binary())
    if not is_narrow:
        array = array.cast(arrow.large_binary())
    if is_chunked:
        array = array.combine_chunks()
    _, offsets, data = array.buffers()
    dtype = np.dtype("int32" if is_narrow else "int64")
    starts = np.frombuffer(offsets, dtype, len(array) + 1, array.offset * dtype.itemsize)
    return np.frombuffer(data or b"", np.uint8), np.require(starts, requirements="A")


def strings(value: Any) -> tuple[Array, Array]:
    """Their bytes end to end, and their offsets."""
    if (array := as_arrow(value, "keys")) is not None:
        if len(array):
            return arrow_strings(array)
        value = []
    if getattr(value, "ndim", 1) != 1:
        raise ValueError(f"The keys must be a 1-D array, not one of shape {tuple(value.shape)}.")
    if not hasattr(value, "__iter__"):
        raise TypeError(f"The keys must be strings, not {value!r}.")
    data, offsets = native.join_strings(value.tolist() if hasattr(value, "tolist") else list(value))
    return data, offsets


def as_keys(value: Any, key_type: str) -> Keys:
    """One key is a batch of one."""
    if is_single(value):
        value = batch_of(value)
    elif not hasattr(value, "shape") and isinstance(value, Mapping):
        raise TypeError("The keys cannot be a mapping: give its keys() and its values() apart.")
    if getattr(value, "ndim", 0) == 1:
        check_count(value.shape[0], "keys in the batch", native.MAX_TABLE_KEYS)
    if key_type in RANGES:
        value = as_sequence(value)
        try:
            array = column(value, key_type, "keys")
        except TypeError as error:
            if getattr(as_array(value, "keys")[0].dtype, "kind", None) not in ("S", "U", "T"):
                raise
            cure = f"This table's are {key_type}; one for strings is Table(keys=str)."
            raise TypeError(f"{error} {cure}") from None
        return array, None, array.shape[0], place_of(array)
    data, offsets = strings(value)
    return data, offsets, len(offsets) - 1, HOST


def as_values(value: Any, count: int, dtype: str, name: str) -> Array:
    """One value stands for all."""
    if is_single(value):
        return np.repeat(column(batch_of(value), dtype, name), count)
    if isinstance(value, set | frozenset):
        raise TypeError(f"The {name} cannot be a set, which has no order.")
    return column(value, dtype, name)
