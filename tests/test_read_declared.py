"""Matrix Market, DIMACS and METIS, which declare their sizes."""

import pytest
from test_read import edges_of

REAL = "%%MatrixMarket matrix coordinate real general\n"
BANNER = "%%MatrixMarket matrix {}\n".format


@pytest.mark.parametrize(
    ("text", "options", "edges"),
    [
        (REAL + "3 3 2\n 01  2 .5\n% no\n\n3 1 -2E1", [], [(1, 2, 0.5), (3, 1, -20)]),
        (
            BANNER("array real general") + "2 2\n0\n3\n% no\n4\n0.0\n",
            [],
            [(1, 2, 4), (2, 1, 3)],
        ),
        (
            BANNER("array integer symmetric") + "2 2\n0\n3\n4\n",
            [],
            [(1, 2, 3), (2, 2, 4)],
        ),
        (
            BANNER("array real skew-symmetric") + "3 3\n0\n0\n2\n",
            [],
            [(2, 3, -2), (3, 2, 2)],
        ),
        (
            BANNER("coordinate pattern symmetric") + "2 2 2\n2 1\n2 2\n",
            ["--directed"],
            [(1, 2), (2, 1), (2, 2)],
        ),
        ("c x\np sp 3 2\na 1 2 7\nc y\na 3 1 0\n", [], [(1, 2, 7), (3, 1, 0)]),
        ("p edge 3 1\ne 3 1\n", [], [(1, 3)]),
        ("p tw 3 1\n3 1\n", [], [(1, 3)]),
        ("p max 2 1\nn 1 s\nn 2 t\na 1 2 9\n", [], [(1, 2, 9)]),
        ("4 1 11\n9 3 5\n% no\n9\n9 1 5\n9\n\n", ["--format", "metis"], [(1, 3, 5)]),
        ("3 1\r2\r1\r", ["--format", "metis"], [(1, 2)]),
        ("2 1\n2\n\n", ["--format", "metis", "--directed"], [(1, 2)]),
    ],
)
def test_entries_become_edges(kinhop, text, options, edges):
    found, _ = edges_of(kinhop, "-", *options, stdin=text)
    assert found == [(str(source), str(target), *rest) for source, target, *rest in edges]


@pytest.mark.parametrize(
    ("form", "text", "cause"),
    [
        ("mtx", "3 3 1\n1 2\n", "line 1: there is no"),
        ("mtx", BANNER("coordinate quaternion general"), '"quaternion"'),
        ("mtx", REAL + "3 3\n", "line 2: the sizes"),
        ("mtx", REAL + "2 2 1\n1 2\n", "line 3: the row"),
        (
            "mtx",
            REAL + "2 2 1\n1 2 3\n%\n\n2 1 3\n9 9 9\n",
            "line 6: there are more entries",
        ),
        ("mtx", REAL + "2 2 1\n1 x 3\n2 1 3\n", 'line 3: the index "x"'),
        ("mtx", REAL + "2 2 60000000000\n1 2 3\n", "after 1 of the 60000000000"),
        (
            "mtx",
            REAL + "2000000000 2000000000 1\n1 2 3\n",
            "declares 2000000000 vertices",
        ),
        ("mtx", REAL + "20000000 20000000 1\n1 2 3\n", "declares 20000000 vertices"),
        ("mtx", REAL + "9000000000 9000000000 1\n1 2 3\n", "the limit is 4294967294"),
        (
            "mtx",
            BANNER("array real general") + "100000 100000\n1\n",
            "the limit is 65000",
        ),
        ("mtx", BANNER("array integer skew-symmetric") + f"2 2\n{-(2**63)}\n", "opposite"),
        ("dimacs", "p sp 2 2\na 1 2 3\nb 2 1 3\n", 'line 3: the line begins with "b"'),
        ("dimacs", "p sp 2 2\na 1 2 3\na 2 1\n", "line 3: the row"),
        ("dimacs", "p sp 2 1\na 0 1 3\n", 'line 2: the index "0"'),
        ("metis", "a b\n", "line 1: a METIS file"),
        ("metis", "3 2\n2\n1\n\n", "declares 2 edges, but there are 1"),
        ("metis", "3 1\n\n3\n1\n", "line 2: an edge of vertex 1"),
        ("metis", "2 1 1\n2 5\n1 6\n", "line 2: an edge of vertex 1"),
        ("metis", "2 1 1\n2 5\n1\n", "line 3: the last neighbour"),
        ("metis", "2 1\n2\n1\n\n1\n", "line 5: there are more lines"),
        ("metis", "20000000 1\n2\n1\n", "after 2 of the 20000000"),
    ],
)
def test_a_body_must_match_its_header(kinhop, form, text, cause):
    assert cause in kinhop("info", "-", "--format", form, stdin=text, status=1).stderr


@pytest.mark.parametrize("option", [["--vertices", 9], ["--columns", "1,2"]])
def test_options_for_tables_are_not_ignored(kinhop, option):
    done = kinhop("info", "-", *option, stdin=REAL + "2 2 1\n1 2 3\n", status=None)
    assert done.returncode != 0
    assert f"{option[0]} does not apply" in done.stderr
