"""The command line, and how the command treats output files, pipes, signals and terminals."""

import functools
import os
import pty
import re
import signal
import subprocess
import time

import pytest
from conftest import files_being_written, need_unnamed_files

GRAPH = "1 2\n2 3\n3 1\n3 2\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Usage"),
        ("pagernak g", "Did you mean pagerank?"),
        ("pagerank", "GRAPH is missing"),
        ("convert g", "OUT is missing"),
        ("pagerank g h", '"h" is one argument too many'),
        ("pagerank g --personalise p", "Did you mean --personalize?"),
        ("pagerank g -top 3", "Did you mean --top?"),
        ("info g --alpha 1", "info has no option --alpha"),
        ("pagerank g --top", "--top needs a value"),
        ("pagerank g -o --quiet", "--output needs a value"),
        ("pagerank g --classic=no", "takes no value"),
        ("pagerank g --top 10x", "whole number"),
        ("pagerank g --top -1", "whole number"),
        ("pagerank g --top 4294967297", "whole number"),
        ("pagerank g --vertices -5", "whole number"),
        ("pagerank g --threads 0", "from 1 to 1024"),
        ("pagerank g --alpha 1.5", "from 0 to 1"),
        ("pagerank g --alpha 0,85", "from 0 to 1"),
        ("pagerank g --tol nan", "--tol must be a number"),
        ("pagerank g --precision 16", "64|32"),
        ("pagerank g --device gpu:x", "GPU's number"),
        ("pagerank g --separator ab", "tab|comma"),
        ("pagerank g --directed --undirected", "contradicts"),
        ("pagerank g --dangling spread --classic", "--classic"),
        ("pagerank - --personalize -", "Only one input"),
        ("pagerank g -o r.khg", ".tsv, .csv or .npy"),
        ("convert g h.parquet", ".khg, .mtx"),
        ("bfs g", "--source is missing"),
        ("sssp --source a", "GRAPH is missing"),
        ("bfs g --source --target b", "--source needs a value: V...\n"),
        ("bfs g --source=a b", '"b" is one argument too many'),
        ("bfs g --source a --target b --target c", "--target takes one vertex"),
        ("bfs g --source a --cutoff 1,5", "--cutoff must be a number"),
        ("sssp g --source a --cutoff nan", "--cutoff must be a number"),
        ("sssp g --source a --method floyd", "delta|blocks|bellman-ford"),
        ("sssp g --source a -o r.khg", ".tsv, .csv or .npy"),
        ("apsp g --source a", "Did you mean --sources?"),
        ("apsp g --method delta", "search|bits|floyd"),
        ("apsp - --sources -", "Only one input"),
        ("apsp g -o D.npz", ".tsv, .csv or .npy"),
        ("match --pattern a", "GRAPH is missing"),
        ("match g", "QUERY or --pattern is missing"),
        ("match g q --pattern a", "not both"),
        ("match g --pattern a-b --pattern b-c", "given twice"),
        ("match g --pattern a->b=c", "column 5"),
        ("match g --pattern a --query-labels l", "for a QUERY file"),
        ("match g - --labels -", "Only one input"),
        ("match g q --limit 1e6", "whole number"),
        ("match g q --limit 18446744073709551616", "below 2^64"),
        ("match g q --timeout -1", "0 or more"),
        ("match g --pattern a -o r.khg", ".tsv, .csv or .npy"),
        ("knn v", "-k is missing"),
        ("knn v -k 0", "whole number from 1"),
        ("knn v -k0", "whole number from 1"),
        ("knn v -k=0", "whole number from 1"),
        ("knn v -k10 --recall 0", "above 0"),
        ("knn v -k 1 --recall 0", "above 0"),
        ("knn v -k 1 --gpu-bytes 4X", "512M"),
        ("knn - -k 1 --queries -", "Only one input"),
        ("knn v -k 1 -o r.fvecs", ".tsv, .csv or .npy"),
        ("index v", "-o is missing"),
        ("index v -o v.npy", "as .khi"),
        ("index v -o x.bin", ".hnsw"),
        ("index v -o x.khi --method exact", "graph|nsw"),
        ("index v -o x.khi --degree 3", "from 4 to 128"),
        ("index - -o x.khi --labels -", "Only one input"),
        ("search x.khi", "QUERIES is missing"),
        ("search x.khi q", "-k is missing"),
        ("search x.khi q -k 1 --beam 9 --recall 0.9", "not both"),
        ("search x.khi q -k 1 --beam 9 --method exact", "no --beam"),
        ("index v -o x.khi --method lsh --degree 8", "no links"),
        ("index v -o x.khi --recall 0.9", "for --method lsh"),
        ("search x.khi q -k 1 --probes 9 --recall 0.9", "none of"),
        ("search x.khi q -k 1 --beam 4097", "from 1 to 4096"),
        ("search x.khi q -k 1 -o r.khi", ".tsv, .csv or .npy"),
        ("remove - -", "Only one input"),
        ("convert x.khi x.tsv --as index", "as .khi"),
        ("info v --names 1 --directed", "Only vectors"),
        ("completions csh", "bash, zsh or fish"),
    ],
)
def test_wrong_usage(kinhop, tmp_path, line, words):
    done = kinhop(*line.split(), status=2, cwd=tmp_path)
    assert words in done.stderr
    assert done.stdout == ""


def test_help_and_version(kinhop):
    assert re.fullmatch(r"kinhop \d+\.\d+\.\d+\n", kinhop("--version").stdout)
    commands = re.findall(r"^  ([a-z]+)  ", kinhop("--help").stdout, re.MULTILINE)
    assert {"pagerank", "info", "convert", "devices"} <= set(commands)
    for command in commands:
        text = kinhop(command, "--help").stdout
        assert f"kinhop {command}" in text.split("Example:")[1]
        assert kinhop("help", command).stdout == text


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pa", "pagerank"),
        ("pagerank --per", "--personalize"),
        ("info g --device c", "cpu"),
        ("sssp g --method be", "bellman-ford"),
        ("match g q --method r", "regions"),
    ],
)
def test_bash_completes(kinhop, typed, offered):
    script = kinhop("completions", "bash").stdout
    script += f"COMP_WORDS=(kinhop {typed}); COMP_CWORD={len(typed.split())}; _kinhop; "
    script += 'echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True) == offered + "\n"


def test_a_gpu_that_is_not_there_is_never_replaced(kinhop):
    assert kinhop("devices").stdout.splitlines()[1].startswith("cpu\tyes\t")
    done = kinhop("pagerank", "-", "--device", "gpu:99", stdin=GRAPH, status=1)
    assert done.stdout == ""
    assert re.search("GPU|CUDA|NVIDIA driver", done.stderr)


@pytest.mark.parametrize("output", ["missing/r.tsv", ".", "loop"])
def test_an_unwritable_path_is_refused_before_reading(kinhop, tmp_path, output):
    (tmp_path / "loop").symlink_to("loop")
    for job in ["pagerank", "absent", "-o", output], ["convert", "absent", output]:
        assert f"{output} cannot be written" in kinhop(*job, status=1, cwd=tmp_path).stderr


@pytest.fixture
def old(tmp_path):
    """An output that must come through unchanged, with nothing left beside it."""
    path = tmp_path / "out" / "r.tsv"
    path.parent.mkdir()
    path.write_text("old")
    yield path
    assert os.listdir(path.parent) == [path.name]
    assert path.read_text() == "old"


def test_a_failed_job_leaves_the_old_output(kinhop, old):
    assert "line 2" in kinhop("pagerank", "-", "-o", old, stdin="1 2\n3\n4 5\n", status=1).stderr
    kinhop("pagerank", "-", "-o", old, "--max-iter", 1, stdin=GRAPH, status=1)


def test_a_full_disk_is_a_failure(kinhop):
    for command in "pagerank", "info":
        with open("/dev/full", "w") as full:
            done = subprocess.run(
                [kinhop.path, command, "-"],
                input=GRAPH,
                stdout=full,
                stderr=subprocess.PIPE,
                text=True,
            )
        assert done.returncode == 1
        assert "No space left" in done.stderr


@pytest.fixture
def start(launch, tmp_path):
    """Starts ranking a small graph."""
    (tmp_path / "g.txt").write_text(GRAPH)
    return functools.partial(launch, "pagerank", tmp_path / "g.txt")


def test_a_closed_pipe_ends_quietly(start):
    process = start("--vertices", 50_000, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline() == b"vertex\trank\n"
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 0


def test_a_terminal_gets_a_bar_that_ctrl_c_erases(start, old):
    screen, terminal = pty.openpty()
    process = start("--iterations", 4 * 10**9, "-o", old, stderr=terminal)
    shown = b""
    os.close(terminal)
    while not shown.endswith(b"%\x1b[K"):
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=60) == -signal.SIGINT
    assert os.read(screen, 4096).endswith(b"\r\x1b[K")
    os.close(screen)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_while_writing_leaves_only_the_old_output(start, old, ending):
    if ending == signal.SIGKILL:
        need_unnamed_files(old.parent)
    process = start("--vertices", 3_000_000, "--iterations", 1, "--threads", 1, "-o", old)
    while process.poll() is None and not any(files_being_written(process.pid, old.parent)):
        time.sleep(0.001)
    process.send_signal(ending)
    assert process.wait(timeout=60) == -ending
