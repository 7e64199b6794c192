"""Inputs of many blocks, read by several threads from a file, gzip and a pipe."""

import csv
import gzip
import os
import random

import pytest
from conftest import parse_table
from test_read import edges_of

csv.field_size_limit(1 << 24)

ROWS = 90_000
LINE_ENDS = ["\n", "\r\n", "\r"]
NAMERS = {
    "dense": lambda row, number: str(number),
    "sparse": lambda row, number: str(number * 100_003),
    "wide": lambda row, number: str(number << 45 if row % 20_000 > 19_000 else number),
    "text": lambda row, number: f"v{number}" * (number % 5 + 1),
    "late text": lambda row, number: "x" if row == ROWS - 9 else str(number << (row > 50_000) * 40),
}


def each_way(tmp_path, text):
    """Arguments and options that read the text in different ways."""
    plain, packed = tmp_path / "plain", tmp_path / "packed"
    plain.write_bytes(text.encode())
    packed.write_bytes(gzip.compress(text.encode(), 1))
    portable = {**os.environ, "KINHOP_CPU": "portable"}
    yield [plain, "--threads", 7], {}
    yield [packed, "--threads", 3], {"env": portable}
    yield ["-", "--threads", 1], {"stdin": text}


@pytest.mark.parametrize("kind", NAMERS)
def test_vertices_come_in_their_order(kinhop, tmp_path, kind):
    draw, name = random.Random(1).randrange, NAMERS[kind]
    edges = [(name(row, row // 3), name(row, draw(40_000))) for row in range(ROWS)]
    names = list(dict.fromkeys(end for edge in edges for end in edge))
    if "text" not in kind:
        names.sort(key=int)
    place = {name: index for index, name in enumerate(names)}
    expected = sorted(edges, key=lambda edge: (place[edge[0]], place[edge[1]]))
    for arguments, options in each_way(tmp_path, "".join(f"{u} {v}\n" for u, v in edges)):
        output = kinhop("convert", arguments[0], "-", *arguments[1:], **options).stdout
        assert list(map(tuple, parse_table(output)[1:])) == expected


@pytest.mark.parametrize("line_end", LINE_ENDS)
def test_quoted_line_ends_cross_blocks(kinhop, tmp_path, line_end):
    edges = [(f"a{line_end}{row},", f'"{line_end * (row % 3)}', row) for row in range(ROWS // 2)]
    edges.append(("long" * 200_000, "z", 0.5))
    rows = ['"{}","{}",{}'.format(u, v.replace('"', '""'), w) for u, v, w in edges]
    text = line_end.join(["source,target,weight", *rows])
    for arguments, options in each_way(tmp_path, text):
        assert edges_of(kinhop, *arguments, **options)[0] == sorted(edges)


@pytest.mark.parametrize("line_end", LINE_ENDS)
def test_the_first_fault_is_reported_on_its_line(kinhop, tmp_path, line_end):
    # Lines of an odd length put a line end across some boundary of blocks.
    lines = ["# note" if row % 1000 == 7 else "1 2" for row in range(500_000)]
    lines[400_000::10_000] = ["3"] * 10
    for arguments, options in each_way(tmp_path, line_end.join(lines)):
        assert "line 400001: " in kinhop("info", *arguments, status=1, **options).stderr


def test_an_entry_too_many_is_found_among_comments(kinhop, tmp_path):
    text = "p sp 2 99999\n" + "a 1 2 3\nc\n" * 120_000 + "a 9 9 9\n"
    for arguments, options in each_way(tmp_path, text):
        assert "line 200000: " in kinhop("info", *arguments, status=1, **options).stderr


def test_metis_lines_may_be_longer_than_blocks(kinhop, tmp_path):
    leaves = range(2, 100_002)
    hub = " ".join(f"{leaf} {leaf}" for leaf in leaves)
    text = f"100001 100000 1\n{hub}\n" + "".join(f"1 {leaf}\n%\n" for leaf in leaves)
    star = sorted(("1", str(leaf), leaf) for leaf in leaves)
    for arguments, options in each_way(tmp_path, text):
        assert edges_of(kinhop, *arguments, "--format", "metis", **options)[0] == star


@pytest.mark.parametrize("threads", [1, 5])
def test_gzip_parts_keep_their_order_and_their_first_fault(kinhop, tmp_path, threads):
    def save(part, text, cut=None):
        (tmp_path / f"part-{part}.gz").write_bytes(gzip.compress(text.encode(), 1)[:cut])

    # Early parts are the longest, so they finish last.
    parts = [[f"v{part}.{row}" for row in range(30_000 >> part)] for part in range(12)]
    texts = ["".join(f"{name},{name}\n" for name in names) for names in parts]
    for part, text in enumerate(texts):
        save(part, "source,target\n" + text)
    rows = parse_table(kinhop("convert", tmp_path, "-", "--threads", threads).stdout)[1:]
    assert rows == [[name, name] for names in parts for name in names]

    for part, text, cut, cause in [
        (4, "\0", None, "part-4.gz, line 1: there is a zero"),
        (3, "a,b\nc\n", None, "part-3.gz, line 2: the row"),
        (1, texts[1], -9, "part-1.gz: the gzip stream is cut off"),
        (0, texts[0] + "c\n", None, "part-0.gz, line 30001: the row"),
    ]:
        save(part, text, cut)
        assert cause in kinhop("info", tmp_path, "--threads", threads, status=1).stderr
