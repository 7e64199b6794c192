"""The benchmarks of `kinhop dedup` and its peers, as whole processes.

Every program reads a file in the page cache, and its standard output is a new file beside it. The
digest of each output must be that of awk's.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from plan import Measurement, Rows, Setup
from processes import (
    SAMPLING_SECONDS,
    BenchmarkError,
    Command,
    Finished,
    UnavailableError,
    on_two_cores,
    run_once,
)
from results import Figures
from workloads import HERE, lines_name

KNOWN = json.loads((HERE / "lines-expected.json").read_text())
BYTEWISE = ["env", "LC_ALL=C"]
MAX_REPEATS = 3  # a check takes about as long as kinhop does


def awk_command(setup: Setup) -> Command:
    if not shutil.which(setup.tables.awk):
        raise UnavailableError(f"There is no {setup.tables.awk}; name one with --awk.")
    return [*BYTEWISE, setup.tables.awk, "!seen[$0]++"]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_answer(awk: Command, file: Path, out: Path) -> None:
    """Notes the digests of the whole file, of awk's output, and of that in order."""
    with tempfile.NamedTemporaryFile(dir=file.parent) as kept:
        run_once([*awk, file], kept)
        path = Path(kept.name)
        with path.open("rb") as lines:
            answer: Figures = {"distinct": sum(1 for _ in lines), "distinct_bytes": lines.tell()}
        answer |= {"all": digest(file), "first": digest(path)}
        run_once([*BYTEWISE, "sort", "-o", path, path])
        out.write_text(json.dumps(answer | {"sorted": digest(path)}))


def right_answer(setup: Setup, file: Path) -> Figures:
    if file.stem in KNOWN:
        return dict(KNOWN[file.stem])
    path = setup.files.cached(f"{file.stem}.json", partial(derive_answer, awk_command(setup), file))
    return dict(json.loads(path.read_text()))


def run_checked(command: Command, file: Path, right_digest: str) -> Finished:
    with tempfile.NamedTemporaryFile(dir=file.parent) as output:
        run = run_once([*command, file], output)
        if digest(Path(output.name)) != right_digest:
            raise BenchmarkError(f"The output of {' '.join(map(str, command))} is wrong.")
    return run


def time_command(setup: Setup, command: Command, output: str = "first") -> Figures:
    file = setup.files.lines(setup.tables.lines)
    answer = right_answer(setup, file)
    runs: list[Finished] = []
    while len(runs) < MAX_REPEATS and sum(run.seconds for run in runs) < SAMPLING_SECONDS:
        runs.append(run_checked(command, file, answer[output]))
    return {
        "seconds": round(sorted(run.seconds for run in runs)[(len(runs) - 1) // 2], 5),
        "resident_bytes": max(run.resident_bytes for run in runs),
        "repeats": len(runs),
        "distinct": answer["distinct"],
        "distinct_bytes": answer["distinct_bytes"],
    }


def time_kinhop(setup: Setup, name: str, device: str, prefix: Command = ()) -> Rows:
    setup.require(device)
    command: Command = [*prefix, setup.files.program("kinhop"), "dedup", "--device", device]
    yield f"kinhop {name}", time_command(setup, command)


def dedup(setup: Setup) -> Iterator[Measurement]:
    work = lines_name(setup.tables.lines)
    for device in ("auto", "cpu", "gpu"):
        yield Measurement(work, "kinhop", partial(time_kinhop, setup, device, device))
    two_cores = partial(time_kinhop, setup, "two-cores", "cpu", on_two_cores())
    yield Measurement(work, "kinhop", two_cores)


# ---- Peers ----


def time_awk(setup: Setup) -> Figures:
    figures = time_command(setup, awk_command(setup))
    ask = [setup.tables.awk, "-W", "version"]
    about = subprocess.run(ask, input="", capture_output=True, text=True, check=False).stdout
    return figures | {"version": about.partition("\n")[0].partition(",")[0]}


def dedup_peers(setup: Setup) -> Iterator[Measurement]:
    """awk has one thread and takes longer than the others together, so it runs beside them."""
    with ThreadPoolExecutor(1) as pool:

        @cache
        def start_awk() -> Future[Figures]:
            right_answer(setup, setup.files.lines(setup.tables.lines))
            return pool.submit(time_awk, setup)

        def time_peer(name: str) -> Rows:
            if "awk" in setup.programs:
                start_awk()
            if name == "trie":
                yield name, time_command(setup, [setup.files.program("bench_trie")])
            elif name == "sort":
                yield name, time_command(setup, [*BYTEWISE, "sort", "-u"], "sorted")
            elif name == "cat":
                yield name, time_command(setup, ["cat"], "all")
            else:
                yield name, start_awk().result()

        for name in ("trie", "sort", "cat", "awk"):
            yield Measurement(lines_name(setup.tables.lines), name, partial(time_peer, name))
