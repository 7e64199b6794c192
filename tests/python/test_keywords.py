"""What holds for the keywords of every function."""

import inspect
import typing

import numpy as np
import pytest

import kinhop

EDGES = [(0, 1, 2), (1, 2, 3)]
POINTS = np.float32([[0, 1], [2, 3], [4, 7]])
# Each job, and arguments with which it works.
JOBS = {
    kinhop.pagerank: {"graph": EDGES},
    kinhop.sssp: {"graph": EDGES, "source": 0},
    kinhop.apsp: {"graph": EDGES},
    kinhop.apsp_summary: {"graph": EDGES},
    kinhop.scc: {"graph": EDGES},
    kinhop.match: {"graph": EDGES, "query": "a->b"},
    kinhop.knn: {"vectors": POINTS, "k": 1},
    kinhop.Index: {"vectors": POINTS, "method": "lsh"},
    kinhop.Index(POINTS).search: {"queries": POINTS, "k": 1},
    kinhop.project: {"vectors": POINTS, "planes": 8},
    kinhop.texture: {"sample": np.zeros((8, 8), np.uint8), "width": 8},
    kinhop.Table: {},
}
SINGLE_VALUES = {typing.SupportsIndex, typing.SupportsFloat, str}


def parameters(function):
    """The types that each may have."""
    found = inspect.signature(function, eval_str=True).parameters
    return {name: {p.annotation, *typing.get_args(p.annotation)} for name, p in found.items()}


def public_functions():
    for value in (getattr(kinhop, name) for name in kinhop.__all__):
        if inspect.isfunction(value) or value in (kinhop.Graph, kinhop.Index, kinhop.Table):
            yield value
        for name, method in inspect.getmembers(value, callable):
            if not name.startswith("_") and getattr(method, "__module__", None) == value.__module__:
                yield method


def test_type_checkers_let_numpy_scalars_pass():
    """To them np.int64 is no int, np.float32 no float and np.bool_ no bool."""
    functions = list(public_functions())
    assert kinhop.Index.search in functions
    for function in functions:
        for name, types in parameters(function).items():
            assert not types & {int, float}, (function, name)
            assert (bool in types) == (np.bool_ in types), (function, name)


def test_numpy_scalars_mean_what_plain_ones_do(tmp_path):
    (tmp_path / "edges").write_text("0 1 2\n")
    for edges in EDGES, tmp_path / "edges":
        assert not kinhop.Graph(edges, weights=np.False_, progress=np.False_).weighted
    assert kinhop.Graph(tmp_path / "edges", edge_labels=np.int64(3)).summary().edge_labels == 1


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.__name__)
def test_a_list_in_place_of_one_value_is_named(job):
    names = [name for name, types in parameters(job).items() if types & SINGLE_VALUES]
    names += {"dtype", "keys", "values"} & parameters(job).keys()
    for name in {*names, "device", "threads", "progress"} - {"output"}:
        with pytest.raises((TypeError, ValueError), match=f"{name} must be"):
            job(**JOBS[job] | {name: [1]})


@pytest.mark.parametrize("dtype", [float, "float64", "f8", "double", np.float64, np.dtype("f8")])
def test_a_type_has_the_same_spellings_everywhere(dtype):
    assert kinhop.sssp(EDGES, 0, dtype=dtype).distances.dtype == np.float64
    assert kinhop.knn(POINTS, k=1, dtype=dtype).distances.dtype == np.float64
    assert kinhop.Table(int, dtype).value_type == "float64"


@pytest.mark.parametrize("dtype", [None, "real", ">f8", "f8,(", complex])
def test_other_types_are_refused(dtype):
    with pytest.raises(ValueError, match="dtype must be one of float64, int64, int32; not"):
        kinhop.sssp(EDGES, 0, dtype=dtype)


def test_sources_may_be_a_file_as_for_the_command(tmp_path):
    (tmp_path / "sources.txt").write_text("1\n0\n")
    found = kinhop.apsp(EDGES, sources=tmp_path / "sources.txt")
    assert found.tolist() == [[np.inf, 0, 3], [0, 2, 5]]
