"""The benchmarks of matching. Every count is checked, kinhop's and the peers'."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from match_cases import LABELS, Query, Subject, Subjects
from match_peers import rapidmatch_program, time_g2miner, time_rapidmatch
from plan import Measurement, Rows, Setup
from processes import BenchmarkError, Command, UnavailableError, json_lines
from results import Figures

LISTING_LIMITS = [10**4, 10**6]
METHOD_SECONDS = 0.5
# For comparing the methods on graphs with four labels or sixteen.
SHAPES = {
    "4-cycle": "a-b,b-c,c-d,d-a",
    "8-cycle": "a-b,b-c,c-d,d-e,e-f,f-g,g-h,h-a",
    "labelled path": "a:0-b:1,b-c:2,c-d:3,d-e:0",
    "labelled paw": "a:0-b:1,b-c:2,c-a,c-d:3",
}

Timings = Iterator[tuple[str, Query, Figures]]  # by way


def check_own(way: str, query: Query, figures: Figures) -> None:
    options = way.split(":")
    if figures["ending"] == "complete":
        query.check(figures["count"] * (query.symmetries if "unique" in options else 1), way)
    elif figures["ending"] != "timeout" and f"limit={figures['count']}" not in options:
        raise BenchmarkError(f"{way} stopped at {figures['count']} of {query.name}.")


def time_ways(subject: Subject, ways: list[str], seconds: float | None = None) -> Timings:
    """Leaves out the ways that need a GPU, if there is none."""
    setup = subject.setup
    timeout = f":timeout={seconds or setup.matches.seconds}"
    ways = [way + timeout for way in ways if setup.has_gpu or not way.startswith("gpu")]
    queries = {Path(query.given).name: query for query in subject.queries}
    command: Command = [
        *(setup.files.program("bench_match"), subject.file(), "--labels", str(subject.labels)),
        ",".join(ways),
        *(query.given for query in subject.queries),
    ]
    for task, figures in json_lines(command):
        way, name = task.split(f"{timeout} ")
        del figures["phases"]
        check_own(way, queries[name], figures)
        yield way, queries[name], figures


def side_by_side(calls: list[Callable[[], Figures]]) -> Iterator[Figures]:
    """For calls that have one thread, and can take a minute."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(lambda call: call(), calls)


def summed(timings: list[Figures]) -> Figures:
    if any(each["ending"] != "complete" for each in timings):
        raise BenchmarkError("A query ran out of time.")
    times = [name for name in timings[0] if name.endswith("ms")]
    sums = {name: round(sum(each[name] for each in timings), 3) for name in times}
    on_gpu = sum(each.get("location") == "gpu" for each in timings)
    return sums | {"queries": len(timings), "on_gpu": on_gpu}


# ---- Sets of queries ----


def time_set(subject: Subject, ways: list[str], seconds: float | None = None) -> Rows:
    by_way: dict[str, list[Figures]] = {}
    for way, _, figures in time_ways(subject, ways, seconds):
        by_way.setdefault(way, []).append(figures)
        if len(by_way[way]) == len(subject.queries):
            yield f"kinhop {way}", summed(by_way[way])


def time_rapidmatch_set(subject: Subject) -> Rows:
    yield "rapidmatch", summed([time_rapidmatch(subject, each) for each in subject.queries])


def proteins(subjects: Subjects) -> Iterator[Measurement]:
    for subject in map(subjects.proteins, ["hprd", "yeast"]):
        ways = ["auto", "gpu", "cpu", "cpu1"]
        yield Measurement(subject.name, "kinhop", partial(time_set, subject, ways))
        yield Measurement(subject.name, "rapidmatch", partial(time_rapidmatch_set, subject))


# ---- One query at a time ----


def time_each(subject: Subject, ways: list[str], seconds: float | None = None) -> Rows:
    for way, query, figures in time_ways(subject, ways, seconds):
        yield f"{query.name}/kinhop {way}", figures


def time_one_thread(subject: Subject) -> Rows:
    def alone(query: Query) -> Figures:
        ((_, _, figures),) = time_ways(replace(subject, queries=[query]), ["cpu1"])
        return figures

    subject.file()
    timings = side_by_side([partial(alone, query) for query in subject.queries])
    for query, figures in zip(subject.queries, timings, strict=True):
        yield f"{query.name}/kinhop cpu1", figures


def time_rapidmatch_each(subject: Subject) -> Rows:
    rapidmatch_program(subject)
    subject.for_rapidmatch()
    calls = [partial(time_rapidmatch, subject, query) for query in subject.queries]
    for query, figures in zip(subject.queries, side_by_side(list(calls)), strict=True):
        yield f"{query.name}/rapidmatch", figures


def time_g2miner_each(subject: Subject) -> Rows:
    for query in subject.queries:
        yield f"{query.name}/g2miner", time_g2miner(subject, query)


def own_counts(subject: Subject) -> Iterator[Measurement]:
    yield Measurement(subject.name, "kinhop", partial(time_each, subject, ["auto", "gpu", "cpu"]))
    yield Measurement(subject.name, "kinhop", partial(time_one_thread, subject))


def motifs(subjects: Subjects) -> Iterator[Measurement]:
    small, large = subjects.facebook(), subjects.motifs()
    for subject in (small, large):
        yield from own_counts(subject)
        yield Measurement(subject.name, "g2miner", partial(time_g2miner_each, subject))
    yield Measurement(small.name, "rapidmatch", partial(time_rapidmatch_each, small))


def labelled(subjects: Subjects) -> Iterator[Measurement]:
    subject = subjects.labelled()
    yield from own_counts(subject)
    yield Measurement(subject.name, "rapidmatch", partial(time_rapidmatch_each, subject))


# ---- Listing, and the methods ----


def only(subject: Subject, *names: str) -> Subject:
    return replace(subject, queries=[query for query in subject.queries if query.name in names])


def listing(subjects: Subjects) -> Iterator[Measurement]:
    limits = [*(f":limit={limit}" for limit in LISTING_LIMITS), ""]
    for subject, options in (
        (only(subjects.facebook(), "clique4"), [f":list:unique{limit}" for limit in limits]),
        (only(subjects.facebook(), "triangle"), [":list"]),
        (only(subjects.proteins("yeast"), "sparse_16_9"), [":list"]),
    ):
        ways = [device + each for device in ("gpu", "cpu") for each in options]
        yield Measurement(subject.name, "kinhop", partial(time_each, subject, ways))


def methods(subjects: Subjects) -> Iterator[Measurement]:
    ways = [f"{device}:{method}" for device in ("gpu", "cpu") for method in ("join", "regions")]
    hprd = subjects.proteins("hprd")
    chosen = [only(hprd, "dense_16_160", "sparse_24_3"), only(subjects.facebook(), "clique4")]
    for graph in subjects.setup.matches.method_graphs:
        road = graph.startswith("road")
        names = ["4-cycle", "8-cycle" if road else "labelled paw", "labelled path"]
        queries = [Query(name, SHAPES[name]) for name in names]
        chosen.append(Subject(subjects.setup, graph, queries, 4 if road else LABELS))
    for subject in chosen:
        yield Measurement(subject.name, "kinhop", partial(time_each, subject, ways, METHOD_SECONDS))


def matching(
    benchmark: Callable[[Subjects], Iterator[Measurement]], setup: Setup
) -> Iterator[Measurement]:
    try:
        subjects = Subjects(setup)
    except UnavailableError as reason:
        print(f"Matching is skipped. {reason}", flush=True)
        return
    yield from benchmark(subjects)
