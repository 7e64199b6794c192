"""Files of t, v and e lines, as the programs that use them write them."""

import gzip
import random

import pytest

VERTICES = "v 0 A\nv 1 007\nv 2 A\nv 3 B\n"
EDGES = "e 0 1\ne 2 1\ne 2 2\n"
BODY = VERTICES + EDGES
WRITTEN = "t 4 3\nv 0 A 1\nv 1 007 2\nv 2 A 2\nv 3 B 0\ne 0 1\ne 1 2\ne 2 2\n"

FORMS = {
    "degrees": WRITTEN,
    "no degrees": "t 4 3\n" + BODY,
    "count of labels": "t 4 3 3\n" + BODY,
    "numbered 0": "t 0 4\n" + BODY,
    "numbered 1": "t 1 4 \n" + BODY,
    "numbered 17": "t 17 4\n" + BODY,
    "gSpan": "t # 0\n" + BODY + "t # -1\n",
    "gSpan's support": "t # 5 * 12\n" + BODY,
    "GSI": "t # 0\n4 3 3 1\n" + BODY + "t # -1\n",
    "GraMi": "# t 1\n" + BODY,
    "interleaved": "v 3 B\nv 0 A\ne 0 1\nv 1 007\ne 2 1\nv 2 A\ne 2 2\n",
    "Windows": "\ufeff" + WRITTEN.replace("\n", "\r\n"),
    "typed": "% note\n\n T 4  3\n" + BODY.upper().replace("\n", " \n\n# note\n").rstrip(),
    "tabs": WRITTEN.replace(" ", "\t"),
    "spreadsheet": "t;4;3;\n" + BODY.replace(" ", ";").replace("\n", ";\n") + ";;;\n",
    "title": "Proteins, May\n" + WRITTEN,
    "gzip": gzip.compress(WRITTEN.encode()),
}


def rewrite(kinhop, text, *options):
    return kinhop("convert", "-", "-", "--to", "tve", *options, stdin=text).stdout


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_one_graph(kinhop, form):
    assert rewrite(kinhop, FORMS[form]) == WRITTEN


def test_sparse_ids_and_labels_are_kept(kinhop):
    wide = 2**64 - 1
    text = f't # 0\nv {wide} "a b"\nv 5\ne {wide} 5 y\ne 5 {wide}\ne 5 {wide} "x ""1"""\n'
    edges = f'e 5 {wide} y\ne 5 {wide}\ne 5 {wide} "x ""1"""\n'
    assert rewrite(kinhop, text) == f't 2 3\nv 5\nv {wide} "a b" 3\n' + edges
    assert kinhop.info("-", "--edge-labels", "none", stdin=text)["edge_labels"] == "0"
    assert kinhop.info("-", "--directed", stdin=text)["arcs"] == "3"


FAULTS = [
    ("t # 0\n" + BODY + "t # 1\n" + BODY, "line 9: a second graph"),
    ("t # 0\nv 0 A\nt # 1\nv 0 A\n", "line 3: a second graph"),
    (BODY + "\nv 1 A\n", "line 9: vertex 1 is declared for the second time"),
    ("t 4 4\n" + VERTICES + "e 0 1\n\ne 0 7\ne 9 1\ne 1 2\n", "line 8: vertex 7 is an end"),
    ("t 4 4\n" + BODY, "line 8: the file ends after 3 of the 4 edges"),
    ("t 5 4\n" + VERTICES, "ends after 4 of the 5 vertices"),
    ("t 1 9\n" + VERTICES, "ends after 4 of the 9 vertices"),
    ("t 4 2\n" + BODY, "line 8: there are more edges than the 2"),
    ("t 3 3\n" + BODY, "line 5: there are more vertices than the 3"),
    ("t 4 3\n" + BODY[:-3], "line 8: an edge is"),
    ("t 4 3\n" + BODY + "e 0 1 two words\n", "line 9: an edge is"),
    ("t 1 0\nv 0 New York\n", "line 2: a vertex is"),
    ("t 2 1\nv a X\nv b X\ne a b\n", 'line 2: the id "a"'),
    ("t 4 3\n" + BODY + "x 1 2\n", 'line 9: the line begins with "x"'),
    ("t 0 2 2\n0 6 1 1\n1 6 1 0\n", 'line 2: the line begins with "0"'),
]


@pytest.mark.parametrize(("text", "words"), FAULTS, ids=range(len(FAULTS)))
def test_faults_name_their_line(kinhop, text, words):
    assert words in kinhop("info", "-", stdin=text, status=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "t v\nv e\ne t\n",
        "t 1\nv 2\ne 3\n",
        "v 1 5\nv 2 3\n",
        "v 1 5\ne 2 3\n",
        "t v 1\nv e 2\n",
        "t 1 0.5\nv 2 0.3\n",
    ],
)
def test_vertices_may_be_called_t_v_and_e(kinhop, text):
    info = kinhop.info("-", stdin=text)
    assert (info["format"], info["edges"]) == ("edgelist", str(text.count("\n")))


@pytest.mark.parametrize(
    "text", ["source target weight\nt 1 2\nv 0 5\n", 'source,target\na,"b\nt 6 6\nv 0 c"\n']
)
def test_a_header_is_not_taken_for_a_title(kinhop, text):
    assert kinhop.info("-", stdin=text)["header"] == "yes"


def test_the_ending_graph_is_shared_with_metis(kinhop, tmp_path):
    for text, expected in ("v 0 A\n", "tve"), ("t 0 0\n", "tve"), ("2 1\n2\n1\n", "metis"):
        (tmp_path / "g.graph").write_text(text)
        assert kinhop.info(tmp_path / "g.graph")["format"] == expected


def test_many_chunks_on_any_threads(kinhop, tmp_path):
    pick = random.Random(1).randrange
    count = 30_000
    edges = [(*sorted((pick(count), pick(count))), f"r{pick(999)}") for _ in range(2 * count)]
    lines = [f"v {vertex} L{vertex % 777}" for vertex in range(count)]
    lines += [f"e {b} {a} {label}" for a, b, label in edges]
    path = tmp_path / "g.lg"
    path.write_text("\n".join(lines))
    for threads in 1, 3:
        kinhop("convert", path, tmp_path / f"{threads}.khg", "--threads", threads)
    assert (tmp_path / "1.khg").read_bytes() == (tmp_path / "3.khg").read_bytes()
    _, *written = rewrite(kinhop, (tmp_path / "3.khg").read_bytes()).splitlines()
    assert [line.rsplit(" ", 1)[0] for line in written[:count]] == lines[:count]
    edges.sort(key=lambda edge: edge[:2])
    assert written[count:] == [f"e {a} {b} {label}" for a, b, label in edges]


@pytest.mark.parametrize("name", ["hprd", "yeast"])
def test_real_files_are_written_back_unchanged(kinhop, data, name):
    packed = (data / f"matching/{name}.graph.gz").read_bytes()
    assert rewrite(kinhop, packed) == gzip.decompress(packed).decode()
