"""Checks of plain arguments, so that a wrong one is named in its error."""

import functools
import operator
import os
from collections.abc import Collection, Iterator, Set, ValuesView
from typing import Any, SupportsIndex

import numpy as np

from ._places import dtype_name

MAX_UINT32 = 2**32 - 1
MAX_UINT64 = 2**64 - 1

SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "space": " "}

FilePath = str | bytes | os.PathLike[Any]
Flag = bool | np.bool_


def whole(value: SupportsIndex, name: str, most: int = MAX_UINT32 - 1, least: int = 0) -> int:
    """An integer in a range. By default that ends before the value that means "none" in C."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}.") from None
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}.")
    return number


def real(value: Any, name: str) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    return float(value)


def text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}.")
    return value


def plain(value: Any) -> Any:
    """Python's own value for a scalar of NumPy, where the type says what an argument means."""
    return value.item() if isinstance(value, np.generic) else value


def choice(value: object, name: str) -> bool | None:
    """Numbers do not pass: pandas' header=0 means the opposite of False."""
    if not isinstance(value, Flag | None):
        raise TypeError(f"{name} must be True, False or None, not {value!r}.")
    return None if value is None else bool(value)


@functools.cache
def spell_type(given: object) -> str:
    """The same for a name, a Python type, and a type of NumPy or PyTorch."""
    if isinstance(given, type | str | np.dtype) and np.dtype(given).isnative:
        return str(np.dtype(given).name)
    return dtype_name(given)


def type_name(given: object, name: str, allowed: Collection[str]) -> str:
    try:
        found = spell_type(given)
    except (TypeError, ValueError, SyntaxError):
        found = "no type at all"
    if found not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(allowed)}; not {given!r}.")
    return found


def separator_byte(separator: object) -> bytes:
    """The character or its name, as the command takes. None gives no byte."""
    if separator is None:
        return b""
    if isinstance(separator, str):
        separator = SEPARATORS.get(separator.lower(), separator)
    encoded = os.fsencode(separator) if isinstance(separator, str | bytes) else b""
    if len(encoded) != 1 or encoded == b"\0":
        raise ValueError(
            f"separator must be one byte other than NUL, or one of {', '.join(SEPARATORS)}; "
            f"not {separator!r}."
        )
    return encoded


def as_sequence(values: Any) -> Any:
    """A list in place of a collection that NumPy would take for one object."""
    if hasattr(values, "shape") or not isinstance(values, Set | ValuesView | Iterator):
        return values
    return list(values)


def is_path(value: object) -> bool:
    return isinstance(value, (str, bytes)) or hasattr(value, "__fspath__")


def path_bytes(path: FilePath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"A path cannot hold a zero byte, as {path!r} does.")
    return encoded


def output_path(output: Any) -> bytes:
    """An `output` that is not a function."""
    if not is_path(output):
        raise TypeError(f"output must be a path or a function, not {output!r}.")
    return path_bytes(output)
