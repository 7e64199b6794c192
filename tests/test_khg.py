""".khg files built from docs/khg.md alone, with right checksums around right and wrong data."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

TYPES = ["u1", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"]
OFFSETS, TARGETS, WEIGHTS, NUMBERS, NAME_OFFSETS, NAMES, FAULT = range(1, 8)
SECTIONS = {
    OFFSETS: ("<u8", [0, 2, 3, 5, 5]),
    TARGETS: ("<u4", [1, 2, 0, 0, 2]),
    WEIGHTS: ("<f8", [0.1, -2, 0.1, -2, 3]),
    NAME_OFFSETS: ("<u8", [0, 2, 5, 7, 12]),
    NAMES: ("u1", list(b"a\0bc\0d\0lone\0")),
}
EDGES = "source,target,weight,type\na,bc,0.1,Undirected\na,d,-2.0,Undirected\nd,d,3.0,Undirected\n"
VERTEX_LABELS, VERTEX_OFFSETS, VERTEX_TEXTS, ARC_LABELS, ARC_OFFSETS, ARC_TEXTS = range(8, 14)
NONE = 2**32 - 1
LABELS = {
    VERTEX_LABELS: ("<u4", [0, NONE, 1, 0]),
    VERTEX_OFFSETS: ("<u8", [0, 2, 6]),
    VERTEX_TEXTS: ("u1", list(b"A\0B C\0")),
    ARC_LABELS: ("<u4", [0, NONE, 0, NONE, 1]),
    ARC_OFFSETS: ("<u8", [0, 2, 6]),
    ARC_TEXTS: ("u1", list(b"x\0" + b"007\0")),
}
NO_TEXT = {NAME_OFFSETS: None, NAMES: None}


def build(changes=(), version=1, flags=0, vertices=4, arcs=5, edges=3, first=0, optional=()):
    sections = {kind: each for kind, each in (SECTIONS | dict(changes)).items() if each}
    start, table, body = 64 + 32 * len(sections), b"", b""
    for kind, (dtype, values) in sections.items():
        content = np.array(values, dtype).tobytes()
        body += bytes(-(start + len(body)) % 64)
        fields = kind, TYPES.index(dtype), kind in optional, zlib.crc32(content)
        table += struct.pack("<4I2Q", *fields, start + len(body), len(content))
        body += content
    counts = start + len(body), vertices, arcs, edges, first
    front = struct.pack("<3I5Q", version, flags, len(sections), *counts) + table
    return b"\x89KHG\r\n\x1a\n" + struct.pack("<I", zlib.crc32(front)) + front + body


def test_version_1_opens_and_is_what_we_write(kinhop, tmp_path):
    stored = Path(__file__).parent / "files/version-1.khg"
    assert stored.read_bytes() == build()
    assert kinhop("convert", stored, "-", "--to", "csv").stdout == EDGES
    kinhop("convert", stored, tmp_path / "copy.khg")
    assert (tmp_path / "copy.khg").read_bytes() == build()


def test_labels_open_and_are_what_we_write(kinhop, tmp_path):
    file = build(LABELS, optional=LABELS)
    lines = ["t 4 3", "v 0 A 2", "v 1", 'v 2 "B C" 2', "v 3 A 0", "e 0 1 x", "e 0 2", "e 2 2 007"]
    assert kinhop("convert", "-", "-", "--to", "tve", stdin=file).stdout.splitlines() == lines
    kinhop("convert", "-", tmp_path / "copy.khg", stdin=file)
    assert (tmp_path / "copy.khg").read_bytes() == file
    assert kinhop.info("-", "--edge-labels", "none", stdin=file)["edge_labels"] == "0"


def test_a_later_optional_section_is_skipped(kinhop):
    file = build({99: ("u1", [1, 2, 3])}, optional=[99])
    assert kinhop("convert", "-", "-", "--to", "csv", stdin=file).stdout == EDGES


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (build(version=2), "later kinhop"),
        (build(flags=2), "later kinhop"),
        (build({99: ("u1", [1])}), "later kinhop"),
        (build(vertices=2**40), "more vertices"),
        (build(vertices=5), "do not match"),
        (build(edges=4), "count of edges"),
        (build({TARGETS: None}), "do not match"),
        (build({OFFSETS: ("<u8", [0, 3, 2, 5, 5])}), "offsets"),
        (build({OFFSETS: ("<u8", [0, 2, 3, 5, 9])}), "offsets"),
        (build({TARGETS: ("<u4", [1, 2, 0, 0, 4])}), "does not exist"),
        (build({TARGETS: ("<u4", [2, 1, 0, 0, 2])}), "out of order"),
        (build({TARGETS: ("<u4", [1, 3, 0, 0, 2])}), "only one way"),
        (build({WEIGHTS: ("<f8", [0.1, -2, 0.2, -2, 3])}), "only one way"),
        (build({WEIGHTS: ("<f4", [1, 1, 1, 1, np.nan])}), "NaN"),
        (build({WEIGHTS: ("<u8", [1] * 5)}), "do not match"),
        (build({WEIGHTS: None, FAULT: ("u1", list(b"No end"))}), "do not match"),
        (build({NAME_OFFSETS: ("<u8", [0, 2, 4, 7, 12])}), "names"),
        (build({NAME_OFFSETS: ("<u8", [0, 2, 99, 7, 12])}), "names"),
        (build({**NO_TEXT, NUMBERS: ("<u8", [1, 5, 5, 9])}), "names"),
        (build(NO_TEXT, first=2**64 - 2), "names"),
        (build(LABELS | {VERTEX_LABELS: ("<u4", [0, 2, 1, 0])}), "labels"),
        (build(LABELS | {VERTEX_LABELS: None}), "labels"),
        (build(LABELS | {VERTEX_OFFSETS: ("<u8", [])}), "labels"),
        (build(LABELS | {VERTEX_OFFSETS: ("<u8", [0, 9, 6])}), "labels"),
        (build(LABELS | {VERTEX_TEXTS: ("u1", list(b"A\0B\0C\0"))}), "labels"),
        (build(LABELS | {ARC_LABELS: ("<u4", [0, 0, 0, 0])}), "labels"),
        (build(LABELS | {ARC_LABELS: ("<u4", [0, 0, 1, 0, 1])}), "only one way"),
        (build()[:-1], "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rules_hold_without_checksums(kinhop, file, words):
    assert words in kinhop("info", "-", "--no-verify", stdin=file, status=1).stderr


def test_no_verify_skips_the_checksums(kinhop):
    file = build().replace(b"lone", b"lane")
    assert "checksum" in kinhop("info", "-", stdin=file, status=1).stderr
    assert "lane" in kinhop.ranks("-", "--no-verify", stdin=file)


def test_read_options_are_honoured_or_refused(kinhop):
    info = kinhop.info("-", "--directed", stdin=build())
    assert (info["direction"], info["edges"]) == ("directed", "5")
    info = kinhop.info("-", "--undirected", stdin=build(flags=1, edges=5))
    assert (info["direction"], info["arcs"], info["weight_sum"]) == ("undirected", "9", "-0.8")
    for option in "--columns=1,2", "--separator=,", "--header", "--vertices=4":
        assert option.split("=")[0] in kinhop("info", "-", option, stdin=build(), status=2).stderr


def test_a_weight_fault_is_kept(kinhop, tmp_path):
    kinhop("convert", "-", tmp_path / "g.khg", stdin="1 2 1\n2 1 nan\n")
    assert "line 2" in kinhop("pagerank", tmp_path / "g.khg", "--weighted", status=1).stderr


def test_checksums_of_many_blocks_equal_zlib(kinhop, tmp_path):
    count = 300_000
    ring = {OFFSETS: ("<u8", range(count + 1)), TARGETS: ("<u4", np.roll(range(count), -1))}
    file = build(
        {**ring, **NO_TEXT, WEIGHTS: None}, flags=1, vertices=count, arcs=count, edges=count
    )
    kinhop("convert", "-", tmp_path / "g.khg", "--threads", 3, stdin=file)
    assert (tmp_path / "g.khg").read_bytes() == file
