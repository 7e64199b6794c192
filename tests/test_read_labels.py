"""Labels from a file and from a column, and what the writers keep of them."""

import csv
import gzip
import io

import pytest
from conftest import parse_table
from hypothesis import given
from hypothesis import strategies as st

EDGES = "source,target\nann,bo\nbo,cy\ncy,di\n"
LABELS = ["Person", "Big bank", "007", None]


@pytest.fixture
def labelled(kinhop, tmp_path):
    """Converts edges and a list of labels to t/v/e, and returns the finished process."""

    def run(labels, *options, edges=EDGES, status=0):
        path = tmp_path / "labels.txt"
        path.write_bytes(labels.encode() if isinstance(labels, str) else labels)
        job = "convert", "-", "-", "--to", "tve", "--labels", path, "--undirected", "-q"
        return kinhop(*job, *options, stdin=edges, status=status)

    return run


def labels_of(done):
    return [[*row, None][2] for row in parse_table(done.stdout, " ") if row[0] == "v"]


PLAIN = "ann,Person\nbo,Big bank\ncy,007\n"
LISTS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "blanks": PLAIN.replace(",", "  "),
    "quotes": 'ann "Person"\n"bo" "Big bank"\ncy 007\ndi \n',
    "Windows": "\ufeff" + PLAIN.replace(",", ";").replace("\n", "\r\n") + ";\r\n",
    "gzip": gzip.compress(PLAIN.encode()),
    "header": "Vertex, Label\n" + PLAIN,
    "header and blanks": ("vertex,label\n" + PLAIN).replace(",", " "),
    "half-known header": "who,type\n" + PLAIN,
    "title": "Accounts of 2024\n\nid,label\n# note\n" + PLAIN,
    "margin": "," + PLAIN.replace("\n", "\n,"),
    "repeats and gaps": PLAIN + "ann,Person\ndi,\nbo,\n",
    "joined": "id,label\nann,Person\nid,label\nbo,Big bank\ncy,007\n",
    "reversed": "label,node\nPerson,ann\nBig bank,bo\n007,cy\n",
    "pandas": ",name,age,class\n0,ann,3,Person\n1,bo,4,Big bank\n2,cy,5,007\n",
    "Series": ",0\n" + PLAIN,
    "R": '"id" "label"\n"1" "ann" "Person"\n"2" "bo" "Big bank"\n"3" "cy" "007"\n',
    "Gephi": "Id,Label,Category\n" + PLAIN.replace(",", ",,"),
    "ids and names": "id,name,label\n7,ann,Person\n8,bo,Big bank\n9,cy,007\n",
    "Neo4j": "userId:ID,age:int,:LABEL\nann,3,Person\nbo,4,Big bank\ncy,5,007\n",
}


@pytest.mark.parametrize("form", LISTS)
def test_lists_give_the_same_labels(labelled, form):
    done = labelled(LISTS[form])
    assert labels_of(done) == LABELS
    assert "labels.txt" not in done.stderr


def test_a_first_row_is_judged_by_the_graph(labelled):
    assert labels_of(labelled("ann group\nbo type\n")) == ["group", "type", None, None]
    assert labels_of(labelled("ed group\nbo group\n")) == [None, "group", None, None, "group"]
    done = labelled("customer,segment\n" + PLAIN)
    assert labels_of(done) == LABELS
    assert 'line 1: "customer,segment" is skipped' in done.stderr


def test_other_names_become_isolated_vertices(labelled, device):
    done = labelled("9 A\n3 B\n0 C\n4 D\n", "--device", device, edges="5 3 x\n3 7 y\n")
    vertices = "v 0 C 0\nv 3 B 2\nv 4 D 0\nv 5\nv 7\nv 9 A 0\n"
    assert done.stdout == "t 6 2\n" + vertices + "e 3 5 x\ne 3 7 y\n"
    assert 'line 1: no edge has "9" or 2 more' in done.stderr


def test_an_added_name_may_be_text_among_numbers(kinhop, tmp_path):
    (tmp_path / "l").write_text("3 A\nzed B\n4 A\n")
    kinhop("convert", "-", tmp_path / "g.khg", "--labels", tmp_path / "l", stdin="5 3 1.5\n")
    distances, _ = kinhop.paths("sssp", tmp_path / "g.khg", "--source", 5)
    assert distances == {"3": 1.5, "5": 0, "zed": float("inf"), "4": float("inf")}


def test_a_stored_graph_takes_labels_and_a_new_direction(kinhop, labelled, tmp_path):
    kinhop("convert", "-", tmp_path / "g.khg", stdin="5 3 x\n3 5 y\n")
    done = labelled("4 A\n5 B\n", edges=(tmp_path / "g.khg").read_bytes())
    assert done.stdout == "t 3 2\nv 3\nv 4 A 0\nv 5 B 2\ne 3 5 y\ne 3 5 x\n"


def test_a_list_replaces_the_labels_of_a_format(labelled):
    graph = "t 2 1\nv 0 A\nv 1 B\ne 0 1\n"
    assert labels_of(labelled("1 C\n", edges=graph)) == [None, "C"]
    assert 'no vertex "2"' in labelled("1 C\n2 C\n", edges=graph, status=1).stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PLAIN + "bo,Shop\n", 'line 4: "bo" is labelled "Shop" here and "Big bank" above'),
        (PLAIN + "ed,A\ned,B\n", 'line 5: "ed" is labelled "B"'),
        (PLAIN + "di,Shop,Inc\n", "line 4: the row"),
        (PLAIN + "di\n", "line 4: the row"),
        (PLAIN + ",Shop\n", "line 4: the vertex is empty"),
        ("ann A 3\nbo B 4\n", "line 1: the row"),
        ('ann A\nbo "B" C\n', "line 2: there is more"),
        ("id,age,town\nann,3,Oslo\n", "is called label"),
        ("id,label\nAnn,A\nBo,B\n", 'did you mean "ann"'),
        ("ann\nbo\n", "no lines of a vertex and a label"),
        ("", "no lines of a vertex and a label"),
    ],
)
def test_faulty_lists_are_refused(labelled, text, words):
    assert words in labelled(text, status=1).stderr


def test_standard_input_holds_one_file(kinhop):
    assert "both" in kinhop("info", "-", "--labels", "-", stdin=EDGES, status=2).stderr


def edge_labels(kinhop, text, *options):
    header, *rows = parse_table(kinhop("convert", "-", "-", *options, stdin=text).stdout)
    return [row[-1] for row in rows] if header[-1] == "label" else None


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1 2 pays\n2 3 007\n3 4 owns\n3 5\n", [], ["pays", "007", "owns", ""]),
        ("1 -> 2 pays\n", [], ["pays"]),
        ("1 2 5\n2 3 6\n", [], None),
        ("1 2 {'color': 'red'}\n", [], None),
        ("1 2 007\n2 3 7\n", ["--edge-labels", 3], ["007", "7"]),
        ("1 2 pays\n", ["--edge-labels", "none"], None),
        ("a pays b\n", ["--edge-labels", 2, "--columns", "1,3"], ["pays"]),
        ("who,whom,How\na,b,pays\n", ["--edge-labels", "how"], ["pays"]),
        ('source,target,label\na,b,"say ""hi"" ""x"\n', [], ['say "hi" "x']),
        ("source,target,weight,Relation\na,b,1,pays\n", [], ["pays"]),
        (":START_ID,:END_ID,:TYPE\na,b,PAYS\n", [], ["PAYS"]),
        ("Source,Target,Type,Id,Label\na,b,Directed,0,\n", [], None),
        ("Source,Target,Type,Kind,Label\na,b,Directed,pays,\n", [], ["pays"]),
        ("Source,Target,Type,Label\na,b,Undirected,x\nb,c,Directed,y\n", [], ["x", "x", "y"]),
        ("source,target,label\n" + "a,b,\n" * 70 + "b,c,late\n", [], [""] * 70 + ["late"]),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_the_column_of_edge_labels(kinhop, text, options, expected):
    assert edge_labels(kinhop, text, *options) == expected


@pytest.mark.parametrize(
    ("column", "words"),
    [("how", 'called "how"'), (4, "not among the 3"), (0, "from 1"), (2, "ends")],
)
def test_a_wrong_column_is_refused(kinhop, column, words):
    assert words in kinhop("info", "-", "--edge-labels", column, stdin="a b c\n", status=1).stderr


def test_parts_have_their_own_columns(kinhop, tmp_path):
    (tmp_path / "1.csv").write_text("source,target,label\na,b,x\n")
    (tmp_path / "2.csv").write_text("label,source,target\ny,b,c\n")
    (tmp_path / "3.csv").write_text("c,d,z\n")
    rows = parse_table(kinhop("convert", tmp_path, "-").stdout)
    assert [row[2] for row in rows] == ["label", "x", "y", "z"]


TEXTS = st.text('ab07 \t\n",;#=é', max_size=3) | st.sampled_from(["Undirected", "1.5", "NA"])


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), TEXTS), max_size=6),
    st.sampled_from(["g.csv", "g.txt", "g.tve", "g.khg"]),
    st.sampled_from(["--directed", "--undirected"]),
)
def test_edge_labels_read_back(kinhop, tmp_path, edges, name, direction):
    edges = [(0, 0, "x"), *edges]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([("source", "target", "how"), *edges])
    path = tmp_path / name
    kinhop("convert", "-", path, "--edge-labels", "how", "--directed", stdin=text.getvalue())
    header, *rows = parse_table(kinhop("convert", path, "-", direction).stdout)
    if direction == "--undirected":
        edges = [(*sorted(edge[:2]), edge[2]) for edge in edges]
    assert "weight" not in header
    assert sorted((int(row[0]), int(row[1]), row[-1]) for row in rows) == sorted(edges)


def test_writers_say_what_they_leave_out(kinhop):
    graph = "t 2 1\nv 1 A\nv 2 B\ne 1 2 x\n"
    for form, lost in ("mtx", {"vertices", "edges"}), ("csv", {"vertices"}), ("tve", set()):
        said = kinhop("convert", "-", "-", "--to", form, stdin=graph).stderr
        assert {whose for whose in ("vertices", "edges") if f"labels of {whose}" in said} == lost
    said = kinhop("convert", "-", "-", "--to", "tve", stdin="a b 1\n").stderr
    assert all(words in said for words in ("renumbered", "weights", "--directed"))


def test_the_largest_component_keeps_its_labels(kinhop, tmp_path):
    graph = "t 3 2\nv 0 A\nv 1 B\nv 2 C\ne 0 0 x\ne 1 2 y\n"
    kinhop("wcc", "-", "--largest", "-o", tmp_path / "part.tve", stdin=graph)
    assert (tmp_path / "part.tve").read_text() == "t 2 1\nv 1 B 1\nv 2 C 1\ne 1 2 y\n"
