"""The benchmarks' input files, each made once and kept in a folder.

Large arrays are handled only by child processes, whose reported peak memory would otherwise start
from this one's.
"""

from __future__ import annotations

import gzip
import json
import os
import struct
import sys
import time
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from processes import Command, Top, UnavailableError, run_once

HERE = Path(__file__).resolve().parent
CSR_HEADER = struct.Struct("<8x3q8q")
GAP_HEADER = struct.Struct("<?qq")
GAP_CHUNK_ARCS = 1 << 16
GZIP_MEMBER_BYTES = 1 << 24


class Header(NamedTuple):
    vertices: int
    arcs: int
    symmetric: bool
    sources: list[int]


def read_header(csr: Path) -> Header:
    with csr.open("rb") as file:
        vertices, arcs, symmetric, *sources = CSR_HEADER.unpack(file.read(CSR_HEADER.size))
    return Header(vertices, arcs, bool(symmetric), [source for source in sources if source >= 0])


def lines_name(count: int) -> str:
    return f"lines{count}" if count % 10**6 else f"lines{count // 10**6}m"


@dataclass
class Workloads:
    folder: Path
    programs: Path

    def program(self, name: str) -> Path:
        path = self.programs / name
        if not path.exists():
            raise UnavailableError(f"{path} has not been built.")
        return path

    def cached(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            start = time.perf_counter()
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = self.folder / f"{name}.partial"
            write(partial)
            partial.replace(path)
            print(f"made {name} in {time.perf_counter() - start:.1f} s", flush=True)
        return path

    def csr(self, graph: str) -> Path:
        generate = [sys.executable, str(HERE / "graphs.py"), graph]
        return self.cached(f"{graph}.csr", lambda out: run_once([*generate, out]))

    def text(self, graph: str, form: str = "pairs") -> Path:
        """Named .el, since GAP goes by the ending."""
        writer, csr = self.program("bench_text"), self.csr(graph)
        return self.cached(f"{graph}-{form}.el", lambda out: run_once([writer, csr, form, out]))

    def gzipped(self, graph: str) -> Path:
        text = self.text(graph)
        return self.cached(
            f"{text.name}.gz", lambda out: run_once([sys.executable, __file__, text, out])
        )

    def gap_graph(self, graph: str, weighted: bool = False) -> Path:
        csr, ending = self.csr(graph), "wsg" if weighted else "sg"
        return self.cached(f"{graph}.{ending}", lambda out: write_gap_graph(csr, out, weighted))

    def vectors(self, name: str, rows: int, queries: int) -> Path:
        """A folder of rows, queries and their true neighbours."""
        generate = [sys.executable, str(HERE / "vectors.py"), name]
        sizes = ["--size", str(rows), "--queries", str(queries)]
        return self.cached(
            f"{name}-{rows}-{queries}", lambda out: run_once([*generate, out, *sizes])
        )

    def lines(self, count: int) -> Path:
        generate = [sys.executable, str(HERE / "lines.py"), "--lines", str(count)]
        return self.cached(f"{lines_name(count)}.txt", lambda out: run_once([*generate, out]))

    def top(self, graph: str) -> Top:
        """The highest ranks, from a result whose residual has been checked."""
        command: Command = [self.program("bench_pagerank"), self.csr(graph), "cpu", "top"]
        path = self.cached(
            f"{graph}-top.json", lambda out: out.write_text(run_once(command).output)
        )
        return [(vertex, rank) for vertex, rank in json.loads(path.read_text())["top"]]


def write_gap_graph(csr: Path, out: Path, weighted: bool) -> None:
    """GAP's serialised form of an undirected graph has another header before the same arrays, but
    with each weight next to its target."""
    vertices, arcs, symmetric, _ = read_header(csr)
    if not symmetric:
        raise UnavailableError("GAP is run on symmetric graphs only.")
    with csr.open("rb") as source, out.open("wb") as sink:

        def read(place: int, count: int) -> array[int]:
            return array("i", os.pread(source.fileno(), 4 * count, place))

        sink.write(GAP_HEADER.pack(False, arcs, vertices))
        sink.flush()
        targets = CSR_HEADER.size + 8 * (vertices + 1)
        weights = targets + 4 * arcs
        place, end = CSR_HEADER.size, targets if weighted else weights
        while sent := os.sendfile(sink.fileno(), source.fileno(), place, end - place):
            place += sent
        if not weighted:
            return
        for first in range(0, arcs, GAP_CHUNK_ARCS):
            count = min(GAP_CHUNK_ARCS, arcs - first)
            pairs = array("i", bytes(8 * count))
            pairs[0::2] = read(targets + 4 * first, count)
            pairs[1::2] = read(weights + 4 * first, count)
            sink.write(pairs)


def write_gzip(text: Path, out: Path) -> None:
    """Compresses at level 1, a member a thread."""
    with text.open("rb") as source, out.open("wb") as sink, ThreadPoolExecutor() as pool:

        def member(start: int) -> bytes:
            return gzip.compress(os.pread(source.fileno(), GZIP_MEMBER_BYTES, start), 1, mtime=0)

        sink.writelines(pool.map(member, range(0, text.stat().st_size, GZIP_MEMBER_BYTES)))


if __name__ == "__main__":
    write_gzip(Path(sys.argv[1]), Path(sys.argv[2]))
