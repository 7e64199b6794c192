"""A handle is pickled as its stored file, whose format every later release reads."""

import os
from collections.abc import Callable
from typing import TypeVar

from _kinhop import native

Loaded = TypeVar("Loaded")

# How a sentence about a file in memory begins. The dot tells it from a path that a shell gave.
IN_MEMORY = r"^/proc/self/\./fd/\d+(, line \d+)?"


def file_bytes(write: Callable[[str], object]) -> bytes:
    """What `write` puts at a path."""
    import tempfile  # slow to import, and rarely needed

    with tempfile.TemporaryDirectory(prefix="kinhop-") as folder:
        path = os.path.join(folder, "pickled")
        write(path)
        with open(path, "rb") as file:
            return file.read()


def from_file_bytes(contents: bytes, read: Callable[[str], Loaded]) -> Loaded:
    """What `read` makes of a file in memory, which lasts as long as it is mapped."""
    with open(native.open_memory_file(), "wb") as file:
        file.write(contents)
        file.flush()
        return read(f"/proc/self/./fd/{file.fileno()}")
