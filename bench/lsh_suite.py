"""The benchmarks of LSH: beside the other methods, and its projections beside their theory."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from functools import partial

from plan import Measurement, Rows, Setup
from processes import BenchmarkError, UnavailableError, json_lines
from vector_suite import METRICS, folder_of, prepare
from workloads import HERE

SMALLER = 10  # the lesser size is this many times fewer rows
REAL_SETS = ("sift5k", "glove50", "sentences1024")


def inputs(setup: Setup) -> list[tuple[str, int]]:
    """Workloads and their rows, the full size first."""
    rows = setup.searches.rows
    wanted = [("l2-128", rows), ("l2-128", rows // SMALLER), ("cos-768", rows // SMALLER)]
    return [(name, size) for name, size in wanted if name in setup.searches.workloads]


def time_tasks(setup: Setup, device: str, workload: str, rows: int, tasks: list[str]) -> Rows:
    setup.require(device)
    program = setup.files.program("bench_lsh")
    prepare(setup, inputs(setup))
    folder = folder_of(setup, workload, rows)
    for task, figures in json_lines([program, device, folder, METRICS[workload], *tasks]):
        if task == "knn:exact" and figures["recall"] != 1:
            raise BenchmarkError(f"Exact search has the recall {figures['recall']}.")
        yield f"kinhop {task}", figures


def tasks_for(device: str, is_small: bool) -> list[str]:
    """The CPU has time for every row only in the smallest input."""
    indexes = ["index:lsh", "index:graph"]
    if device == "gpu":
        return ["knn:lsh", "knn:graph", "knn:exact", *indexes]
    return ["serial", "knn:lsh", "knn:graph", *indexes] if is_small else ["serial", *indexes]


def lsh(device: str, setup: Setup) -> Iterator[Measurement]:
    for workload, rows in inputs(setup):
        tasks = tasks_for(device, workload == "l2-128" and rows < setup.searches.rows)
        measure = partial(time_tasks, setup, device, workload, rows, tasks)
        yield Measurement(f"{workload} {rows}", "kinhop", measure)


def project(setup: Setup, name: str) -> Rows:
    folder = setup.data / "vectors"
    if not folder.exists():
        raise UnavailableError(f"{folder} is not there; name its data folder with --data.")
    entry = json.loads((folder / "expected.json").read_text())[name]
    job = [setup.files.program("bench_project"), folder / entry["base"], entry["metric"]]
    return json_lines([sys.executable, HERE / "projections.py", *job])


def projections(setup: Setup) -> Iterator[Measurement]:
    for name in REAL_SETS:
        yield Measurement(name, "kinhop", partial(project, setup, name))
