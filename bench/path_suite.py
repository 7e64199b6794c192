"""The benchmarks of shortest paths. bench_paths proves its own distances; here their totals are
also compared with the stored ones."""

from __future__ import annotations

import json
import re
import statistics
from collections.abc import Callable, Iterator
from functools import partial

from plan import Measurement, Rows, Setup
from processes import BenchmarkError, Command, json_lines, run_once
from results import Figures
from workloads import HERE, read_header

KNOWN = json.loads((HERE / "graphs-expected.json").read_text())["workloads"]
TOTALS = ("reached", "distance_sum", "max_distance")
STORED_TOTALS = {
    "bfs": ("reached", "depth_sum", "max_depth"),
    "sssp": TOTALS,
    "apsp": ("reachable_pairs", "distance_sum", "max_distance"),
}
APSP_TASKS = ["apsp", "apsp:floyd", "apsp-hops"]

GAP_TRIALS, GAP_SWEEP_TRIALS = 3, 2
ROAD_DELTA, OTHER_DELTA = 1024, 2  # where a sweep starts
MAX_DELTA = 1 << 20
HUGE_PAGES = ["env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"]


def known_totals(graph: str, job: str) -> list[int] | None:
    """From the first source, or over all pairs."""
    stored = KNOWN.get(graph, {}).get(job)
    return [stored[name] for name in STORED_TOTALS[job]] if stored else None


# ---- kinhop ----


def check_totals(graph: str, task: str, figures: Figures) -> None:
    expected = known_totals(graph, task.partition(":")[0])
    found = [figures[name] for name in TOTALS]
    if expected and found != expected:
        raise BenchmarkError(
            f"The count, sum and maximum of the distances by {task} are {found}, not {expected}."
        )


def time_calls(setup: Setup, graph: str, device: str, tasks: list[str]) -> Rows:
    setup.require(device)
    command: Command = [setup.files.program("bench_paths"), setup.files.csr(graph), device, *tasks]
    for task, figures in json_lines(command):
        check_totals(graph, task, figures)
        yield f"kinhop {task}", figures


def time_rungs(setup: Setup, graph: str) -> Rows:
    setup.require("gpu")
    program, csr = setup.files.program("bench_blocks_ablation"), setup.files.csr(graph)
    rungs = json.loads(run_once([program, csr]).output)["rungs"]
    yield "kinhop rungs", {"arcs": read_header(csr).arcs, "rungs": rungs}


# ---- GAP ----


def gap_trial_ms(output: str) -> list[float]:
    return [1000 * float(seconds) for seconds in re.findall(r"Trial Time:\s*(\S+)", output)]


def read_gap_trials(output: str, reached: int | None) -> list[float]:
    """Milliseconds. Where `reached` is not known, GAP must have verified each trial itself."""
    trials = gap_trial_ms(output)
    if reached is None:
        right = len(re.findall(r"Verification:\s*PASS", output)) == len(trials)
    else:
        right = re.findall(r"Tree (?:has|reaches) (\d+) nodes", output) == [str(reached)]
    if not (trials and right):
        raise BenchmarkError(f"GAP's search is wrong, or did not run. It printed:\n{output}")
    return trials


def sweep_deltas(start: int, time_with: Callable[[int], float]) -> Figures:
    """Halves and doubles the best delta until neither is better."""
    best, times = start, {start: time_with(start)}
    while untried := [d for d in (best // 2, best * 2) if 1 <= d <= MAX_DELTA and d not in times]:
        times |= {delta: time_with(delta) for delta in untried}
        best = min(times, key=lambda delta: times[delta])
    return {"delta": best, "deltas": sorted(times), "delta_ms": [times[d] for d in sorted(times)]}


def time_gap(setup: Setup, graph: str, job: str) -> Rows:
    program, file = setup.gap_program(job), setup.files.gap_graph(graph, weighted=job == "sssp")
    sources = read_header(setup.files.csr(graph)).sources
    # In the graphs with stored totals, all the sources are in one component.
    totals = known_totals(graph, job)

    def trials(source: int, count: int, delta: int | None) -> list[float]:
        flags = ["-a" if totals else "-v", "-r", source, "-n", count]
        flags += ["-d", delta] if delta else []
        output = run_once([*HUGE_PAGES, program, "-f", file, *map(str, flags)]).output
        return read_gap_trials(output, totals[0] if totals else None)

    figures: Figures = {}
    if job == "sssp":
        figures = sweep_deltas(
            ROAD_DELTA if graph.startswith("road") else OTHER_DELTA,
            lambda delta: round(min(trials(sources[0], GAP_SWEEP_TRIALS, delta)), 2),
        )
    times = [
        round(statistics.median(trials(source, GAP_TRIALS, figures.get("delta"))), 2)
        for source in sources
    ]
    middle = round(statistics.median(times), 3)
    yield f"gap {job}", figures | {"source_ms": times, "slowest_ms": max(times), "ms": middle}


# ---- Benchmarks ----


def jobs_on(setup: Setup, graph: str) -> list[str]:
    return [job for job in setup.paths.jobs if job == "bfs" or graph != setup.large_graph]


def searches(device: str, setup: Setup) -> Iterator[Measurement]:
    for graph in setup.graphs:
        if jobs := jobs_on(setup, graph):
            yield Measurement(graph, "kinhop", partial(time_calls, setup, graph, device, jobs))
        if device == "cpu":
            for job in jobs:
                yield Measurement(graph, "gap", partial(time_gap, setup, graph, job))


def blocks_search(setup: Setup) -> Iterator[Measurement]:
    for graph in setup.graphs:
        if "sssp" in jobs_on(setup, graph):
            measure = partial(time_calls, setup, graph, "gpu", ["sssp:blocks"])
            yield Measurement(graph, "kinhop", measure)


def blocks_ablation(setup: Setup) -> Iterator[Measurement]:
    for graph in setup.paths.ablation_graphs:
        yield Measurement(graph, "kinhop", partial(time_rungs, setup, graph))


def all_pairs(device: str, setup: Setup) -> Iterator[Measurement]:
    for graph in setup.paths.apsp_graphs:
        yield Measurement(graph, "kinhop", partial(time_calls, setup, graph, device, APSP_TASKS))
