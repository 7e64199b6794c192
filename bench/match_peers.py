"""Runs RapidMatch and G2Miner, and checks their counts. Their times are those that they print."""

from __future__ import annotations

import re
import statistics
from pathlib import Path

from match_cases import Query, Subject
from processes import BenchmarkError, Command, UnavailableError, run_once
from results import Figures

G2MINER_CALLS = {
    "triangle": ["tc_gpu_base"],
    "diamond": ["sgl_gpu_count", "diamond"],
    "cycle4": ["sgl_gpu_count", "rectangle"],
    "clique4": ["clique_gpu_base", "4"],
}


def peer_program(folder: Path | None, name: str, option: str) -> Path:
    if folder is None or not (folder / name).exists():
        raise UnavailableError(
            f"Name the folder of `{name}` with --{option} or KINHOP_{option.upper()}."
        )
    return folder / name


def rapidmatch_program(subject: Subject) -> Path:
    return peer_program(subject.setup.matches.rapidmatch, "RapidMatch.out", "rapidmatch")


def read_rapidmatch(output: str, query: Query, limit_seconds: int) -> Figures:
    found = re.search(
        r"Enumerate time \(seconds\): (\S+).*^Query time \(seconds\): (\S+)\n#Embeddings: (\d+)$",
        output,
        re.DOTALL | re.MULTILINE,
    )
    if not found:
        raise BenchmarkError(f"RapidMatch did not finish. It printed:\n{output}")
    figures = {"ms": round(1000 * float(found[2]), 3), "count": int(found[3])}
    # It does not say that it ran out of time, and its clock starts a moment after the limit's.
    if float(found[1]) > 0.99 * limit_seconds and int(found[3]) != query.count:
        return figures | {"ending": "timeout"}
    query.check(int(found[3]), "RapidMatch")
    return figures | {"ending": "complete"}


def time_rapidmatch(subject: Subject, query: Query) -> Figures:
    matches = subject.setup.matches
    command: Command = [
        rapidmatch_program(subject),
        *subject.for_rapidmatch(),
        *("-q", str(query.file), "-order", "nd", "-preprocess", "true", "-num", "MAX"),
        *("-time_limit", str(matches.seconds)),
    ]
    return read_rapidmatch(run_once(command).output, query, matches.seconds)


def read_g2miner(output: str, query: Query) -> Figures:
    seconds = re.findall(r"^runtime \[\w+\] = (\S+) sec", output, re.MULTILINE)
    copies = re.search(r"^(?:total_num\w*|num_\d-cliques) = (\d+)$", output, re.MULTILINE)
    if not (seconds and copies):
        raise BenchmarkError(f"G2Miner did not finish. It printed:\n{output}")
    query.check(int(copies[1]) * query.symmetries, "G2Miner")
    return {"ms": round(1000 * statistics.median(map(float, seconds)), 3), "count": query.count}


def time_g2miner(subject: Subject, query: Query) -> Figures:
    subject.setup.require("gpu")
    name, *arguments = G2MINER_CALLS[query.name]
    program = peer_program(subject.setup.matches.g2miner, name, "g2miner")
    return read_g2miner(run_once([program, subject.for_g2miner(), *arguments]).output, query)
