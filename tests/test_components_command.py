"""kinhop scc and kinhop wcc, against NetworkX."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from conftest import parse_table, text_of
from hypothesis import example, given, settings
from hypothesis import strategies as st

VERTICES = 12
EDGES = st.lists(
    st.tuples(st.integers(0, VERTICES - 1), st.integers(0, VERTICES - 1), st.integers(-3, 3)),
    min_size=1,
    max_size=24,
)
JOBS = [["wcc"], ["scc"], ["scc", "--method", "fb"]]
# The C tests search widely. Here each example costs processes, so one holds much: two rings, one
# leading to the other, a tail, a repeat, a loop, a pair apart, lone vertices and tied weights.
TANGLE = [(9, 4, 1), (4, 7, -2), (7, 9, 1), (7, 9, 0), (7, 2, 3), (2, 1, 1), (1, 2, 1), (4, 1, 3)]
TANGLE += [(10, 9, 2), (3, 3, -3), (8, 5, 0)]
FEW = settings(max_examples=6)
# d -> {a, b, c} -> e, twice, and {x, y} apart.
TOWN = "source,target,weight\nd,a,1\na,b,2.5\nb,c,-1\nc,a,0\nc,a,7\nc,e,1\nb,e,1\nx,y,1\ny,x,1\n"
LARGEST = "source\ttarget\tweight\na\tb\t2.5\nb\tc\t-1.0\nc\ta\t0.0\nc\ta\t7.0\n"


def table(kinhop, header, *line, **options):
    """The rows, which must be under those headings."""
    found, *rows = parse_table(kinhop(*line, **options).stdout)
    assert found == header.split()
    return rows


def groups_of(rows):
    """Each group's vertices, in the order of their numbers, which must have no gap."""
    groups = [[] for _ in {number for _, number in rows}]
    for vertex, number in rows:
        groups[int(number)].append(vertex)
    return groups


def largest_first(sets):
    ordered = sorted(map(sorted, sets), key=lambda members: (-len(members), members))
    return [list(map(str, members)) for members in ordered]


def network(edges, directed=True):
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_nodes_from(range(VERTICES))
    graph.add_weighted_edges_from(edges)
    return graph


def components(graph, job):
    find = nx.strongly_connected_components if job == "scc" else nx.weakly_connected_components
    return largest_first(find(graph.to_directed()))


@FEW
@given(edges=EDGES, directed=st.booleans(), job=st.sampled_from(JOBS))
@example(edges=TANGLE, directed=True, job=JOBS[0])
@example(edges=TANGLE, directed=True, job=JOBS[1])
@example(edges=TANGLE, directed=True, job=JOBS[2])
@example(edges=TANGLE, directed=False, job=JOBS[1])
def test_components_are_those_of_networkx(kinhop, device, edges, directed, job):
    line = [*job, "-", "--vertices", VERTICES, "--device", device] + ["--undirected"] * (
        not directed
    )
    right = components(network(edges, directed), job[0])
    assert groups_of(table(kinhop, "vertex component", *line, stdin=text_of(edges))) == right


@pytest.mark.parametrize("job", ["wcc", "scc"])
def test_sizes_are_those_of_networkx(kinhop, job):
    line = [job, "-", "--vertices", VERTICES, "--sizes"]
    right = components(network(TANGLE), job)
    sizes = table(kinhop, "component size", *line, stdin=text_of(TANGLE))
    assert sizes == [[str(number), str(len(members))] for number, members in enumerate(right)]


@FEW
@given(edges=EDGES, directed=st.booleans(), job=st.sampled_from(["wcc", "scc"]))
@example(edges=TANGLE, directed=True, job="scc")
@example(edges=TANGLE, directed=True, job="wcc")
@example(edges=TANGLE, directed=False, job="scc")
def test_the_largest_reads_back_through_a_pipe(kinhop, edges, directed, job):
    graph = network(edges, directed)
    right = graph.subgraph(map(int, components(graph, job)[0]))
    line = [job, "-", "--largest", "--vertices", VERTICES] + ["--undirected"] * (not directed)
    text = kinhop(*line, stdin=text_of(edges)).stdout
    info = kinhop.info("-", stdin=text)
    assert info["direction"] == ("directed" if directed else "undirected")
    assert [int(info["vertices"]), int(info["edges"])] == [len(right), right.number_of_edges()]
    ends = tuple if directed else frozenset
    rows = [row[:3] for row in parse_table(text) if row[0].isdigit()]
    assert Counter((ends([int(u), int(v)]), int(weight)) for u, v, weight in rows) == Counter(
        (ends([u, v]), weight) for u, v, weight in right.edges(data="weight")
    )


@FEW
@given(edges=EDGES)
@example(edges=TANGLE)
def test_the_condensed_graph_is_in_topological_order(kinhop, edges):
    line = ["scc", "-", "--vertices", VERTICES]
    rows = table(kinhop, "vertex component", *line, "--topological", stdin=text_of(edges))
    assert sorted(groups_of(rows)) == sorted(components(network(edges), "scc"))
    number = [int(component) for _, component in rows]
    right = sorted({(number[u], number[v]) for u, v, _ in edges if number[u] != number[v]})
    assert all(source < target for source, target in right)
    found = parse_table(kinhop(*line, "--condense", stdin=text_of(edges)).stdout)
    assert [tuple(map(int, row)) for row in found if row[0].isdigit()] == right


def test_a_town(kinhop):
    done = kinhop("scc", "-", "--device", "cpu", stdin=TOWN)
    assert done.stdout == "vertex\tcomponent\nd\t2\na\t0\nb\t0\nc\t0\ne\t3\nx\t1\ny\t1\n"
    assert done.stderr.startswith(
        "Found 4 strong components, the largest of 3 vertices, among 7 vertices and 9 directed "
        "edges, on the CPU, in "
    )
    assert "2 weak components, the largest of 5" in kinhop("wcc", "-", stdin=TOWN).stderr
    sizes = table(kinhop, "component size", "scc", "-", "--sizes", "--topological", stdin=TOWN)
    assert sizes == [["0", "2"], ["1", "1"], ["2", "3"], ["3", "1"]]


def test_a_component_without_edges_is_kept_only_by_some_formats(kinhop, tmp_path):
    done = kinhop("scc", "-", "--condense", stdin=TOWN)
    assert done.stdout == "source\ttarget\n1\t2\n2\t3\n"
    assert "1 is left out" in done.stderr
    assert kinhop.info("-", "--vertices", 4, stdin=done.stdout)["isolated"] == "1"
    assert kinhop("scc", "-", "--condense", "-q", "-o", tmp_path / "c.khg", stdin=TOWN).stderr == ""
    assert kinhop.info(tmp_path / "c.khg")["vertices"] == "4"
    whole = kinhop("scc", "-", "--condense", stdin="a b\nb a\n").stdout
    assert kinhop.ranks("-", stdin=whole) == {"0": 1}


def test_the_largest_is_found_on_any_device(kinhop, device):
    done = kinhop("scc", "-", "--largest", "--device", device, stdin=TOWN)
    assert done.stdout == LARGEST


def test_a_stored_graph_takes_every_component_through_a_pipe(kinhop):
    done = kinhop("scc", "-", "--condense", "--to", "khg", "-q", stdin=TOWN)
    assert done.stderr == ""
    info = kinhop.info("-", stdin=done.stdout.encode(errors="surrogateescape"))
    assert [info["vertices"], info["edges"]] == ["4", "2"]


@pytest.mark.parametrize("ending", ["tsv", "csv.gz", "txt", "khg"])
def test_the_largest_is_written_in_any_format(kinhop, tmp_path, ending):
    path = tmp_path / f"largest.{ending}"
    kinhop("scc", "-", "--largest", "-o", path, stdin=TOWN)
    assert kinhop("convert", path, "-").stdout == LARGEST


@pytest.mark.parametrize(
    ("name", "ending"),
    [("7", "tsv"), ("007", "csv"), (' #a, "b" ', "tsv"), ("Zoë Ng", "txt"), ("a\nb", "khg")],
)
def test_a_lone_vertex_reads_back(kinhop, tmp_path, name, ending):
    path = tmp_path / f"lone.{ending}"
    text = 'source,target\n"{}",9\n'.format(name.replace('"', '""'))
    assert "left out" not in kinhop("scc", "-", "--largest", "-o", path, stdin=text).stderr
    done = kinhop("wcc", path)
    assert parse_table(done.stdout)[1:] == [[name, "0"]]
    assert "and 0 directed edges" in done.stderr


@pytest.mark.parametrize(("name", "to"), [("a\nb", "csv"), ("a,=1+1", "csv"), ("a\t=1+1", "tsv")])
def test_a_lone_name_that_a_comment_cannot_hold_gets_a_warning(kinhop, name, to):
    done = kinhop("scc", "-", "--largest", "--to", to, stdin=f'source,target\n"{name}",9\n')
    assert "left out" in done.stderr
    assert done.stdout.replace("\t", ",") == "source,target\n"


def test_a_lone_vertex_of_a_weighted_graph_suits_weighted_jobs(kinhop):
    lone = kinhop("scc", "-", "--largest", stdin="a b 1.5\n").stdout
    assert kinhop.ranks("-", "--weighted", stdin=lone) == {"a": 1}


@pytest.mark.parametrize("separator", ",;\t")
def test_a_spreadsheets_padding_is_no_part_of_a_lone_name(kinhop, separator):
    text = "# Only vertex: a b,,\r\nsource,target,weight\r\n".replace(",", separator)
    assert table(kinhop, "vertex component", "wcc", "-", stdin=text) == [["a b", "0"]]


@pytest.mark.parametrize("text", ["source,target\n", "# Only vertex: a\n# Only vertex: b\n"])
def test_a_list_without_edges_is_told_to_declare_vertices(kinhop, text):
    assert "--vertices declares" in kinhop("wcc", "-", stdin=text, status=1).stderr


def test_a_comment_names_no_vertex_beside_edges(kinhop):
    assert kinhop.info("-", stdin="# Only vertex: z\n1 2\n")["vertices"] == "2"


def test_unusable_weights_matter_only_to_the_largest(kinhop):
    text = "source,target,weight\na,b,1\nb,a,\n"
    assert kinhop("scc", "-", "-q", stdin=text).stderr == ""
    done = kinhop("scc", "-", "--largest", stdin=text)
    assert done.stdout == "source\ttarget\na\tb\nb\ta\n"
    assert "weights are left out" in done.stderr


def test_results_are_written_as_records(kinhop, tmp_path):
    kinhop("wcc", "-", "-o", tmp_path / "c.npy", stdin="5 9\n1 1\n")
    assert np.load(tmp_path / "c.npy").tolist() == [(1, 1), (5, 0), (9, 0)]


@pytest.mark.parametrize("option", ["-q", "--sizes", "--largest", "--condense", "--topological"])
def test_a_graph_may_have_no_vertices(kinhop, option):
    done = kinhop("scc", "-", "--vertices", 0, option, stdin="source,target\n")
    assert len(done.stdout.splitlines()) == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("scc", "GRAPH is missing"),
        ("scc g --largest --sizes", "--largest or --sizes"),
        ("wcc g --sizes --largest", "--largest or --sizes"),
        ("scc g --largest --condense", "--largest or --condense"),
        ("scc g --condense --sizes", "--sizes --topological"),
        ("scc g --largest --topological", "no --topological"),
        ("scc g --method tarjan", "auto|fb"),
        ("wcc g --condense", "wcc has no option --condense"),
        ("wcc g -o c.khg", ".tsv, .csv or .npy"),
        ("wcc g --largest -o c.npy", ".khg, .mtx"),
        ("scc g --condense -o c.npy", ".khg, .mtx"),
        ("wcc g --to csv", "--to is for a graph"),
        ("mst g --sizes", "--sizes needs --clusters"),
        ("mst g --clusters 0", "whole number from 1"),
        ("mst g -o f.khg", ".tsv, .csv or .npy"),
    ],
)
def test_wrong_usage(kinhop, tmp_path, line, words):
    done = kinhop(*line.split(), status=2, cwd=tmp_path)
    assert words in done.stderr
    assert done.stdout == ""
