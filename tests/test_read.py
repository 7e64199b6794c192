"""Edge lists as people save them, and input that is no graph."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import pytest
from conftest import parse_table
from hypothesis import given
from hypothesis import strategies as st


@pytest.fixture
def saved(tmp_path):
    def save(content, name="graph.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def edges_of(kinhop, *arguments, **options):
    """The edges, sorted, and what was said on the way."""
    done = kinhop("convert", arguments[0], "-", *arguments[1:], **options)
    header, *rows = parse_table(done.stdout)
    weights = [header.index("weight")] if "weight" in header else []
    return sorted((*row[:2], *(float(row[i]) for i in weights)) for row in rows), done.stderr


TRIANGLE = [("1", "2", 1.5), ("2", "3", 2), ("3", "1", 1250)]
SAME_TRIANGLE = [
    "1 2 1.5\n2 3 2\n3 1 1250",
    "\ufeff1\t2\t1.5\r\n2\t3\t2\r\n3\t1\t1250\r\n",
    "1,2,1.5\r2,3,2\r3,1,1250\r",
    "  1   2 \t1.5 \n\n# no\n2 3 +2\n  % no\n3 1 1.25e3\n\n\n",
    "1 2\t1.5\n2 3\t2\n3 1\t1250\n",
    "1 2 1,5\n2 3 2,0\n3 1 1250,0\n",
    "1;2;1,5\n2;3;2\n;;\n3;1;1.250,0\n",
    "1;2;1,500\n2;3;2,0\n3;1;1250\n",
    '1,2,1.5\n2,3,2\n3,1,"1,250"\n',
    "1, 2, 1.5\n2 , 3 , 2\n3, 1, 1250\n",
    "1 -> 2 1.5\n2 -> 3 2\n3 -> 1 1250\n",
    "% asym positive\n1\t2\t\t1.5 7\n2\t3\t\t2 7\n3\t1\t\t1250 7\n",
    "% asym\n1, 2, 1.5\n2, 3, 2\n3, 1, 1250\n",
    "1 2 0.15D+01\n2 3 2.0d0\n3 1 0.125000000000000000000000D+04\n",
    "1|2|1.5\n2|3|2\n3|1|1250\n",
    "sep=;\n1;2;1,5\n2;3;2\n3;1;1250\n",
    '"1","2","1.5"\n"2","3","2"\n"3","1","1250"\n',
    "Our links, by month\n\nSource,Target,Weight\n1,2,1.5\n2,3,2\n3,1,1250\n",
    "Links;;\n;;\nwho;whom;count\n1;2;1,5\n2;3;2\n3;1;1250\n",
    "WEIGHT\tto_id\tFromNodeId\n1.5\t2\t1\n2\t3\t2\n1250\t1\t3\n",
    ",a,b,c\n0,1,2,1.5\n1,2,3,2\n2,3,1,1250\n",
    ",0,1,2\n0,1,2,1.5\n1,2,3,2\n2,3,1,1250\n",
    ",Unnamed: 0,a,b,c\n0,0,1,2,1.5\n1,1,2,3,2\n2,2,3,1,1250\n",
    "index,neighbour,distance\n3,1,1250\n1,2,1.5\n2,3,2\n",
    '"x" "y" "z"\n"7" 1 2 1.5\n"3" 2 3 2\n"5" 3 1 1250\n',
    '"weight";"to";"from"\n"a";1,5;2;1\n"b";2;3;2\n"c";1250;1;3\n',
    ",1,2,1.5\n,2,3,2\n,3,1,1250\n",
    "1 -- 2 1.5\n2 -- 3 2\n3 -- 1 1250\n",
    ":START_ID(A),at:int,b:END_ID(B),weight:float\n1,9,2,1.5\n2,9,3,2\n3,9,1,1250\n",
    "~id,~from,~to,Weight (kg)\ne,1,2,1.5\nf,2,3,2\ng,3,1,1250\n",
    "| from | to | weight |\n|---|---|--:|\n| 1 | 2 | 1.5 |\n| 2 | 3 | 2 |\n| 3 | 1 | 1250 |\n",
    "source target distance\n1 2 1.5\n2 3 2\n3 1 1250\n",
    'source,note,target,weight\n1,"a,\n""b""",2,1.5\n2,,3,2\n3,5" nail,1,1250\n',
    "1 2 {'weight': 1.5}\n2 3 {'a': 1, 'weight': 2}\n3 1 {'weight': np.int64(1250), 'b': 0}\n",
]


@pytest.mark.parametrize("text", SAME_TRIANGLE)
def test_a_messy_file_reads_as_the_clean_one(kinhop, text):
    edges, said = edges_of(kinhop, "-", stdin=text)
    assert edges == TRIANGLE
    assert "warning" not in said


@pytest.mark.parametrize(
    ("text", "edges", "warning"),
    [
        ("007 7\nc# 7\n", [("007", "7"), ("c#", "7")], None),
        (
            "New York,Rome\nRome,La Paz\n",
            [("New York", "Rome"), ("Rome", "La Paz")],
            None,
        ),
        ('"Up"_(film)\ta\na\tb\n', [('"Up"_(film)', "a"), ("a", "b")], None),
        ("a b road\nb c rail\n", [("a", "b"), ("b", "c")], None),
        ("a b {}\nb c {}\n", [("a", "b"), ("b", "c")], None),
        ("u v\nv w\n", [("u", "v"), ("v", "w")], None),
        ("node1 node2\nnode3 node4\n", [("node1", "node2"), ("node3", "node4")], None),
        ("node1,node2\nAnn,Bob\n", [("Ann", "Bob")], None),
        ("a,b\nfrom,to\n", [("a", "b"), ("from", "to")], "--header"),
        ('"","x","y"\n"1","a","b"\n', [("a", "b")], None),
        ('"x" "y"\n"1" "a" "b"\n"2" "b" "c"\n', [("a", "b"), ("b", "c")], None),
        ("_c0,_c1\na,b\n", [("a", "b")], None),
        ("from,to\na,b\n\ufefffrom,to\n", [("a", "b")], "line 3: the header"),
        ("from,to\n# a, b\n#a,b\nb,c\n", [("b", "c")], "line 3: the line starts with #"),
        ("1 2\n(1 row)\n", [("(1", "row)"), ("1", "2")], 'line 2: "(1" is not a plain'),
        ("from,to\n1,2.0\n", [("1", "2.0")], 'line 2: "2.0" is not a plain'),
        ("1e1 2\n2 3\n3 10\n", [("1e1", "2"), ("2", "3"), ("3", "10")], 'line 1: "1e1" is not'),
        ("1 apple\n", [("1", "apple")], None),
        ("3 3\n0 1\n1 2\n2 0\n", [("0", "1"), ("1", "2"), ("2", "0"), ("3", "3")], "to count"),
        (
            "id,a,b\n1,7,8\n2,8,9\n3,9,7\n",
            [("1", "7", 8), ("2", "8", 9), ("3", "9", 7)],
            "number the rows",
        ),
        ("Title\n1 2\n", [("1", "2")], None),
        ("who,whom\nAnn,Bob\n", [("Ann", "Bob"), ("who", "whom")], "--header"),
        ("start end\nend x\n", [("end", "x"), ("start", "end")], "--header"),
        (
            "from,to\na,b\nfrom,to\nb,c\n",
            [("a", "b"), ("b", "c")],
            "line 3: the header",
        ),
        (
            "a b\nb c\nc d e\na d\n",
            [("a", "b"), ("a", "d"), ("b", "c"), ("c", "d")],
            "line 3",
        ),
        ("# Nodes: 2 Edges: 5\n1 2\n", [("1", "2")], "says 5"),
        ("% asym\nNew York\tLa Paz\n", [("New York", "La Paz")], None),
        ("a b 1d3\nb c 2d4\n", [("a", "b"), ("b", "c")], None),
        ("% bip\n1 1\n2 1\n", [("1", "3"), ("2", "3")], "bipartite"),
        (
            "Source,Target,Type\na,b,Undirected\nb,c,Directed\nc,c,undirected\n",
            [("a", "b"), ("b", "a"), ("b", "c"), ("c", "c")],
            None,
        ),
        ("0,1\nann,bob\n", [("0", "1"), ("ann", "bob")], "--header"),
        ("# made today\n# target source\n1 2\n", [("1", "2")], "--columns 2,1"),
        ("# source,target\n1,2\n", [("1", "2")], None),
        ("# links to and from pages\n1 2\n", [("1", "2")], None),
    ],
)
def test_names_headers_and_doubts(kinhop, text, edges, warning):
    found, said = edges_of(kinhop, "-", stdin=text)
    assert found == edges
    assert warning in said if warning else "warning" not in said


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ("AA,24,p{u},{u},p{v},{v}", "--columns 3,5"),
        ("{u},p{u},p{v}", "--columns 2,3"),
        ("{u},{v},{u},{v}", None),
        ("p{u},p{v},{u},2020-01-0{v}", None),
        ("p{u},{v},{u},2020-01-0{v},buy", None),
        ("{u},{v},1,team{u},team{v}", None),
        ("p{u},{v},1,team{u},team{u}", None),
    ],
)
def test_edges_that_seem_to_be_in_other_columns(kinhop, row, advice):
    text = "".join(row.format(u=u, v=(u + 2) % 7) + "\n" for u in range(7))
    said = kinhop("info", "-", stdin=text).stderr
    assert advice in said if advice else "--columns" not in said
    assert "warning" not in kinhop("info", "-", "--columns", "1,2", stdin=text).stderr


@pytest.mark.parametrize(
    ("options", "edges"),
    [
        (["--header"], [("a", "b,c", 1)]),
        (["--columns", "Y,x,w"], [("b,c", "a", 1)]),
        (["--no-header", "--columns", "3,1"], [("1", "a"), ("w", "x")]),
    ],
)
def test_options_overrule_detection(kinhop, options, edges):
    text = "x:y:w\na:b,c:1\n"
    assert edges_of(kinhop, "-", "--separator", ":", *options, stdin=text)[0] == edges


@pytest.mark.parametrize(
    ("text", "columns", "edges"),
    [
        ("x y\n1 7 8\n2 8 9\n", "2,3", [("7", "8"), ("8", "9")]),
        ("x y\n1 7 8\n2 8 9\n", "y,x", [("8", "7"), ("9", "8")]),
        ("x y weight\n1 a b 5\n2 b c 6\n", "2,3", [("a", "b", 5), ("b", "c", 6)]),
        ("from to\n1 7 8\n2 8 9\n", "1,2,3", [("1", "7", 8), ("2", "8", 9)]),
    ],
)
def test_columns_settle_a_short_header(kinhop, text, columns, edges):
    assert edges_of(kinhop, "-", "--columns", columns, stdin=text)[0] == edges


def test_a_count_of_the_edges_can_be_skipped(kinhop):
    found, said = edges_of(
        kinhop, "-", "--header", "--columns", "1,2", stdin="3 3\n0 1 5\n1 2 5\n2 0 5\n"
    )
    assert found == [("0", "1"), ("1", "2"), ("2", "0")]
    assert "warning" not in said


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("edges.txt", content)
    return archive.getvalue()


BAD_INPUT = {
    "empty": (b"", "is empty"),
    "comments": ("# nothing\n", "no edges"),
    "header": ("source,target\n", "only a header"),
    "short": ("1 2\n\n3\n4 5\n6\n", 'line 3: the row "3" has 1 field'),
    "no target": ("a,b\nc,\nb,c\n", "line 2: the target is empty"),
    "long": ("source,target,weight\na,b,1\nb,c,1,5\n", "line 3: the row"),
    "open quote": ('a,b\nb,"c\nc,d\n', "line 2: a quote"),
    "stray quote": ('a,b\nb,c\n"c,"d,e\n', "line 3: a quoted field"),
    "after quotes": ('a,"b\n\nb"\nc\nb,c\n', "line 4"),
    "binary": (bytes(range(256)), "binary"),
    "late zero": (b"1 2\n" * 50000 + b"3 \x004\n", "line 50001: there is a zero byte"),
    "utf-16": ("1 2\n".encode("utf-16"), "iconv"),
    "cut gzip": (gzip.compress(b"1 2\n" * 400000)[:-9], "cut off"),
    "damaged gzip": (gzip.compress(b"1 2\n")[:-8] + bytes(8), "damaged"),
    "text after gzip": (gzip.compress(b"1 2\n") + b"2 3\n", "other data follows"),
    "damaged member": (gzip.compress(b"1 2\n") + b"\x1f" + gzip.compress(b"2 3\n"), "damaged"),
    "cut member": (gzip.compress(b"1 2\n") + b"\x1f", "cut off"),
    "parquet": (b"PAR1\x15\x04", "read_parquet"),
    "zstd": (b"\x28\xb5\x2f\xfd\x00", "zstd -dc"),
    "bzip2": (bz2.compress(b"1 2\n"), "bzip2 -dc"),
    "xz": (lzma.compress(b"1 2\n"), "xz -dc"),
    "zip": (zipped("1 2\n"), "unzip -p"),
    "graphml": ('<?xml version="1.0"?>\n<graphml>\n', "GraphML"),
    "json": ('[{"source": 1, "target": 2}]', "JSON"),
    "dot": ("digraph G {\n a -> b\n}\n", "DOT"),
    "removals": ("% sym dynamic\n1 2 +1 7\n1 2 -1 8\n", "-1 removes an edge"),
    "clauses": ("p cnf 3 2\n1 2 0\n2 3 0\n", 'line 1: a DIMACS file of the kind "cnf"'),
    "sources": ("c x\np aux sp ss 2\ns 1\ns 2\n", 'line 2: a DIMACS file of the kind "aux"'),
    "tuples": ("(1, 2)\n(2, 3)\n", "tuples"),
    "row names": ("x\ty\n1\t7\t8\n2\t8\t9\n", "--columns 2,3"),
    "short first row": ('"a","b"\n"b","c","x"\n"c","a","y"\n', "one field fewer"),
    "matrix": ("0 1 0 1\n0 0 1 0\n1 0 0 0\n1 1 0 0\n", "adjacency matrix"),
    "named matrix": (",a,b,c\na,1,1,0\nb,0,0,1\nc,1,0,0\n", "adjacency matrix"),
    "numbered matrix": (",0,1,2\n0,0,1,0\n1,0,0,1\n2,1,0,0\n", "adjacency matrix"),
}


@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_names_its_file_and_cause(kinhop, saved, case):
    content, cause = BAD_INPUT[case]
    path = saved(content)
    message = kinhop("info", path, status=1).stderr
    assert str(path) in message
    assert cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,1\nb,c,\nc,a,x\n", "line 2: the weight is empty"),
        ("a b 1\nb c NaN\n", 'line 2: the weight "NaN"'),
        ("a b 1\nb c 1e999\n", 'line 2: the weight "1e999"'),
        ("source,target,weight\na,b,heavy\n", 'line 2: the weight "heavy"'),
        ("a;b;2\nb;c;1,500\n", 'line 2: the comma in the weight "1,500"'),
        ("a;b;2,5\nb;c;1.500\n", 'line 2: the point in the weight "1.500"'),
    ],
)
def test_a_bad_weight_stops_only_a_job_that_uses_it(kinhop, text, cause):
    assert sum(kinhop.ranks("-", stdin=text).values()) == pytest.approx(1)
    assert cause in kinhop("pagerank", "-", "--weighted", stdin=text, status=1).stderr


@pytest.mark.parametrize("weight", [2**53 + 1, 2**63 - 1, -(2**63)])
def test_whole_weights_stay_exact(kinhop, weight):
    assert f"\t{weight}\n" in kinhop("convert", "-", "-", stdin=f"a b {weight}").stdout


@pytest.mark.parametrize("names", [["30", "7", "5000000000"], ["3", "2", "4"], ["c", "1", "a b"]])
def test_a_file_declares_the_vertices(kinhop, saved, names):
    declared = ["--vertices", saved("vertex\n" + "\r\n".join(names), "vertices")]
    edge = f"{names[0]}\t{names[1]}\n"
    assert set(kinhop.ranks("-", *declared, stdin=edge)) == set(names)
    refusal = kinhop("info", "-", *declared, stdin=f"{edge}{names[0]}\t9\n", status=1).stderr
    assert 'line 2: "9" is not among' in refusal


@pytest.mark.parametrize(
    "text",
    [
        "a\nb\nname\nc, d\n",
        "Our people\n\nName\na\nb\nname\nc, d\n",
        "sep=;\nId;Label\na;A\nb;B\nname;N\nc, d;C\n",
        'Label,Id\nA,a\nB,b\nN,name\nC,"c, d"\n',
        'node,\na,\nb,\n,\nname,\n"c, d",\n',
        ',0\n0,a\n1,b\n2,name\n3,"c, d"\n',
        '"x"\n"1" "a"\n"2" "b"\n"3" "name"\n"4" "c, d"\n',
    ],
)
def test_the_vertices_may_be_a_column_of_a_table(kinhop, saved, text):
    ranks = kinhop.ranks(saved("a b\n"), "--vertices", "-", stdin=text)
    assert set(ranks) == {"a", "b", "name", "c, d"}


def test_an_empty_id_among_the_vertices_is_named(kinhop, saved):
    run = kinhop("info", saved("a b\n"), "--vertices", "-", stdin="id,x\na,1\n,2\nb,3\n", status=1)
    assert "line 3: the vertex is empty." in run.stderr


def test_text_above_numbered_vertices_is_a_heading(kinhop, saved):
    ranks = kinhop.ranks(saved("1 2\n"), "--vertices", "-", stdin="user\n1\n2\n5\n")
    assert set(ranks) == {"1", "2", "5"}


def test_a_count_declares_the_vertices(kinhop):
    assert kinhop.info("-", "--vertices", 5, stdin="0 4\n")["isolated"] == "3"
    assert 'line 1: "5"' in kinhop("info", "-", "--vertices", 5, stdin="0 5\n", status=1).stderr


def test_a_folder_is_its_parts(kinhop, saved):
    saved("source,target\na,b\n", "parts/part-1.csv")
    saved(gzip.compress(b"target,source\nc,b\n"), "parts/part-2.csv.gz")
    saved("", "parts/part-3.csv")
    saved("c,d", "parts/part-10.csv")
    saved("\0", "parts/.part-1.csv.crc")
    folder = saved("done", "parts/_SUCCESS").parent
    assert edges_of(kinhop, folder)[0] == [("a", "b"), ("b", "c"), ("c", "d")]
    saved("d,e\nf\n", "parts/part-11.csv")
    assert "part-11.csv, line 2" in kinhop("info", folder, status=1).stderr


@pytest.mark.parametrize("padding", [b"", gzip.compress(b""), bytes(512)], ids=len)
def test_gzip_members_are_joined(kinhop, padding):
    members = gzip.compress(b"1 2\n2 ") + padding + gzip.compress(b"3\n") + padding
    assert edges_of(kinhop, "-", stdin=members)[0] == [("1", "2"), ("2", "3")]


@pytest.mark.parametrize(
    "text",
    [
        "Title\nname;share\na;0,5\nb;3\na;0,5\n",
        "b 3,0\r\na 1,0",
        "who,share\na,1\nb,3\n",
        "Weight,Vertex\n1,a\n3,b\n",
        "weight,who\n1,a\n3,b\n",
        "Seeds,,\n,,\nvertex,note,weight\na,x,1\nb,y,3\n",
        ",0\na,1\nb,3\n",
        ",who,share\n0,a,1\n1,b,3\n",
        '"x"\n"a" 1\n"b" 3\n',
        '"v" "w"\n"1" "a" 1\n"2" "b" 3\n',
    ],
)
def test_vertex_weights_add_up_in_any_dialect(kinhop, saved, text):
    ranks = kinhop.ranks("-", "--alpha", 0, "--personalize", saved(text), stdin="a b\nb c\n")
    assert ranks == pytest.approx({"a": 0.25, "b": 0.75, "c": 0})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a 1\nz 2\n", 'line 2: the graph has no vertex "z"'),
        ("a x\nb 1\n", "line 1"),
        ("a 1\n\nvertex weight\nb 1\n", "line 3"),
    ],
)
def test_bad_vertex_weights(kinhop, saved, text, cause):
    done = kinhop("pagerank", "-", "--personalize", saved(text), stdin="a b\n", status=1)
    assert cause in done.stderr


NAMES = st.text("ab07 ,;\t\"'\r\n%{é", min_size=1, max_size=20) | st.integers(0, 2**64).map(str)
WEIGHTS = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.lists(st.tuples(NAMES, NAMES, WEIGHTS), min_size=1, max_size=30),
    st.sampled_from(",;\t "),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_quoted_tables_keep_every_byte(kinhop, edges, separator, line_end):
    text = io.StringIO(newline="")
    writer = csv.writer(
        text, delimiter=separator, lineterminator=line_end, quoting=csv.QUOTE_NONNUMERIC
    )
    writer.writerows([("source", "target", "weight"), *edges])
    assert edges_of(kinhop, "-", stdin=text.getvalue())[0] == sorted(edges)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "edge", [("Ann Lee", "Bob {the builder}"), ("a b", "c {d}"), ("a b", "{c}")]
)
def test_a_header_outweighs_braces_that_look_like_a_dictionary(kinhop, separator, edge):
    text = f"source{separator}target\n{separator.join(edge)}\n"
    assert edges_of(kinhop, "-", stdin=text)[0] == [edge]


@pytest.mark.parametrize("rows", ["1.0,2\n2.0,3\n", "1,2.0\n2,3.0\n"])
def test_one_column_of_floats_gets_a_warning(kinhop, rows):
    """pandas writes that for a column that once held NaN."""
    assert "not a plain whole" in kinhop("info", "-", stdin="source,target\n" + rows).stderr


def test_konect_with_a_name_further_down_keeps_its_tabs(kinhop):
    done = kinhop("convert", "-", "-", stdin="% asym unweighted\n1\t2\nNew York\tBoston\n")
    assert "New York\tBoston" in done.stdout


@pytest.mark.parametrize(
    ("option", "text"),
    [("--personalize", "vertex,weight\n#ai,15\nb,1\n"), ("--vertices", "id\n#ai\nb\nc\n")],
)
def test_a_listed_row_that_is_skipped_as_a_comment_gets_a_warning(kinhop, tmp_path, option, text):
    (tmp_path / "list.csv").write_text(text)
    done = kinhop("pagerank", "-", option, tmp_path / "list.csv", stdin="b c\nc b\n")
    assert "line 2: the line starts with #" in done.stderr


@pytest.mark.parametrize("row", ["ARROW1\tb", "abc\t1AY&SY"])
def test_a_name_may_spell_the_magic_of_a_container(kinhop, row):
    assert kinhop("convert", "-", "-", stdin=row).stdout == f"source\ttarget\n{row}\n"
