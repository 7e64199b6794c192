"""kinhop-mpi speaks once, and gives kinhop's answers. The C tests try far more inputs."""

import os
import re
import subprocess

import pytest
from conftest import parse_table

GRAPH = "a hub\nb hub\n"


def fields_of(stats, first):
    """The lines of --stats that start with that field, each as a dictionary."""
    lines = re.findall(rf"^{first}=.*", stats, re.MULTILINE)
    return [
        {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)} for line in lines
    ]


@pytest.fixture
def graph(tmp_path):
    (tmp_path / "g.txt").write_text(GRAPH)
    return tmp_path / "g.txt"


def test_help_is_kinhops_and_comes_once(kinhop, mpi):
    shown = mpi(3)("sssp", "--help").stdout
    assert shown.replace("mpirun -n 4 kinhop-mpi", "kinhop") == kinhop("sssp", "--help").stdout


@pytest.mark.parametrize(
    ("ranks", "line", "status"),
    [
        (3, ["pagerank", "bad.txt", "--classic", "--dangling", "spread"], 2),
        (2, ["pagerank", "bad.txt", "-o", "missing/r.tsv"], 1),
        (4, ["pagerank", "bad.txt", "--weighted"], 1),
    ],
)
def test_a_failure_is_kinhops_one_line(kinhop, mpi, tmp_path, ranks, line, status):
    (tmp_path / "bad.txt").write_text("1 2 3\n" * 5000 + "1 2 x\n")
    done = mpi(ranks)(*line, status=status, cwd=tmp_path)
    assert done.stdout == ""
    assert done.stderr == kinhop(*line, status=status, cwd=tmp_path).stderr


def test_other_commands_are_refused_by_name(mpi):
    assert mpi(2)("scc", "g.txt", status=2).stderr == (
        "kinhop: scc does not run on several ranks; run kinhop scc, without a launcher.\n"
    )


def test_it_runs_without_a_launcher(mpi, graph):
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    line = [mpi.path, "pagerank", graph, "--top", "1", "--device", "cpu"]
    done = subprocess.run(line, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("vertex\trank\nhub\t0.574")
    assert re.fullmatch(r"Ranked 3 vertices .* on the CPU of 1 rank, in [\d.]+ s.\n", done.stderr)


@pytest.mark.parametrize(
    ("choice", "transports"), [("", {"self", "vader"}), ("--mca btl self,tcp", {"self", "tcp"})]
)
def test_one_machine_opens_no_network_unless_told_to(mpi, choice, transports):
    launcher = f"mpirun --allow-run-as-root --oversubscribe --mca btl_base_verbose 10 {choice}"
    told = mpi(2)("devices", env=os.environ | {"KINHOP_LAUNCHER": launcher}).stderr
    assert set(re.findall(r"found loaded component (\w+)", told)) == transports


def test_devices_lists_each_rank(kinhop, mpi):
    _, cpu, gpu, *_ = parse_table(kinhop("devices", "--threads", 5).stdout)
    header, *rows = parse_table(mpi(2)("devices", "--threads", 5).stdout)
    assert header == ["rank", "machine", "device", "usable", "description"]
    assert [row[0] for row in rows] == ["0", "0", "1", "1"]
    assert [row[2:] for row in rows[:3]] == [cpu, gpu, cpu]


def test_more_ranks_than_vertices(kinhop, mpi, graph, device):
    found = mpi(5).ranks(graph, "--device", device)
    assert list(found) == ["hub", "a", "b"]
    assert found == pytest.approx(kinhop.ranks(graph), rel=1e-6)


def test_pagerank_of_a_real_graph_with_its_stats(kinhop, mpi, data, tmp_path):
    (tmp_path / "jumps.txt").write_text("30 1\n4037 3\n8297 2\n")
    graph = data / "graphs/wiki-Vote.txt.gz"
    line = graph, "--iterations", 9, "--personalize", tmp_path / "jumps.txt", "--device", "cpu"
    done = mpi(3)("pagerank", *line, "--stats")
    found = {vertex: float(rank) for vertex, rank in parse_table(done.stdout)[1:]}
    assert found == pytest.approx(kinhop.ranks(*line), rel=1e-10)
    assert list(found.values()) == sorted(found.values(), reverse=True)

    each, (whole,) = fields_of(done.stderr, "rank"), fields_of(done.stderr, "ranks")
    info = kinhop.info(graph)
    assert [rank["rank"] for rank in each] == [0, 1, 2]
    for field in "vertices", "edges":
        assert sum(rank[field] for rank in each) == int(info[field])
    assert whole["peak_bytes"] == max(rank["peak_bytes"] for rank in each) > 1 << 20
    assert whole["bytes_sent"] == sum(rank["bytes_sent"] for rank in each)
    assert whole["iterations"] == 9
    mirrors = sum(rank["mirrors"] for rank in each)
    assert 8 * mirrors <= whole["bytes_an_iteration"] <= 16 * mirrors
    phases = re.findall(r"^(\w+) +cpu +[\d.]+ ms", done.stderr, re.MULTILINE)
    assert len(phases) == len(set(phases)) > 2
    assert done.stderr.count("Ranked") == done.stderr.splitlines()[-1].count("Ranked") == 1


@pytest.mark.parametrize(
    ("ranks", "command", "name", "options"),
    [
        (1, "bfs", "p2p-Gnutella31.txt.gz", ["--source", "0"]),
        (2, "sssp", "rome99.gr.gz", ["--source", "1"]),
        (3, "bfs", "openflights-routes.dat.gz", ["--columns", "3,5", "--source", "AER"]),
        (4, "wcc", "hep-th.graph.gz", []),
    ],
)
def test_exact_answers_are_the_same_bytes(kinhop, mpi, data, ranks, command, name, options):
    line = command, data / "graphs" / name, *options, "--device", "cpu", "--quiet"
    found, expected = mpi(ranks)(*line), kinhop(*line)
    assert (found.stdout, found.stderr) == (expected.stdout, expected.stderr)
