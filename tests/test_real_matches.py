"""Matches in published graphs, against counts on which other programs agree."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F401, F811

import pytest
from conftest import DATA, text_of
from test_match_command import METHODS, count
from test_real_files import listed
from test_real_paths import afford

CASES = [case for case in listed("cases/cases.json") if case["args"][0] == "match"]
EXPECTED = listed("matching/expected.json")
QUERIES = [
    pytest.param(dataset, query, id=query["file"])
    for dataset in EXPECTED.get("datasets", {}).values()
    for query in dataset["queries"]
]
FACEBOOK = EXPECTED.get("heavy", {}).get("facebook", {"queries": []})
MOST_FOR_EVERY_METHOD = 10**7
STEPS_AN_EDGE = 10  # to read and to filter
STEPS_A_MATCH = 100


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(kinhop, data, device, case):
    for method in METHODS:
        line = [*case["args"][1:], "--method", method, "--device", device]
        assert count(kinhop, *line, cwd=data / "cases") == case["expect"]["value"]


@pytest.mark.parametrize(("dataset", "query"), QUERIES)
def test_protein_query(kinhop, device, afford, dataset, query):
    right = query["embeddings"]
    afford(dataset["edges"] * STEPS_AN_EDGE + right * STEPS_A_MATCH)
    line = [DATA / "matching" / each["file"] for each in (dataset, query)] + ["--device", device]
    for method in METHODS if right <= MOST_FOR_EVERY_METHOD else ["auto"]:
        assert count(kinhop, *line, "--method", method) == right
    for method in METHODS if "induced" in query else []:
        assert count(kinhop, *line, "--method", method, "--induced") == query["induced"]


@pytest.mark.parametrize("query", FACEBOOK["queries"], ids=lambda query: query["file"])
def test_facebook(kinhop, device, afford, query):
    """The patterns ask for the label 0."""
    afford(query["embeddings"])
    line = [DATA / "matching" / each["file"] for each in (FACEBOOK, query)]
    line += ["--undirected", "--labels", "-", "--device", device]
    labels = text_of((vertex, 0) for vertex in range(4039))
    assert count(kinhop, *line, stdin=labels) == query["embeddings"]
    assert count(kinhop, *line, "--unique", stdin=labels) == query["subgraphs"]
