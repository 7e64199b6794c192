"""Vectors are read as NumPy has them, in every format and as people save them, or refused."""

import gzip
import io
import json
import struct

import numpy as np
import pytest
from conftest import parse_table
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

POINTS = np.array([[1.5, -2.25, 3, 0.5], [4.5, 5.5, -6, 7.25], [0.125, 8.5, 9, -1]], dtype="f4")
PLAIN = "1.5,-2.25,3,0.5\n4.5,5.5,-6,7.25\n0.125,8.5,9,-1\n"
BINARY = {
    "fvecs": "f4",
    "bvecs": "u1",
    "ivecs": "i4",
    "fbin": "f4",
    "u8bin": "u1",
    "i8bin": "i1",
    "ibin": "i4",
}


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def encode(array, ending):
    if ending == "npy":
        return npy(array)
    array = np.asarray(array, dtype=BINARY[ending])
    if ending.endswith("bin"):
        return struct.pack("<II", *array.shape) + array.tobytes()
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in array)


def with_names(names, text=PLAIN, separator=","):
    rows = zip(names, text.replace(",", separator).splitlines(), strict=True)
    return "".join(f"{name}{separator}{row}\n" for name, row in rows)


def read(kinhop, *arguments, **options):
    """The names or None, the values and the warnings."""
    done = kinhop("convert", *arguments, "-", "--as", "vectors", "-q", **options)
    rows = parse_table(done.stdout)
    if rows[0][0] != "name":
        return None, np.array(rows, dtype=float), done.stderr
    values = np.array([row[1:] for row in rows[1:]], dtype=float)
    return [row[0] for row in rows[1:]], values, done.stderr


def test_real_npy_files(kinhop, data):
    entries = json.loads((data / "formats/expected.json").read_text())
    sound = {name: entry for name, entry in entries.items() if "dim" in entry}
    assert len(sound) == 6
    for name, entry in sound.items():
        info = kinhop.info(data / "formats" / name)
        assert (int(info["rows"]), int(info["dimensions"])) == (entry["rows"], entry["dim"])
        _, values, _ = read(kinhop, data / "formats" / name)
        assert (values.sum(), list(values[1])) == (entry["sum"], entry["row_1"])
    for name, words in ("three-axes.npy", "3 axes, but vectors"), ("truncated.npy", "210"):
        assert words in kinhop("knn", data / "formats" / name, "-k", 1, status=1).stderr


@pytest.mark.parametrize(
    "kind", ["<f2", ">f2", ">f4", "<f8", "i1", "u1", ">i2", "<u2", ">u4", "i8"]
)
@pytest.mark.parametrize("order", "CF")
def test_npy_of_any_type(kinhop, kind, order):
    shift = 0 if "u" in kind else 20
    array = np.array((np.arange(15).reshape(3, 5) ** 2) // 2 - shift, dtype=kind, order=order)
    assert np.array_equal(read(kinhop, "-", stdin=npy(array))[1], array)
    nearest = parse_table(kinhop("knn", "-", "-k", 1, stdin=npy(array)).stdout)[1]
    assert float(nearest[2]) == np.linalg.norm(array[1].astype(float) - array[0])


@pytest.mark.parametrize("ending", ["npy", *BINARY])
def test_binary_formats(kinhop, tmp_path, ending):
    array = np.random.default_rng(1).integers(0, 100, (3000, 37)).astype("f4")
    whole = encode(array, ending)
    (tmp_path / f"v.{ending}").write_bytes(whole)
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(np.split(array, [1, 1000]), 9):
        (tmp_path / f"parts/{number}.{ending}.gz").write_bytes(gzip.compress(encode(part, ending)))
    for source in [f"v.{ending}"], ["parts"], ["-", "--format", ending]:
        kinhop("convert", *source, "out.npy", stdin=whole, cwd=tmp_path)
        assert np.array_equal(np.load(tmp_path / "out.npy"), array)
    assert kinhop.info(tmp_path / f"v.{ending}")["format"] == ending
    kinhop("convert", "-", tmp_path / f"out.{ending}", stdin=npy(array))
    assert (tmp_path / f"out.{ending}").read_bytes() == whole


ABC = list("abc")
ROOMS = ["Room 1", "Room 2", "Room 3"]
TAGS = ["#sun", "#sea", "#sand"]
WORDS = ["#", '"', ","]
FRACTIONS = "0.5,0.5,-1.5,2.5\n" * 3


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (PLAIN, None),
        ("\ufeff" + PLAIN.replace("\n", "\r\n\r\n").rstrip(), None),
        (PLAIN.replace("\n", ",,\r") + ",,,\r", None),
        (PLAIN.replace(",", ";").replace(".", ","), None),
        (PLAIN.replace(",", " ").replace(".", ","), None),
        (PLAIN.replace(",", ", "), None),
        ("# w x y z\n" + PLAIN.replace(",", "   ") + "# end\n", None),
        ("sep=|\n" + PLAIN.replace(",", "|"), None),
        ("My points,,,\n\nw,x,y,z\n" + PLAIN, None),
        (with_names(["", "", ""]), None),
        ("0,1,2,3\n" + PLAIN, None),
        (",0,1,2,3\n" + with_names([5, 7, 9]), ["5", "7", "9"]),
        ("ID,w,x,y,z\n" + with_names(["007", 7, 9]), ["007", "7", "9"]),
        (",word,0,1,2,3\n" + with_names(["0,a", "1,b", "2,c"]), ABC),
        ('"w" "x" "y" "z"\n' + with_names(['"a a"', '"b"', '"c"'], PLAIN, " "), ["a a", "b", "c"]),
        ("w,x,y,z,kind\n" + PLAIN.replace("\n", ",{}\n").format(*ABC), ABC),
        (with_names(['"a,""b"""', "#c", '"d\ne"']) + "# the end\n", ['a,"b"', "#c", "d\ne"]),
        (with_names(ROOMS, PLAIN, "\t"), ROOMS),
        (with_names(ROOMS, PLAIN, ", "), ROOMS),
        (with_names(WORDS, PLAIN, " "), WORDS),
        (with_names(TAGS, PLAIN, " "), TAGS),
        ("3 4\n" + with_names(TAGS, PLAIN, " "), TAGS),
        (with_names(["a", ". . .", "1990"], PLAIN, " "), ["a", ". . .", "1990"]),
        ("3 4\n" + with_names([3, 1, 2], PLAIN, " ").replace("\n", " \n"), ["3", "1", "2"]),
    ],
)
def test_text_as_people_save_it(kinhop, text, names):
    found, values, warnings = read(kinhop, "-", stdin=text)
    assert found == names
    assert np.array_equal(values, POINTS)
    assert ("--no-header" in warnings) if text.startswith("0,1") else (warnings == "")


@pytest.mark.parametrize(
    ("text", "words", "option", "shape"),
    [
        ("0,1,2\n5,4,3\n", "--header", ["--header"], (1, 3)),
        ("0,1,2\n5.5,4,3\n", "--no-header", ["--no-header"], (2, 3)),
        ("1,5,5\n2,4,4\n3,9,9\n", "--names 1", ["--names", 1], (3, 2)),
        ("a,b,1\nc,d,2\n", "left out", None, None),
        ("a 1\nb 2\na 3\n", '"a" too', None, None),
        ("4500000.25,1\n", "rounded", None, None),
    ],
)
def test_doubt_gets_a_warning(kinhop, text, words, option, shape):
    assert words in read(kinhop, "-", stdin=text)[2]
    if option:
        _, values, warnings = read(kinhop, "-", *option, stdin=text)
        assert (values.shape, warnings) == (shape, "")


@pytest.mark.parametrize("threads", [1, 3])
def test_long_text_keeps_its_order(kinhop, tmp_path, threads):
    array = np.random.default_rng(2).normal(size=(6000, 20)).astype("f4")
    lines = [f"w{row} {' '.join(map(str, values))}\n" for row, values in enumerate(array)]
    (tmp_path / "parts").mkdir()
    for part in range(3):
        text = "2000 20\n" + "".join(lines[2000 * part :][:2000])
        (tmp_path / f"parts/{part}.gz").write_bytes(gzip.compress(text.encode(), 1))
    (tmp_path / "v.txt").write_text("".join(lines))
    for path in "v.txt", "parts":
        names, values, warnings = read(kinhop, tmp_path / path, "--threads", threads)
        assert (names, warnings) == ([f"w{row}" for row in range(6000)], "")
        assert np.array_equal(values.astype("f4"), array)
    lines[4000] = lines[5900] = "w 1 2\n"
    done = kinhop("knn", "-", "-k", 1, "--threads", threads, stdin="".join(lines), status=1)
    assert "line 4001: " in done.stderr


BAD_FILES = [
    ("v.csv", PLAIN + "1,2,3\n", "line 4: the row"),
    ("v.csv", PLAIN + "1,2,3,4,5\n", "line 4: the row"),
    ("v.csv", "1,2\n" + PLAIN, "line 1: the row"),
    ("v.csv", PLAIN + "1,,3,4\n", "line 4: column 2 is empty"),
    ("v.csv", "nan,NaN,nan,nan\n" + PLAIN, 'line 1: "nan" in column 1'),
    ("v.csv", PLAIN + "1,2,-inf,4\n", 'line 4: "-inf" in column 3'),
    ("v.csv", PLAIN + "1,2,1e39,4\n", "line 4: its values are out of the range"),
    ("v.csv", PLAIN + '1,2,3,"4\n', "line 4: a quote"),
    ("v.csv", PLAIN + "#N/A,2,3,4\n", 'line 4: "#N/A" in column 1'),
    ("v.csv", "1,2,3\n4,5\n", "line 2: the row"),
    ("v.csv", "x,y,z\n1,2,\n3,4,\n", "line 2: column 3 is empty"),
    ("v.csv", 'n,vector\n1,"[0.5, 2.0]"\n', "line 2: the numbers are a list in brackets"),
    ("v.txt", "a 1\nb 2 3 4\nc 5 6 7\n", "line 1: the row"),
    ("v.csv", "1,500;2\n3;4\n", "decimals or thousands"),
    ("v.csv", "w,x\n", "no vectors"),
    ("v.csv", "a,b\nc,d\n", "no numbers"),
    ("v.csv", "a,1\n,2\n", "line 2: the name"),
    ("v.csv", "1," * 4097, "4097"),
    ("v.csv", "1," * 9000, "9000"),
    ("v.csv.gz", gzip.compress(PLAIN.encode())[:-9], "cut off"),
    ("v.txt", "a 1 2\nb 3 4\nc 5 6 7\nd 8 9\n", "line 3: the row"),
    ("v.txt", "a 1 2\n# 3\nd 8 9\n", "line 2: the row"),
    ("v.txt", "0.5 1.5\n2.5 3.5\n4.5 5.5\n6", "line 4: the row"),
    ("v.txt", "[[0.1 0.2 0.3]\n [0.4 0.5 0.6]]\n", "list in brackets"),
    ("v.csv", "# 1.5,2.5\n# 3.5,4.5\n", "no vectors"),
    ("v.vec", "99999999999 2\na 1 2\n", "is cut off"),
    ("v.bin", b"1 4\nword " + POINTS[0].tobytes() + b"\n", "word2vec's binary form"),
    ("v.fvecs", encode(POINTS, "fvecs")[:-1], "cut off: row 2"),
    (
        "v.fvecs",
        encode(POINTS, "fvecs") + encode([[1]], "fvecs"),
        "row 3 (from 0): its length is 1",
    ),
    ("v.fvecs", struct.pack("<ii", 2**31 - 1, 0), "limit is 4096"),
    ("v.fvecs", struct.pack("<ii", -1, 0), "negative"),
    ("v.bvecs", b"\1", "cut off"),
    ("v.fbin", struct.pack("<III", 2**32 - 2, 4096, 0), "cut off"),
    ("v.fbin", encode(POINTS, "fbin") + b"1234", "too long"),
    ("v.fbin", struct.pack("<II", 9, 0), "no numbers"),
    ("v", encode(POINTS, "fvecs"), "--format"),
    ("v.npy", npy(np.zeros((0, 4))), "no vectors"),
    ("v.npy", npy(np.zeros((1, 4097), "u1")), "limit is 4096"),
    ("v.npy", npy(np.array([[1.0], [1e39]])), "row 1 (from 0): its values are out of the range"),
    ("v.npy", npy(np.array([[1.0], [1e-60]])), "row 1 (from 0): its values are out of the range"),
    ("v.npy", npy(np.array([[1.0], [np.nan]])), "Row 1 of the vectors has NaN"),
]


@pytest.mark.parametrize(("name", "content", "words"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_bad_input_is_refused(kinhop, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    done = kinhop("knn", name, "-k", 1, status=1, cwd=tmp_path)
    assert done.stderr.startswith(f"kinhop: {name}")
    assert words in done.stderr


@pytest.mark.parametrize("name", ["v.fvecs", "v.u8bin"])
def test_binary_vectors_are_no_graph(kinhop, tmp_path, name):
    (tmp_path / name).write_bytes(np.int32([1, 0]).tobytes())
    assert "holds vectors, not a graph" in kinhop("wcc", tmp_path / name, status=1).stderr


def test_a_header_of_numbers_is_skipped_in_each_part_and_only_there(kinhop, tmp_path):
    for part in "ab":
        (tmp_path / part).write_text("0,1\n7,8\n0,1\n")
    assert read(kinhop, tmp_path, "--header")[1].tolist() == [[7, 8], [0, 1]] * 2


def test_parts_must_agree(kinhop, tmp_path):
    np.save(tmp_path / "0.npy", POINTS)
    for other, words in (POINTS[:, :3], "3 dimensions"), (POINTS.astype("f2"), "another type"):
        np.save(tmp_path / "1.npy", other)
        assert words in kinhop("knn", tmp_path, "-k", 1, status=1).stderr


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (FRACTIONS, "vectors"),
        (with_names(WORDS, FRACTIONS, " "), "vectors"),
        (",0,1,2,3\n" + with_names([0, 1, 2], FRACTIONS), "vectors"),
        ("2 2\na 0.5 0.5\nb 1.5 1.0\n", "vectors"),
        (npy(POINTS[:, :2]), "vectors"),
        (npy(np.ones((4, 4), "u1")), "vectors"),
        (npy(np.array([[0, 1, 0.5], [1, 2, 0.5]])), "graph"),
        ("0704.0001 0704.0002 0.5\n0704.0002 0704.0003 0.5\n", "graph"),
        ("1.0,2.0,0.5,0.25,0.75\n2.0,3.0,0.5,0.25,0.75\n", "graph"),
        ("source,target,a,b\n" + FRACTIONS, "graph"),
        ("2 2\n1 2 0.5\n2 1 0.5\n", "graph"),
    ],
    ids=range(11),
)
def test_only_clear_evidence_makes_vectors(kinhop, content, kind):
    assert kinhop.info("-", stdin=content)["content"] == kind


def test_options_say_what_a_file_holds(kinhop, tmp_path):
    assert kinhop.info("-", "--as", "graph", stdin=FRACTIONS)["edges"] == "3"
    assert kinhop.info("-", "--undirected", stdin=FRACTIONS)["edges"] == "3"
    assert kinhop.info("-", "--as", "vectors", stdin="1 2\n")["dimensions"] == "2"
    done = kinhop("convert", "-", tmp_path / "v.npy", stdin="1 2\n", status=2)
    assert "--as vectors" in done.stderr
    kinhop("convert", "-", tmp_path / "v.fvecs", stdin="1 2\n")
    assert (tmp_path / "v.fvecs").read_bytes() == encode([[1, 2]], "fvecs")


@given(
    arrays("f4", (3, 6), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)),
    st.lists(st.text("#%\"',;=1 \nä", min_size=1), min_size=3, max_size=3, unique=True),
    st.sampled_from(["csv", "tsv.gz"]),
)
def test_text_reads_back_exactly(kinhop, tmp_path, array, names, ending):
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    rows = "".join(",".join(map(str, row)) + "\n" for row in array)
    text = "id,a,b,c,d,e,f\n" + with_names(quoted, rows)
    kinhop("convert", "-", tmp_path / f"v.{ending}", "--as", "vectors", stdin=text)
    found, values, warnings = read(kinhop, tmp_path / f"v.{ending}")
    assert (found, warnings) == (names, "")
    assert np.array_equal(values.astype("f4"), array)


def test_numbers_in_names_do_not_outweigh_a_header(kinhop):
    names, values, _ = read(kinhop, "-", stdin="name,x0\n1 2 3 go,0.5\n")
    assert (names, values.tolist()) == (["1 2 3 go"], [[0.5]])


@pytest.mark.parametrize("top", ["id\tvector\n", "word\t0.5 0.5 1\n"])
def test_a_tab_after_the_name_need_not_be_the_separator(kinhop, top):
    names, values, _ = read(kinhop, "-", stdin=top + "a\t1.5 2.5 1\nb\t3.5 4.5 1\n")
    assert (names[-2:], values[-2:].tolist()) == (["a", "b"], [[1.5, 2.5, 1], [3.5, 4.5, 1]])


def test_a_part_with_only_a_comment_has_no_hashtag(kinhop, tmp_path):
    (tmp_path / "part-0.txt").write_text("#scale 0.5\n")
    (tmp_path / "part-1.txt").write_text("#scale 0.5\n1.5 2.5\n3.5 4.5\n")
    assert read(kinhop, tmp_path)[1].tolist() == [[1.5, 2.5], [3.5, 4.5]]


def test_word2vec_of_one_dimension_reads_back(kinhop, tmp_path):
    kinhop("convert", "-", tmp_path / "v.vec", stdin="0.5\n1.5\n")
    assert read(kinhop, tmp_path / "v.vec")[1].tolist() == [[0.5], [1.5]]


def test_convert_loses_nothing_silently(kinhop, tmp_path):
    def convert(content, output, status=0):
        job = "convert", "-", tmp_path / output, "--as", "vectors", "-q"
        return kinhop(*job, stdin=content, status=status).stderr

    for exact in np.array([[0.1, 1e300]]), np.array([[2**62 + 1, -5]]):
        assert convert(npy(exact), "v.npy") == convert(npy(exact), "v.csv") == ""
        assert np.array_equal(np.load(tmp_path / "v.npy"), exact)
        assert np.array_equal(np.loadtxt(tmp_path / "v.csv", exact.dtype, delimiter=","), exact[0])
    assert "rounded" in convert(npy(np.array([[0.1]])), "v.fvecs")
    assert "cannot hold the value 1e+300" in convert(npy(np.array([[1e300]])), "v.fbin", 1)
    assert "row 1 (from 0): .bvecs cannot hold the value 256" in convert("1\n256\n", "v.bvecs", 1)
    assert "cannot hold the value 1.5" in convert(PLAIN, "v.ivecs", 1)
    assert "leaves out the names" in convert(with_names(ABC), "v.npy")
    assert "word2vec cannot hold" in convert(with_names(["a a", "b", "c"]), "v.vec", 1)
    assert convert(with_names(WORDS, PLAIN, " "), "v.vec") == ""
    assert read(kinhop, tmp_path / "v.vec")[0] == WORDS
