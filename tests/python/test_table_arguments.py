"""What tables take as keys and values, what they refuse, and where their results live."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import kinhop
from kinhop._keys import strings

WIDE = ["int32", "uint32", "int64", "uint64"]
EDGES = [-(2**63), -(2**31) - 1, -(2**31), -1, 0, 2**31 - 1, 2**31, 2**32 - 1, 2**32]
EDGES += [2**63 - 1, 2**63, 2**64 - 1]
WORDS = ["", "a", "a\0b", "é", "a", "a word that is longer than twelve bytes"]


def fits(number, dtype):
    return np.iinfo(dtype).min <= number <= np.iinfo(dtype).max


@pytest.mark.parametrize("held", WIDE)
def test_integers_count_by_value_or_are_refused(held, place):
    for given in ["int8", *WIDE]:
        for number in (edge for edge in EDGES if fits(edge, given)):
            table, batch = kinhop.Table(held, held), place.put(np.array([1, number], given))
            if fits(number, held):
                table.insert(batch, batch)
                assert table[number] == number
                continue
            for keys, values in ((batch, 0), ([1, 2], batch)):
                with pytest.raises(ValueError, match=f"{held}, which cannot hold {number}"):
                    table.insert(keys, values)
            assert len(table) == 0


def test_results_live_with_the_keys(place):
    table = kinhop.Table()
    keys = place.put(np.array([[9, 0], [-1, 0], [9, 0]]))[:, 0]
    probes = place.put(np.array([-1, 5], np.int32))
    assert place.get(table.number(keys)).tolist() == [0, 1, 0]
    assert table.summary().device == ("gpu" if place.on_gpu else "cpu")
    table.add(keys, place.put(np.array([10, 20, 30])))
    assert [place.get(part).tolist() for part in table.find(probes, -7)] == [[21, -7], [1, 0]]
    assert [place.get(part).tolist() for part in table.retrieve(probes)] == [[0, 1, 1], [21]]
    assert place.get(table.contains(probes)).tolist() == [True, False]
    assert place.get(table.count(probes)).tolist() == [1, 0]
    assert place.get(table[keys]).tolist() == [40, 21, 40]
    assert place.get(table[keys[:0]]).shape == (0,)
    assert table[probes[0]] == 21
    with pytest.raises(KeyError, match="Key 1 of the batch"):
        table[probes]
    assert sorted(zip(*map(place.get, table.export()), strict=True)) == [(-1, 21), (9, 40)]
    assert table.erase(probes) == 1
    assert table.copy(device="cpu").export().keys.tolist() == [9]


@pytest.mark.parametrize(
    "keys",
    [
        np.array([7, -2, 3])[::-1],
        np.array([3, -2, 7], ">i8"),
        np.array([3.0, -2.0, 7.0]),
        np.frombuffer(b"\0" + np.array([3, -2, 7]).tobytes(), np.int64, offset=1),
        pd.Series([3, -2, 7], index=[2, 1, 0]),
        pd.Series([3, -2, 7], dtype="int64[pyarrow]"),
        pa.chunked_array([[0, 3], [-2, 7]])[1:],
    ],
)
def test_integers_in_any_layout(keys):
    table = kinhop.Table()
    table.insert(keys, keys)
    assert table[[3, -2, 7]].tolist() == [3, -2, 7]


@pytest.mark.parametrize(
    "keys",
    [
        iter(WORDS),
        [word.encode() for word in WORDS],
        *(np.array(WORDS, dtype) for dtype in (str, object, np.dtypes.StringDType())),
        *(pd.Series(WORDS, dtype=d) for d in (object, "str", "string[python]", "category")),
        pd.Index(WORDS),
        *(
            pa.array(["x", *WORDS, "y"], kind)[1:-1]
            for kind in (pa.string(), pa.large_string(), pa.binary(), pa.string_view())
        ),
        pa.array(WORDS).dictionary_encode(),
        pa.chunked_array([["x", *WORDS[:2]], [], WORDS[2:]])[1:],
        pa.chunked_array([WORDS]),
    ],
    ids=lambda keys: type(keys).__name__,
)
def test_strings_from_any_library(keys):
    table = kinhop.Table(str)
    assert table.number(keys).tolist() == [0, 1, 2, 3, 1, 4]
    assert table[WORDS].tolist() == [0, 1, 2, 3, 1, 4]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_arrow_strings_are_not_copied(kind):
    array = pa.array(WORDS, kind)
    for holder in (array, pa.chunked_array([array]), pd.Series(array, dtype=pd.ArrowDtype(kind))):
        data, offsets = strings(holder)
        assert [offsets.ctypes.data, data.ctypes.data] == [b.address for b in array.buffers()[1:]]


@pytest.mark.parametrize("keys", [[], pa.array([], pa.string()), pa.chunked_array([], pa.string())])
def test_no_strings(keys):
    assert kinhop.Table(str).number(keys).shape == (0,)


@pytest.mark.parametrize(
    ("types", "keys", "values", "error", "words"),
    [
        ((str,), pa.array(["a", None]), 0, ValueError, "1 are null"),
        ((str,), pd.Series(["a", None], dtype="str"), 0, ValueError, "1 are null"),
        ((str,), ["a", None], 0, TypeError, "key 1 is None"),
        ((str,), [1], 0, TypeError, "key 0 is 1"),
        ((str,), {"a": 1}, None, TypeError, "cannot be a mapping"),
        ((int,), [1, 2], {3, 4}, TypeError, "no order"),
        ((str,), None, 0, TypeError, "must be strings"),
        ((str,), pa.array([1]), 0, TypeError, "not int64"),
        ((str,), pa.array([["a"]]), 0, TypeError, "not list"),
        ((str,), np.array([["a"]]), 0, ValueError, "1-D"),
        ((str,), pd.DataFrame({"a": ["b"]}), 0, ValueError, "1-D"),
        ((str,), ["\ud800"], 0, ValueError, "surrogates"),
        ((int,), ["1"], 0, TypeError, "keys=str"),
        ((int,), {"1"}, 0, TypeError, "keys=str"),
        ((int,), [0.5], 0, ValueError, "whole"),
        ((int,), [2**64], 0, TypeError, r"keys cannot be of type object\.$"),
        ((int,), [-1, 2**63], 0, ValueError, "keys"),
        ((int,), [1], 0.5, ValueError, "values must be whole"),
        ((int,), [1], [1, 2], ValueError, "values must have 1 rows"),
        ((int, float), [1, 2], pa.array([1.0, None]), ValueError, "1 are null"),
    ],
)
def test_bad_batches_change_nothing(types, keys, values, error, words):
    table = kinhop.Table(*types)
    with pytest.raises(error, match=words):
        table.insert(keys, values)
    assert len(table) == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"keys": float}, "keys must be one of"),
        ({"keys": np.int32, "values": float}, "int32, uint32, float32"),
        ({"scheme": "tree"}, "scheme must be"),
        ({"scheme": "cuckoo", "keys": str}, "open addressing"),
        ({"capacity": -1}, "capacity"),
        ({"max_load": 2}, "largest load"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(ValueError, match=words):
        kinhop.Table(**options)


@pytest.mark.parametrize("verb", ["add", "number"])
def test_floats_are_not_counted_on(verb):
    with pytest.raises(TypeError, match=f"float64 cannot {verb}"):
        getattr(kinhop.Table(int, float), verb)([1])


@pytest.mark.parametrize(
    "options", [{"scheme": "cuckoo"}, {"scheme": "chained"}, {"probing": "double", "max_load": 0.5}]
)
def test_options_reach_the_table(options, device):
    table = kinhop.Table(capacity=100, device=device, **options)
    assert table.summary().capacity >= 100
    table.reserve(1000)
    table.insert(range(10), 3)
    summary = table.summary()
    assert summary._asdict().items() >= (options | {"keys": 10, "device": device}).items()
    assert summary.capacity >= 1000
    assert repr(table) == f"<kinhop.Table from int64 to int64: 10 keys on the {device.upper()}>"


def test_batches_from_any_collection():
    table, pairs = kinhop.Table(), {7: 70, 2**63 - 1: -1}
    assert table.insert(pairs.keys(), pairs.values()) == 2
    assert table[(key for key in pairs)].tolist() == [70, -1]
    assert table.erase({7, 8}) == 1


def test_a_table_is_no_sequence():
    table = kinhop.Table()
    table[[0, 1]] = [5, 6]
    with pytest.raises(TypeError, match="not reversible"):
        reversed(table)


def test_another_device_needs_a_copy():
    with pytest.raises(ValueError, match="asks for the GPU: copy the table there"):
        kinhop.Table(device="cpu").find(1, device="gpu")


def test_one_key_is_used_as_in_a_dict():
    table = kinhop.Table("uint32", "float32")
    table[np.int8(4)] = 0.1
    assert table[4] == float(np.float32(0.1))
    assert np.isnan(table.find(5, np.nan).values[0])
    assert (4 in table, 5 in table) == (True, False)
    with pytest.raises(TypeError, match="contains"):
        table.__contains__([4])
    del table[4]
    for use in (table.__getitem__, table.__delitem__):
        with pytest.raises(KeyError, match="4"):
            use(4)


def test_load_is_told_the_types(tmp_path):
    table, path = kinhop.Table(bytes, float), tmp_path / "table.kht"
    table[b"\xff\0"] = -1.5
    table.save(path)
    assert kinhop.Table.load(path, bytes, float)[b"\xff\0"] == -1.5
    assert list(kinhop.Table.load(path, str, float, verify=False)) == ["\udcff\0"]
    with pytest.raises(ValueError, match="has bytes keys, not int64"):
        kinhop.Table.load(path, int, float)
    with pytest.raises(FileNotFoundError):
        kinhop.Table.load(tmp_path / "absent.kht", int, int)


def test_sizes_hold_while_another_thread_changes_the_table():
    many, words = kinhop.Table(many_values=True, threads=1), kinhop.Table(str, threads=1)
    is_done = threading.Event()

    def grow():
        for step in range(10_000):
            many.insert([1], [step])
            words[str(step)] = step
            if is_done.is_set():
                break

    with ThreadPoolExecutor(1) as pool:
        growing = pool.submit(grow)
        for _ in range(200):
            offsets, values = many.retrieve([1])
            assert values.tolist() == list(range(offsets[1]))
            keys, values = words.export()
            assert np.array_equal(keys.astype(int), values)
        is_done.set()
        growing.result()
