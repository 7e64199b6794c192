"""kinhop match on random graphs, against igraph's LAD and VF2."""

import random
from dataclasses import dataclass

import pytest
from conftest import text_of
from hypothesis import given, settings
from hypothesis import strategies as st
from test_match_command import METHODS, count, matches

igraph = pytest.importorskip("igraph")


@dataclass
class Drawing:
    directed: bool
    labels: list  # of the vertices
    edges: dict  # from a pair to its label

    def simple(self):
        """igraph matches neither loops nor repeats."""
        pairs = [(a, b) for a, b in self.edges if a != b]
        labels = {"label": [self.edges[pair] for pair in pairs]}
        return igraph.Graph(len(self.labels), pairs, self.directed, edge_attrs=labels)

    def pattern(self):
        head = ">" if self.directed else ""
        parts = [f"{vertex}:{label}" for vertex, label in enumerate(self.labels)]
        parts += [f"{a}-[{label}]-{head}{b}" for (a, b), label in self.edges.items()]
        return ", ".join(parts)

    def save(self, folder):
        """Returns the arguments that read it. Some edges are written twice."""
        rows = [(*pair, label) for pair, label in self.edges.items()]
        (folder / "graph.txt").write_text(text_of(rows + rows[::3]))
        (folder / "labels.txt").write_text(text_of(enumerate(self.labels)))
        line = [folder / "graph.txt", "--labels", folder / "labels.txt", "--no-header"]
        line += ["--vertices", len(self.labels), "--edge-labels", 3]
        return [*line, "--directed" if self.directed else "--undirected"]


def draw_pair(seed, edge_labels, loops):
    """A graph, and a query that is a part of it with some edges and labels left out."""
    draw = random.Random(seed)
    size, directed, density = draw.randint(6, 14), draw.random() < 0.5, draw.uniform(0.2, 0.6)
    pairs = [(a, b) for a in range(size) for b in range(0 if directed else a, size)]
    kept = [(a, b) for a, b in pairs if (loops or a != b) and draw.random() < density]
    edges = {pair: draw.choice(edge_labels) for pair in [(0, 1), *kept]}
    graph = Drawing(directed, draw.choices("AAB", k=size), edges)

    width, vague = draw.randint(2, 5), draw.choice([0, 0.5, 1])

    def blur(label):
        return "*" if draw.random() < vague else label

    part = {pair: blur(edges[pair]) for pair in edges if max(pair) < width and draw.random() < 0.9}
    return graph, Drawing(directed, list(map(blur, graph.labels[:width])), part)


def rows_of(found):
    return sorted(tuple(map(int, match.values())) for match in found)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), induced=st.booleans())
def test_vertex_labels_and_loops_agree_with_lad(kinhop, device, tmp_path, seed, induced):
    graph, query = draw_pair(seed, "x", loops=True)

    def suits(vertex, image):
        wanted, held = (vertex, vertex) in query.edges, (image, image) in graph.edges
        has_label = query.labels[vertex] in ("*", graph.labels[image])
        return has_label and (wanted == held or (held and not induced))

    images = range(len(graph.labels))
    domains = [[each for each in images if suits(own, each)] for own in range(len(query.labels))]
    right = graph.simple().get_subisomorphisms_lad(query.simple(), domains, induced)
    line = [*graph.save(tmp_path), "--pattern", query.pattern(), "--device", device]
    line += ["--induced"] * induced
    assert count(kinhop, *line) == len(right)
    for method in METHODS:
        assert rows_of(matches(kinhop, *line, "--method", method)) == sorted(map(tuple, right))


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_edge_labels_and_symmetries_agree_with_vf2(kinhop, device, tmp_path, seed):
    graph, query = draw_pair(seed, "xxy", loops=False)

    def embed(host, wild):
        return host.simple().get_subisomorphisms_vf2(
            query.simple(),
            node_compat_fn=lambda _, __, a, b: query.labels[b] in (wild, host.labels[a]),
            edge_compat_fn=lambda g, q, a, b: q.es[b]["label"] in (wild, g.es[a]["label"]),
        )

    right, symmetries = embed(graph, "*"), embed(query, None)
    least = {min(tuple(match[v] for v in move) for move in symmetries) for match in right}
    line = [*graph.save(tmp_path), "--pattern", query.pattern(), "--device", device]
    assert count(kinhop, *line) == len(right) > 0
    for method in METHODS:
        assert rows_of(matches(kinhop, *line, "--unique", "--method", method)) == sorted(least)
