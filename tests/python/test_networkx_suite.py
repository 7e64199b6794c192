"""NetworkX's own tests, run on the backend, against the lists in docs/networkx.md."""

import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

from _kinhop.networkx_info import get_info
from kinhop.networkx import Backend
from kinhop.networkx._isomorphism import RENAMED

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
NETWORKX = Path(nx.__file__).parent
COVERED = set(get_info()["functions"])
SUITES = {
    "components": ["connected", "strongly_connected", "weakly_connected"],
    "isomorphism": ["isomorphism", "vf2pp"],
    "link_analysis": ["pagerank"],
    "shortest_paths": ["dense", "dense_numpy", "generic", "unweighted", "weighted"],
    "tree": ["mst"],
}

as_in_the_docs = pytest.mark.skipif(
    not nx.__version__.startswith("3.6"), reason="the lists are of NetworkX 3.6's tests"
)


def rows_under(heading):
    """The cells of the table in that section of the docs."""
    section = (ROOT / "docs/networkx.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[2:]]


def names_in(cell):
    return set(re.findall(r"`([\w.]+)`", cell))


def run_python(*arguments, folder=None, **variables):
    path = os.pathsep.join(os.path.abspath(entry) for entry in [HERE, *sys.path])
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path} | variables,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networkx")
    files = [
        NETWORKX / "algorithms" / family / "tests" / f"test_{name}.py"
        for family, names in SUITES.items()
        for name in names
    ]
    done = run_python(
        *("-m", "pytest", "-c", os.devnull, "--rootdir", NETWORKX, "--confcutdir", NETWORKX),
        *("-p", "networkx_recorder", "-p", "no:cacheprovider", "--assert=plain", "--tb=short"),
        *files,
        folder=folder,
        NETWORKX_TEST_BACKEND="kinhop",
        # Else a test would end at its first call of a function that is not covered.
        NETWORKX_FALLBACK_TO_NX="True",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert done.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), done
    return json.loads((folder / "record.json").read_text()) | {"output": done.stdout}


def test_only_the_excused_tests_fail(record):
    excused = set().union(*(names_in(tests) for _, tests in rows_under("Excused: failing")))
    assert set(record["failed"]) == excused, record["output"]
    assert len(record["passed"]) > 300


@as_in_the_docs
def test_only_the_excused_tests_fall_back(record):
    listed = {reason: names_in(tests) for reason, tests in rows_under("Excused: declined")}
    assert {reason: set(tests) for reason, tests in record["declined"].items()} == listed


@as_in_the_docs
def test_the_backend_answered_calls_of_every_function(record):
    assert set(record["answered"]) == COVERED


def test_the_docs_list_the_functions_covered():
    assert set().union(*(names_in(names) for _, names in rows_under("Functions"))) == COVERED


@pytest.mark.parametrize("name", sorted(COVERED))
def test_parameters_are_those_of_networkx(name):
    def parameters(function):
        listed = inspect.signature(function).parameters.values()
        return [(RENAMED.get(p.name, p.name), p.default) for p in listed]

    assert parameters(getattr(Backend, name)) == parameters(getattr(nx, name).orig_func)


def test_the_variable_turns_the_backend_on_and_importing_networkx_does_not_load_it():
    script = """if True:
        import sys, networkx as nx
        assert "kinhop" in nx.pagerank.backends
        assert not {"kinhop", "numpy", "_kinhop.native"} & set(sys.modules)
        G = nx.path_graph(3)
        nx.pagerank(G)
        assert G.__networkx_cache__["backends"]["kinhop"] and "scipy" not in sys.modules
    """
    done = run_python("-c", script, NETWORKX_BACKEND_PRIORITY="kinhop")
    assert done.returncode == 0, done.stderr


def test_the_example_gets_the_same_answer_twice():
    done = run_python(ROOT / "examples/networkx_speedup.py", "200")
    assert (done.returncode, done.stderr) == (0, "")
    plain, sped_up = re.findall(r"hub .*", done.stdout)
    assert plain == sped_up
