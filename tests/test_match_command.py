"""kinhop match: its inputs, its output, and searches that would never end."""

import functools
import gzip
import itertools
import os
import pty
import re
import signal
import subprocess

import numpy as np
import pytest
from conftest import parse_table, text_of

METHODS = ["join", "regions"]
PAYMENTS = """source,target,label
ann,shop,pays
shop,bank,pays
bank,ann,lends
bob,shop,pays
bank,bob,pays
"""
KINDS = "ann Person\nbob Person\nshop Account\nbank Account\n"
CLIQUE = text_of(itertools.combinations(range(64), 2))
# The one match that a search finds stands for 64! rows.
FLOOD = ["clique.txt", "clique.txt", "--undirected"]
# A graph of 11 parts has no clique of 12, which takes very long to see.
PARTS = text_of((a, b) for a, b in itertools.combinations(range(132), 2) if a % 11 != b % 11)
HOPELESS = ",".join(f"{a}-{b}" for a, b in itertools.combinations(range(12), 2))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    files = {"pay.csv": PAYMENTS, "kinds.txt": KINDS, "clique.txt": CLIQUE, "parts.txt": PARTS}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def matches(kinhop, *arguments, **options):
    """Each is a dictionary, from the query's names to the graph's."""
    header, *rows = parse_table(kinhop("match", *arguments, **options).stdout)
    return [dict(zip(header, row, strict=True)) for row in sorted(rows)]


def count(kinhop, *arguments, **options):
    (row,) = matches(kinhop, *arguments, "--count", **options)
    return int(row["count"])


@pytest.mark.parametrize("method", METHODS)
def test_a_typed_pattern_with_labels(kinhop, folder, device, method):
    line = ["pay.csv", "--labels", "kinds.txt", "--method", method, "--device", device]
    done = kinhop("match", *line, "--pattern", "a:Person->b:Account, b->c, c-[lends]->a")
    assert done.stdout == "a\tb\tc\nann\tshop\tbank\n"
    assert f"1 match in 4 vertices and 5 directed edges, by {method}, on the " in done.stderr
    assert f"on the {device.upper()}" in done.stderr


def test_a_query_file_takes_only_the_graphs_direction(kinhop, folder):
    (folder / "swapped.txt").write_text("1|2|x\n2|3|y\n")
    line = ["swapped.txt", "-", "--columns", "2,1", "--separator", "|"]
    assert matches(kinhop, *line, stdin="a b\nb c\n") == [{"a": "3", "b": "2", "c": "1"}]
    assert count(kinhop, *line, "--undirected", stdin="a b\nb c\n") == 2


def test_a_query_files_labels(kinhop, folder):
    (folder / "roles.txt").write_text("x *\ny Person\n")
    line = ["pay.csv", "-", "--labels", "kinds.txt", "--query-labels", "roles.txt"]
    headed, bare = "source,target,label\nx,y,pays\n", "x y 1 pays\n"
    right = [{"x": "bank", "y": "bob"}]
    assert matches(kinhop, *line, stdin=headed) == right
    assert matches(kinhop, *line, "--query-edge-labels", 4, stdin=bare) == right
    assert count(kinhop, *line, "--edge-labels", "none", stdin=headed) == 2
    assert "warning" not in kinhop("match", *line, stdin=headed).stderr
    warnings = kinhop("match", *line[:4], "--edge-labels", 3, "-q", stdin="x y\n").stderr
    assert re.findall("--[a-z-]+", warnings) == ["--query-labels", "--query-edge-labels"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--pattern a:Robot", ['"Robot"', "--labels"]),
        ("--pattern a:person,b:person --labels kinds.txt", ['Did you mean "Person"?']),
        ("--pattern a-[owes]->b", ['No edge of the graph has the label "owes"']),
        ("--pattern a-[pays]->b --edge-labels none", ["--edge-labels"]),
    ],
)
def test_a_label_that_the_graph_lacks(kinhop, folder, line, words):
    done = kinhop("match", "pay.csv", *line.split(), "--quiet")
    assert len(done.stdout.splitlines()) == len(done.stderr.splitlines()) == 1
    assert all(word in done.stderr for word in ["warning", *words])


@pytest.mark.parametrize(
    ("query", "text", "words"),
    [
        ("-", text_of((0, leaf) for leaf in range(1, 65)), "65 vertices, and can have at most 64"),
        ("-", "a b\n" * 16385, "16385 edges"),
        ("-", "a b\nc\nd e\n", "line 2"),
        ("a->b.1", "", "--pattern"),
        ("-", "a->b\nb->c\n", "--format. But QUERY takes only"),
    ],
    ids=["vertices", "edges", "malformed", "typed", "saved"],
)
def test_a_bad_query_is_refused_before_the_graph_is_read(kinhop, query, text, words):
    assert words in kinhop("match", "absent", query, stdin=text, status=1).stderr


@pytest.mark.parametrize(
    ("pattern", "matched", "words"),
    [
        ("Person->Account", 5, '"Person" is a name that stands for any vertex; a label follows'),
        ("a-lends->b", 8, "in brackets"),
        ("bob->x", 5, "label of its own"),
        ("triangle", 4, "nothing else"),
        ("payer->shop:Account", 3, None),
    ],
)
def test_a_name_that_was_meant_as_more(kinhop, folder, pattern, matched, words):
    done = kinhop("match", "pay.csv", "--labels", "kinds.txt", "--pattern", pattern, "-q")
    assert len(done.stdout.splitlines()) == 1 + matched
    assert [words in line for line in done.stderr.splitlines()] == [True] * bool(words)


def test_doubts_about_a_query_file(kinhop, folder):
    def warnings(query, graph="pay.csv"):
        return kinhop("match", graph, "-", "-q", stdin=query).stderr

    assert '"a->b" is one vertex' in warnings("a->b, b->c\n")
    assert '"-" is one vertex' in warnings("a - b\nb - c\n")
    assert warnings("ann shop\nshop bank\n") == ""
    unsure = "person,shop\nbuyer,seller\nseller,bank\n"
    (folder / "unsure.csv").write_text(unsure)
    of_query, of_graph = warnings(unsure, "unsure.csv").splitlines()
    assert "--no-header. But QUERY takes only" in of_query
    assert of_graph.endswith("--no-header.")


# ---- Output ----

ODD_GRAPH = 'source,target\n=A1,"b,c"\n'
ODD_NAMES = ["=1+1", "it's\t\\é𝄞"]
ODD = ["-", "--pattern", '"{}"->"{}"'.format(*ODD_NAMES)]


def test_names_stay_text(kinhop, folder):
    assert matches(kinhop, *ODD, stdin=ODD_GRAPH) == [{ODD_NAMES[0]: "=A1", ODD_NAMES[1]: "b,c"}]
    kinhop("match", *ODD, "-o", "m.csv", stdin=ODD_GRAPH)
    right = [["'=1+1", ODD_NAMES[1]], ["'=A1", "b,c"]]
    assert parse_table((folder / "m.csv").read_text(), ",") == right
    kinhop("match", *ODD, "-o", "m.npy", stdin=ODD_GRAPH)
    records = np.load("m.npy")
    assert [list(records.dtype.names), records.tolist()] == [ODD_NAMES, [(b"=A1", b"b,c")]]


@pytest.mark.parametrize("limit", [0, 100_000])
def test_every_format_and_thread_count_gives_the_same_rows(kinhop, folder, limit):
    line = ["match", "clique.txt", "--pattern", "a-b-c", "--limit", limit]
    done = kinhop(*line, "--threads", 1)
    assert f"Stopped at {limit:,} matches, the limit" in done.stderr
    header, *rows = parse_table(done.stdout)
    assert [header, len(set(map(tuple, rows)))] == [["a", "b", "c"], limit]
    for name in "m.tsv.gz", "m.npy":
        kinhop(*line, "--threads", 3, "-o", name)
    assert gzip.decompress((folder / "m.tsv.gz").read_bytes()).decode() == done.stdout
    assert np.load("m.npy").tolist() == [tuple(map(int, row)) for row in rows]


def test_what_npy_cannot_hold_is_refused(kinhop, folder):
    line = ["match", "pay.csv", "--pattern"]
    assert "plain file" in kinhop(*line, "a", "-o", "m.npy.gz", status=2).stderr
    assert "too long" in kinhop(*line, "é" * 1000, "-o", "m.npy", status=1).stderr
    assert not list(folder.glob("*npy*")) + list(folder.glob(".*"))


# ---- Searches that never end ----


def test_a_count_that_overflows(kinhop, folder):
    line = ["clique.txt", "--pattern", ",".join(f"hub-{leaf}" for leaf in range(10))]
    done = kinhop("match", *line, "--count", status=1)
    assert done.stdout == ""
    assert "overflows" in done.stderr
    assert count(kinhop, *line, "--unique") == 64 * 127_805_525_001
    assert count(kinhop, *line, "--limit", 2**64 - 2) == 2**64 - 2


def test_a_timeout_keeps_what_it_found_and_says_so(kinhop, folder):
    done = kinhop(
        "match", "clique.txt", "--pattern", "a-b-c-d-e-f-g", "--timeout", 0.05, "-q", "-o", "m.npy"
    )
    found = re.search(r"partial.* ([\d,]+) match", done.stderr)[1]
    assert len(np.load("m.npy", mmap_mode="r")) == int(found.replace(",", ""))
    done = kinhop("match", "parts.txt", "--pattern", HOPELESS, "--timeout", 0.1, "--count")
    assert done.stdout == "count\n0\n"
    assert "partial" in done.stderr
    assert "partial" not in kinhop("match", "pay.csv", "--pattern", "a", "--timeout", 200).stderr


@pytest.fixture
def start(launch, folder):
    return functools.partial(launch, "match")


def test_a_closed_pipe_ends_a_flood(start):
    process = start(*FLOOD, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert len({process.stdout.readline() for _ in range(1000)}) == 1000
    process.stdout.close()
    assert [process.wait(timeout=60), process.stderr.read()] == [0, b""]


def test_a_rare_match_comes_at_once_and_a_closed_pipe_ends_the_wait_for_more(start, folder):
    """Leaves give the only clique of 12 the largest degrees, where a search begins."""
    clique = range(1000, 1012)
    edges = list(itertools.combinations(clique, 2))
    edges += [(vertex, vertex * 1000 + leaf) for vertex in clique for leaf in range(200)]
    (folder / "rare.txt").write_text(PARTS + text_of(edges))
    process = start("rare.txt", "--pattern", HOPELESS, "--unique", stdout=subprocess.PIPE)
    process.stdout.readline()
    assert int(process.stdout.readline().split()[0]) in clique
    process.stdout.close()
    assert process.wait(timeout=60) == 0


def test_a_terminal_shows_the_matches_so_far_until_ctrl_c(start, folder):
    (folder / "old.tsv.gz").write_text("old")
    before = sorted(folder.iterdir())
    screen, terminal = pty.openpty()
    process = start(*FLOOD, "-o", "old.tsv.gz", "--threads", "1", stderr=terminal)
    os.close(terminal)
    shown = b""
    while not re.search(rb"[1-9][\d,]* matches so far", shown):
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=60) == -signal.SIGINT
    os.close(screen)
    assert [sorted(folder.iterdir()), (folder / "old.tsv.gz").read_text()] == [before, "old"]


def test_the_example_program(kinhop, folder):
    example = kinhop.path.with_name("example_motif")
    if not example.exists():
        pytest.skip("example_motif is built with -DKINHOP_TESTS=ON")
    printed = subprocess.check_output([example, "pay.csv", "a->b->c->a"], text=True)
    assert sorted(printed.splitlines()) == [
        "2 in all",
        "a=ann b=shop c=bank",
        "a=shop b=bank c=bob",
    ]
