"""kinhop pagerank, against NetworkX and the textbook, and the forms that its results take."""

import gzip
import random
import subprocess

import networkx as nx
import numpy as np
import pytest
from conftest import parse_table

EDGES = [
    ("ann", "bo b", 1.5),
    ("bo b", "cy", 0.25),
    ("cy", "ann", 2),
    ("ann", "cy", 4.75),
    ("cy", "dee", 1),
]
RING = "1 2\n2 3\n3 4\n4 1\n"


def random_edges(vertices, count, seed=1):
    """With loops, repeats, zero weights and vertices that have no links."""
    draw = random.Random(seed)
    return [
        (
            draw.randrange(vertices * 3 // 4),
            int(vertices * draw.random() ** 3),
            draw.randrange(9) / 4,
        )
        for _ in range(count)
    ]


def as_text(edges, separator=" "):
    return "".join(separator.join(map(str, edge)) + "\n" for edge in edges)


def test_classic_equals_the_textbook_program(kinhop, device, tmp_path):
    size, pairs = 500, [edge[:2] for edge in random_edges(480, 4000)]
    (tmp_path / "Graph.txt").write_text(as_text(pairs))
    links = np.zeros((size, size))
    links[tuple(zip(*pairs, strict=True))] = 1
    shares = links / np.maximum(links.sum(axis=1, keepdims=True), 1)
    expected, change = np.full(size, 1 / size), 1
    while change >= 1e-7:
        previous, expected = expected, 0.15 + 0.85 * (expected @ shares)
        change = np.abs(expected - previous).sum()
    ranks = kinhop.ranks(
        tmp_path / "Graph.txt", "--classic", "--vertices", size, "--device", device
    )
    assert ranks == pytest.approx({str(v): rank for v, rank in enumerate(expected)}, rel=1e-11)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--method power",
        "--weighted",
        "--weighted --undirected",
        "--personalize jumps",
        "--personalize jumps --weighted",
        "--precision 32 --weighted",
    ],
)
def test_ranks_equal_networkx(kinhop, device, tmp_path, options):
    edges = random_edges(120, 500)
    jumps = {edges[0][0]: 3, edges[1][0]: 0.5, edges[2][0]: 10}
    (tmp_path / "jumps").write_text(as_text(jumps.items()))
    graph = nx.MultiGraph() if "--undirected" in options else nx.MultiDiGraph()
    graph.add_weighted_edges_from(edges)
    expected = nx.pagerank(
        graph if "--weighted" in options else nx.DiGraph(graph),
        alpha=0.7,
        personalization=jumps if "--personalize" in options else None,
        weight="weight" if "--weighted" in options else None,
        tol=1e-15,
        max_iter=1000,
    )
    arguments = ["-", "--alpha=0.7", "--tol", "1e-11", "--device", device, *options.split()]
    ranks = kinhop.ranks(*arguments, stdin=as_text(edges), cwd=tmp_path)
    allowed = 1e-6 if "32" in options else 1e-10
    assert ranks == pytest.approx({str(v): rank for v, rank in expected.items()}, abs=allowed)


def test_dropped_rank_leaks(kinhop, device):
    ranks = kinhop.ranks("-", "--dangling", "drop", "--device", device, stdin="0 1\n")
    assert ranks == pytest.approx({"0": 0.075, "1": 0.075 * 1.85})


CLEAN = "source,target,weight\n" + as_text(EDGES, ",")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        "SOURCE\tTARGET\tWEIGHT\n" + as_text(EDGES, "\t"),
        "source,target,weight\n" + as_text([(f'"{u}"', f'"{v}"', w) for u, v, w in EDGES], ","),
        "Who pays whom\n\n" + CLEAN,
        "Weight,Source,Target\n" + as_text([(w, u, v) for u, v, w in EDGES], ","),
    ],
    ids=["crlf", "cr", "bom", "decimal-commas", "capitals", "quoted", "title", "reordered"],
)
def test_a_file_as_people_save_it_ranks_as_the_clean_one(kinhop, text):
    expected = kinhop.ranks("-", "--weighted", stdin=CLEAN)
    assert len(expected) == 4
    assert kinhop.ranks("-", "--weighted", stdin=text) == expected


@pytest.mark.parametrize("precision", [64, 32])
def test_order_is_by_rank_then_vertex_whatever_the_threads(kinhop, tmp_path, precision):
    count = 150_000  # enough for the sort to use three threads, with many ties
    np.save(tmp_path / "g.npy", np.array([edge[:2] for edge in random_edges(count, count)]))
    job = ["pagerank", tmp_path / "g.npy", "--vertices", count, "--iterations", 2]
    job += ["--precision", precision, "--device", "cpu"]
    text = kinhop(*job, "--threads", 3).stdout
    rows = [(-float(rank), int(vertex)) for vertex, rank in parse_table(text)[1:]]
    assert rows == sorted(rows)
    assert sorted(vertex for _, vertex in rows) == list(range(count))
    for top, threads in [(7, 3), (100_000, 2), (2 * count, 1)]:
        shown = kinhop(*job, "--top", top, "--threads", threads).stdout
        assert shown.splitlines() == text.splitlines()[: top + 1]


@pytest.mark.parametrize(("graph", "name_type"), [(CLEAN, "S4"), (f"5 {2**64 - 1}\n", "<u8")])
@pytest.mark.parametrize("precision", [64, 32])
def test_every_output_format_holds_the_same_ranks(kinhop, tmp_path, graph, name_type, precision):
    job = ["pagerank", "-", "--precision", precision]
    rows = parse_table(kinhop(*job, stdin=graph).stdout)
    for name in "r.CSV", "r.tsv.gz", "r.npy":
        assert kinhop(*job, "-o", tmp_path / name, stdin=graph).stdout == ""
    assert parse_table((tmp_path / "r.CSV").read_text(), ",") == rows
    assert parse_table(gzip.decompress((tmp_path / "r.tsv.gz").read_bytes()).decode()) == rows
    records = np.load(tmp_path / "r.npy")
    assert records.dtype == [("vertex", name_type), ("rank", f"<f{precision // 8}")]
    assert [[vertex.astype(str), str(rank)] for vertex, rank in records] == rows[1:]


def test_names_stay_text(kinhop, tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1"]
    others = ["-5", "#tag", 'say "hi"', "a\tb", "two\nlines", "x;=1", " é "]
    graph = "source,target\n" + "".join(
        'hub,"' + name.replace('"', '""') + '"\n' for name in formulas + others
    )
    assert list(kinhop.ranks("-", stdin=graph)) == [*formulas, *others, "hub"]
    kinhop("pagerank", "-", "-o", tmp_path / "r.csv", stdin=graph)
    text = (tmp_path / "r.csv").read_bytes().decode()
    assert [row[0] for row in parse_table(text, ",")[1:-1]] == [
        "'" + name for name in formulas
    ] + others
    assert '"x;=1"' in text


def test_weights_matter_only_to_a_job_that_uses_them(kinhop):
    graph = "1 2 1\n2 1 nan\n"
    assert kinhop.ranks("-", stdin=graph) == pytest.approx({"1": 0.5, "2": 0.5})
    assert "line 2" in kinhop("pagerank", "-", "--weighted", stdin=graph, status=1).stderr


def test_summary_statistics_and_quiet(kinhop):
    summary = kinhop("pagerank", "-", stdin=RING).stderr
    assert summary.startswith("Ranked 4 vertices and 4 directed edges")
    assert summary.count("\n") == 1
    assert kinhop("pagerank", "-", "-q", stdin=RING).stderr == ""
    phases = kinhop("pagerank", "-", "--quiet", "--stats", stdin=RING).stderr.splitlines()
    assert [phases[at].split()[0] for at in (0, -2, -1)] == ["read", "order", "write"]
    assert all(" ms " in phase and " MiB " in phase for phase in phases)


def test_the_example_program(kinhop, tmp_path):
    example = kinhop.path.with_name("example_rank")
    if not example.exists():
        pytest.skip("example_rank is built with -DKINHOP_TESTS=ON")
    (tmp_path / "g.csv").write_text(CLEAN)
    vertex, rank = next(iter(kinhop.ranks(tmp_path / "g.csv").items()))
    printed = subprocess.check_output([example, tmp_path / "g.csv"], text=True)
    assert printed == f"{vertex}\t{rank:.6f}\n"
