"""The benchmarks of components and forests. bench_components checks its own answers; here their
totals, and the peers', are also compared with the stored ones."""

from __future__ import annotations

import json
import os
import re
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial

from path_suite import HUGE_PAGES, KNOWN, gap_trial_ms
from plan import Measurement, Rows, Setup, require_packages
from processes import BenchmarkError, Command, Finished, json_lines, run_once
from results import Figures
from workloads import HERE

TOTALS = {
    "wcc": ("components", "largest"),
    "scc": ("components", "largest"),
    "mst": ("edges", "total_weight"),
}
GAP_TRIALS = 7

Call = tuple[str, str]  # a graph and a job


def check_totals(task: str, figures: Figures, expected: Figures) -> None:
    for name in TOTALS[task.partition(":")[0]]:
        if figures[name] != expected[name]:
            raise BenchmarkError(f"{task} gave {name} = {figures[name]}, not {expected[name]}.")


def stored_totals(graph: str, task: str) -> Figures:
    return dict(KNOWN.get(graph, {}).get(task.partition(":")[0], {}))


def own_command(setup: Setup, graph: str, device: str, tasks: list[str]) -> Command:
    return [setup.files.program("bench_components"), setup.files.csr(graph), device, *tasks]


def time_calls(setup: Setup, graph: str, device: str, tasks: list[str]) -> Rows:
    setup.require(device)
    for task, figures in json_lines(own_command(setup, graph, device, tasks)):
        if expected := stored_totals(graph, task):
            check_totals(task, figures, expected)
        yield f"kinhop {task}", figures


# ---- Peers ----


def check_peer(setup: Setup, graph: str, job: str, figures: Figures) -> None:
    """Where no totals are stored, bench_components gives those of its serial code."""
    expected = stored_totals(graph, job)
    expected = expected or dict(json_lines(own_command(setup, graph, "cpu", [job])))[job]
    check_totals(job, figures, expected)


def read_gap(output: str) -> Figures:
    trials = gap_trial_ms(output)
    totals = re.search(r"biggest clusters\n\d+:(\d+)\n.*There are (\d+) comp", output, re.DOTALL)
    if not (trials and totals):
        raise BenchmarkError(f"GAP's cc did not run. It printed:\n{output}")
    middle = round(statistics.median(trials), 3)
    return {"ms": middle, "components": int(totals[2]), "largest": int(totals[1])}


def time_gap(setup: Setup, graph: str) -> Rows:
    program, file = setup.gap_program("cc"), setup.files.gap_graph(graph)
    command: Command = [*HUGE_PAGES, program, "-f", file, "-a", "-n", str(GAP_TRIALS)]
    figures = read_gap(run_once(command).output)
    check_peer(setup, graph, "wcc", figures)
    yield "gap wcc", figures


def run_scipy(setup: Setup, calls: list[Call]) -> dict[Call, Future[Finished]]:
    """Side by side, with a core each, as a call has one thread and can take half a minute."""
    require_packages("scipy")
    script = [sys.executable, str(HERE / "component_peers.py")]
    files = {graph: setup.files.csr(graph) for graph, _ in calls}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return {
            (graph, job): pool.submit(run_once, [*script, job, files[graph]])
            for graph, job in calls
        }


def time_scipy(setup: Setup, runs: Callable[[], dict[Call, Future[Finished]]], call: Call) -> Rows:
    graph, job = call
    figures = json.loads(runs()[call].result().output)
    check_peer(setup, graph, job, figures)
    yield f"scipy {job}", figures


# ---- Benchmarks ----


def components(device: str, setup: Setup) -> Iterator[Measurement]:
    graphs = [graph for graph in setup.graphs if graph != setup.large_graph]
    strong = ["scc", "scc:fb"] if device == "gpu" else ["scc"]
    for graph in graphs:
        for form, tasks in (graph, ["wcc", "mst"]), (f"{graph}d", strong):
            yield Measurement(form, "kinhop", partial(time_calls, setup, form, device, tasks))
    if device == "gpu":
        return
    for graph in graphs:
        yield Measurement(graph, "gap", partial(time_gap, setup, graph))
    calls = [call for graph in graphs for call in ((graph, "mst"), (f"{graph}d", "scc"))]
    runs = cache(partial(run_scipy, setup, calls))
    for call in calls:
        yield Measurement(call[0], "scipy", partial(time_scipy, setup, runs, call))
