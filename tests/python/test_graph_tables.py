"""Graphs from tables, which must equal those from the same rows in a file."""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from graph_views import contents, edge_labels_of, edges_of

from _kinhop import native
from kinhop import Graph, KinhopWarning, pagerank, scc, sssp, wcc

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(2)
A, B, W = RANDOM.integers(0, 25, (3, 90))
WORDS = np.array([f'n {number}, "é"' for number in RANDOM.permutation(25)], object)
KINDS = np.array(["pays", "owns", "knows"])[W % 3]
TABLES = {
    "usual": {"source": A, "target": B, "weight": W / 4},
    "shuffled": {"Weight": W, "note": KINDS, "DST": B, "Src": A},
    "neo4j": {":END_ID(Person)": B, ":START_ID(Person)": A, "weight:int": W},
    "from and to": {"ToNodeId": WORDS[B], "FromNodeId": WORDS[A]},
    "by position": {"x": A, "y": B, "z": W},
    "third of text": {"x": A, "y": B, "z": WORDS[W]},
    "third of flags": {"x": A, "y": B, "oneway": W % 2 == 0},
    "third left empty": {"x": A, "y": B, "z": np.nan},
    "row numbers": {"Unnamed: 0": range(90), "x": A, "y": B},
    "sparse": {"source": A * 10**17, "target": B * 10**17},
    "unsigned": {"source": A.astype("uint64") + 2**63, "target": B},
    "negative": {"source": A - 9, "target": B - 9},
    "digits": {"source": A.astype(str), "target": B},
    "bipartite": {"source": WORDS[A], "target": B},
    "labels": {"source": A, "target": B, "weight": W, "Label": None, "relation": KINDS},
    "undirected": {"Source": A, "Target": B, "Type": "Undirected", "kind": KINDS},
    "mixed": {
        "Source": WORDS[A],
        "Target": WORDS[B],
        "Type": np.where(W % 2, "Undirected", "Directed"),
        "Weight": W,
        "Label": KINDS,
    },
}


def chunked(frame):
    """Each chunk of a text column has a dictionary of its own."""
    parts = []
    for rows in (frame[:7], frame[7:]):
        table = pa.table(rows).replace_schema_metadata()
        columns = [c.dictionary_encode() if "string" in str(c.type) else c for c in table.columns]
        parts.append(pa.table(columns, names=table.column_names))
    return pa.concat_tables(parts)


FORMS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "categories": lambda frame: frame.astype("category"),
    "nullable": lambda frame: frame.convert_dtypes(),
    "pandas on arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "records": lambda frame: frame.to_records(index=False),
    "arrow": pa.table,
    "batch": pa.RecordBatch.from_pandas,
    "sliced": lambda frame: pa.table(pd.concat([frame, frame], ignore_index=True))[len(frame) :],
    "chunked": chunked,
    "indexed": lambda frame: pa.table(frame.set_axis(np.arange(90) ** 2)),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_read_as_its_file_is(name, tmp_path):
    frame = pd.DataFrame(TABLES[name])
    frame.to_csv(tmp_path / "edges.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kinhop._calls.warn", lambda sentence: None)
        expected = contents(Graph(tmp_path / "edges.csv"))
    for form, convert in FORMS.items():
        assert contents(Graph(convert(frame))) == expected, form
    frame.to_parquet(tmp_path / "edges")
    assert contents(Graph(tmp_path / "edges")) == expected


FRAME = pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"], "c": [1, 2], "D": [0.5, 1.5]})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"columns": ("b", "a")}, [("y", "x"), ("z", "y")]),
        ({"columns": "a, b, d"}, [("x", "y", 0.5), ("y", "z", 1.5)]),
        ({"columns": [2, 1, 3]}, [("y", "x", 1), ("z", "y", 2)]),
        ({"weights": "D"}, [("x", "y", 0.5), ("y", "z", 1.5)]),
        ({"weights": FRAME.c * 2}, [("x", "y", 2), ("y", "z", 4)]),
        ({"weights": False}, [("x", "y"), ("y", "z")]),
        ({"edge_labels": "c"}, [("x", "y"), ("y", "z")]),
    ],
)
def test_choosing_columns(options, expected):
    assert edges_of(Graph(FRAME, **options)) == expected


def test_integer_headings_come_before_numbers():
    assert edges_of(Graph(pd.DataFrame([[7, 8, 9]]))) == [(7, 8, 9)]
    assert edges_of(Graph(pd.DataFrame([[7, 8, 9]]), columns=(1, 2))) == [(8, 9)]


def test_labels_and_declared_vertices(tmp_path):
    (tmp_path / "nodes.csv").write_text("id,size\nz,1\nw,2\nx,3\ny,4\n")
    labels = pd.Series({"y": "Bank", "w": 'a, "b"'})
    graph = Graph(FRAME, vertices=tmp_path / "nodes.csv", labels=labels, edge_labels="D")
    assert graph.names.tolist() == list("zwxy")
    assert graph.labels.tolist() == ["", 'a, "b"', "", "Bank"]
    assert edge_labels_of(graph) == ["0.5", "1.5"]
    assert Graph(pd.DataFrame({"a": [3], "b": [1]}), vertices=5).names.tolist() == [0, 1, 2, 3, 4]


def test_unused_categories_are_not_vertices():
    column = pd.Categorical(["9", "1"], ["", "x", "1", "9"])
    assert Graph(pd.DataFrame({"a": column, "b": column})).names.tolist() == [1, 9]


def test_a_table_without_rows():
    assert Graph(FRAME[:0]).vertex_count == Graph(pa.table(FRAME[:0])).vertex_count == 0


@pytest.mark.parametrize("form", sorted(set(FORMS) - {"chunked", "indexed"}))
@pytest.mark.parametrize("targets", [[1, 2, None], ["a", "b", None]])
def test_a_missing_end_is_refused_with_its_row(form, targets):
    with pytest.raises(ValueError, match=r"Row 2 \(from 0\) of the targets is missing"):
        Graph(FORMS[form](pd.DataFrame({"source": [1, 2, 3], "target": targets})))


@pytest.mark.parametrize("dtype", [object, "category", str])
def test_an_arrow_table_may_have_no_rows(dtype):
    frame = pd.DataFrame({"x": [], "y": [], "z": []}).astype(dtype)
    assert edges_of(Graph(pa.table(frame))) == []


@pytest.mark.parametrize("heading", ["kind", "label"])
def test_a_third_column_of_text_leaves_paths_to_count_edges(heading):
    frame = pd.DataFrame({"x": [0, 1], "y": [1, 2], heading: ["A1", "two\nlines, 2"]})
    assert sssp(frame, 0).distances.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("heading", "text"),
    [
        ("weight", "3 km"),
        ("cost", "3 km"),
        ("Distance (km)", "3 km"),
        ("z", "1,5"),
        ("z", [" 1", "far"]),
        ("z", "{'weight': 2}"),
    ],
)
def test_text_that_is_meant_as_weights_is_not_dropped(heading, text):
    frame = pd.DataFrame({"source": [0, 1], "target": [1, 0], heading: text})
    with pytest.warns(KinhopWarning, match="not a number"), pytest.raises(ValueError, match="NaN"):
        pagerank(frame, weighted=True)


@pytest.mark.parametrize("weights", [[1, None], ["1", "heavy"]])
def test_a_bad_weight_fails_only_jobs_that_use_it(weights):
    table = pa.table({"source": [0, 1], "target": [1, 0], "weight": weights})
    with pytest.warns(KinhopWarning, match="Row 1 .* 'weight' is not a number"):
        graph = Graph(table)
    assert pagerank(table).ranks.tolist() == pagerank(graph).ranks.tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match="NaN"):
        pagerank(graph, weighted=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("job", [wcc, scc])
def test_components_say_nothing_of_weights_but_pass_them_on(job):
    frame = pd.DataFrame({"source": [0, 1], "target": [1, 0], "note": ["1", "heavy"]})
    assert job(frame).largest().summary().weight_fault
    assert edges_of(job(frame.assign(note=[3, 4])).largest()) == [(0, 1, 3), (1, 0, 4)]


def test_doubts_about_columns_are_passed_on():
    with pytest.warns(KinhopWarning, match='^The table: the column "length" is not read'):
        Graph(pd.DataFrame({"u": A, "v": B, "key": 0, "length": W}))
    with pytest.warns(KinhopWarning, match="seems to number the rows"):
        Graph(pd.DataFrame({"id": range(90), "x": A, "y": B}))


@pytest.mark.parametrize(
    ("table", "options", "error", "words"),
    [
        (pd.DataFrame(1 - np.eye(5)), {}, ValueError, "adjacency matrix"),
        (pd.DataFrame(1, list("abc"), list("abc")), {}, ValueError, "adjacency matrix"),
        (FRAME[["a"]], {}, ValueError, "needs two columns"),
        (FRAME, {"columns": ("a", "e")}, ValueError, "no column 'e'"),
        (FRAME, {"columns": (0, 1)}, ValueError, "count from 1"),
        (FRAME, {"columns": ("a", "a")}, ValueError, "another for the target"),
        (FRAME, {"columns": 2}, TypeError, "columns must"),
        (pa.table({"a": [[1]], "b": [2]}), {}, TypeError, "column 'a' must be numbers or strings"),
    ],
)
def test_bad_tables_are_named(table, options, error, words):
    with pytest.raises(error, match=words):
        Graph(table, **options)


def test_parquet_parts_are_read_in_natural_order(tmp_path):
    for part, source in ((10, "c"), (2, "a")):
        (tmp_path / f"day={part}").mkdir()
        pq.write_table(pa.table({"src": [source], "dst": ["b"]}), tmp_path / f"day={part}/part")
    (tmp_path / "_SUCCESS").write_text("done")
    graph = Graph(tmp_path, columns=("src", "dst", "day"))
    assert graph.names.tolist() == ["a", "b", "c"]
    assert edges_of(graph) == [("a", "b", 2), ("c", "b", 10)]
    assert not Graph(tmp_path).weighted


def test_parquet_says_what_it_needs(tmp_path, monkeypatch):
    FRAME.to_parquet(tmp_path / "edges.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match="pip install pyarrow"):
        Graph(tmp_path / "edges.parquet")


TRIPS = pd.DataFrame({"a": ["x", "x", "y"], "b": ["y", "y", "z"], "km": [1, 2, 4], "fare": 9})


def test_ends_may_be_in_the_index(tmp_path):
    sums = TRIPS.groupby(["a", "b"]).sum()
    sums.to_parquet(tmp_path / "sums.parquet")
    for table in (sums, sums["km"], pa.table(sums), tmp_path / "sums.parquet"):
        assert edges_of(Graph(table, columns=[1, 2, 3])) == [("x", "y", 3), ("y", "z", 4)]
        assert Graph(table).names.tolist() == ["x", "y", "z"]
    assert edges_of(Graph(TRIPS.value_counts(["a", "b"]))) == [("x", "y", 2), ("y", "z", 1)]


def test_an_index_that_may_be_one_end_needs_columns():
    with pytest.raises(ValueError, match="The index 'a' may be an end"):
        Graph(TRIPS.set_index("a"))
    assert Graph(TRIPS.set_index("a"), columns="a,b").names.tolist() == ["x", "y", "z"]
    by_fare = TRIPS.rename(columns={"a": "source", "b": "target"}).set_index("fare")
    assert edges_of(Graph(by_fare)) == [("x", "y", 1), ("x", "y", 2), ("y", "z", 4)]


def test_digits_with_underscores_are_no_weight():
    with pytest.warns(KinhopWarning, match="Row 1 .* not a number"):
        assert not Graph(TRIPS, columns="a,b", weights=["1", "2020_01", "3"]).weighted


@pytest.mark.parametrize("header", [0, "infer"])
def test_pandas_values_of_header_are_refused(header, tmp_path):
    (tmp_path / "edges").write_text("1 2\n2 3\n")
    with pytest.raises(TypeError, match="header must be True, False or None"):
        Graph(tmp_path / "edges", header=header)


def test_text_is_numbered_with_the_calls_settings(monkeypatch):
    threads, make = set(), native.Call
    monkeypatch.setattr(native, "Call", lambda *given: threads.add(given[2]) or make(*given))
    for edges in (TRIPS, pa.table(TRIPS), [("x", "y")]):
        Graph(edges, threads=1)
    assert threads == {1}
