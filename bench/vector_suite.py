"""The benchmarks of nearest-neighbour search: exact, and through a graph index."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from plan import Measurement, Rows, Setup, require_packages
from processes import Command, UnavailableError, json_lines
from workloads import HERE

METRICS = {"l2-128": "l2", "sift": "l2", "cos-768": "cosine"}  # by workload
DIMENSIONS = {"l2-128": 128, "sift": 128, "cos-768": 768}
EXACT_WORKLOADS = ("l2-128", "cos-768")  # sift's squared lengths overflow PyTorch's float16
LARGE_WORKLOAD = "l2-128"

# bench_index's tasks, by device and method. Those that build again come last.
INDEX_TASKS = {
    ("gpu", "graph"): "build recall sweep one capped memory",
    ("gpu", "nsw"): "build sweep",
    ("cpu", "graph"): "build recall sweep one",
}


def folder_of(setup: Setup, workload: str, rows: int) -> Path:
    if workload == "sift":
        require_packages("cv2", "skimage", "sklearn")
    return setup.files.vectors(workload, rows, setup.searches.queries)


def prepare(setup: Setup, wanted: list[tuple[str, int]]) -> None:
    """Generates workloads side by side. A failure recurs in the measurement that needs one."""
    with ThreadPoolExecutor() as pool:
        for workload, rows in wanted:
            pool.submit(folder_of, setup, workload, rows)


def time_searches(setup: Setup, program: str, workload: str, device: str, queries: int) -> Rows:
    setup.require(device)
    if program == "kinhop":
        command: Command = [setup.files.program("bench_knn"), device]
    else:
        require_packages(program)
        command = [sys.executable, HERE / "knn_peers.py", program]
    searches = setup.searches
    folder = folder_of(setup, workload, searches.rows)
    job: Command = [folder, METRICS[workload], str(queries), *(f"k{k}" for k in searches.ks)]
    for task, figures in json_lines([*command, *job]):
        yield f"{program} {task}", figures


def knn_exact(setup: Setup) -> Iterator[Measurement]:
    searches = setup.searches
    ways = {
        "gpu": ("torch", searches.queries),
        "cpu": ("numpy", min(searches.queries, searches.cpu_queries)),
    }
    for workload in (name for name in searches.workloads if name in EXACT_WORKLOADS):
        for device in searches.devices:
            peer, queries = ways[device]
            for program in ("kinhop", peer):
                measure = partial(time_searches, setup, program, workload, device, queries)
                yield Measurement(f"{workload} {device}", program, measure)


@dataclass
class IndexJob:
    """Building an index of one workload, and searching it for each k."""

    setup: Setup
    workload: str
    rows: int
    ks: list[str]

    def folder(self) -> Path:
        return folder_of(self.setup, self.workload, self.rows)

    def run(self, name: str, command: Command) -> Rows:
        seconds = self.setup.indexes.time_limit
        limit = ["timeout", "--foreground", str(seconds)] if seconds else []
        for task, figures in json_lines([*limit, *command]):
            yield f"{name} {task}", figures

    def by_kinhop(self, device: str, method: str, tasks: str) -> Rows:
        self.setup.require(device)
        program = self.setup.files.program("bench_index")
        job: Command = [program, device, self.folder(), METRICS[self.workload]]
        flags = ["--method", method, "--k", ",".join(self.ks)]
        return self.run(f"kinhop {method}", [*job, *flags, *tasks.split()])

    def by_hnswlib(self) -> Rows:
        require_packages("hnswlib")
        script: Command = [sys.executable, HERE / "hnswlib_peer.py"]
        return self.run("hnswlib", [*script, self.folder(), METRICS[self.workload], *self.ks])

    def by_ganns(self, graph: str) -> Rows:
        self.setup.require("gpu")
        name, folder = f"ganns-{DIMENSIONS[self.workload]}", self.setup.indexes.ganns
        if folder is None or not (folder / name).exists():
            raise UnavailableError(f"Name the folder of `{name}` with --ganns or KINHOP_GANNS.")
        settings = graph.split(",")
        return self.run(f"ganns {graph}", [folder / name, self.folder(), *settings, *self.ks])

    def measurements(self, device: str) -> Iterator[Measurement]:
        indexes = self.setup.indexes
        for method in indexes.methods:
            if tasks := INDEX_TASKS.get((device, method)):
                measure = partial(self.by_kinhop, device, method, tasks)
                yield Measurement(self.workload, "kinhop", measure)
        if device == "cpu":
            yield Measurement(self.workload, "hnswlib", self.by_hnswlib)
        else:
            for graph in indexes.ganns_graphs:
                yield Measurement(self.workload, "ganns", partial(self.by_ganns, graph))


def index(device: str, setup: Setup) -> Iterator[Measurement]:
    searches = setup.searches
    if device == "cpu" or setup.has_gpu:
        prepare(setup, [(workload, searches.rows) for workload in searches.workloads])
    for workload in searches.workloads:
        job = IndexJob(setup, workload, searches.rows, [str(k) for k in searches.ks])
        yield from job.measurements(device)


def index_large(setup: Setup) -> Iterator[Measurement]:
    job = IndexJob(setup, LARGE_WORKLOAD, setup.indexes.large_rows, ["10"])
    measure = partial(job.by_kinhop, "gpu", "graph", "build recall sweep memory")
    yield Measurement(LARGE_WORKLOAD, "kinhop", measure)
