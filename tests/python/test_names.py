"""An idea has one name, one default and the same choices in C, in the command and in Python."""

import inspect
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import kinhop as package

INCLUDE = Path(__file__).parents[2] / "include"
HEADERS = re.sub(
    r"/\*.*?\*/", "", "".join(map(Path.read_text, INCLUDE.glob("kinhop/*.h"))), flags=re.DOTALL
)
EDGES = [(0, 1)]
POINTS = np.float32([[0], [1]])
INDEX = package.Index(POINTS)

# For each job: its options in C, its command, and its function with arguments that it takes.
JOBS = [
    ("pagerank", "pagerank", package.pagerank, (EDGES,)),
    ("path", "bfs", package.bfs, (EDGES, 0)),
    ("path", "sssp", package.sssp, (EDGES, 0)),
    ("apsp", "apsp", package.apsp, (EDGES,)),
    ("component", "scc", package.scc, (EDGES,)),
    ("mst", "mst", package.mst, (EDGES,)),
    ("match", "match", package.match, (EDGES, "a->b")),
    ("knn", "knn", package.knn, (POINTS,)),
    ("index", "index", package.Index, (POINTS,)),
    ("search", "search", INDEX.search, (POINTS,)),
    ("dedup", "dedup", package.dedup, ()),
    ("texture", "texture", package.texture, (np.zeros((8, 8), np.uint8), 8)),
    ("projection", None, package.project, (POINTS, 8)),
    ("table", None, package.Table, ()),
]

# The deliberate differences. docs/python.md tells users of them.
ONLY_IN_C = {
    *("size", "take", "user", "cycle"),  # how C grows a struct, calls back and gives out an array
    "whole_cutoff",  # elsewhere one cutoff holds either kind of number
    "key_kind",  # Python takes the keys' type
}
NOT_IN_THE_COMMAND = {"start", "borrow", "bitmap"}  # they are the caller's memory
ONLY_IN_THE_COMMAND = {
    # They pick what is written; in Python that is a method of the result, or another function.
    *("top", "sizes", "largest", "condense", "topological", "clusters", "to", "row_numbers"),
    *("apsp.summary", "match.count", "index.queries", "truth"),
    *("pattern", "query_labels", "query_edge_labels"),  # elsewhere the query is one argument
    "size",  # width and height
    "probes",  # another name for beam
    "search.verify",  # it opens the index too, as Index.load does
    "output",
}

by_job = pytest.mark.parametrize(
    ("options", "command", "function", "arguments"), JOBS, ids=[job[1] or job[0] for job in JOBS]
)


def members(struct):
    """Each one's type."""
    body = re.search(rf"struct kinhop_{struct} \{{(.*?)\}}", HEADERS, re.DOTALL)[1]
    declared = re.findall(r"(\w+)[ *(]+(\w+)(?:\)\(.*\)|\[\d+\])?;", body)
    return {name: kind for kind, name in declared}


def constants(enum):
    """As words, without the prefix that they share."""
    body = re.search(rf"enum {enum} \{{(.*?)\}}", HEADERS, re.DOTALL)[1]
    return [name.lower().replace("_", "-") for name in re.findall(r"KINHOP_[A-Z]+_(\w+)", body)]


def flags(kinhop, command):
    """What help says of each, short of those for reading and running. --no-x is x."""
    own = re.split(r"\n(?:Reading|Running)", kinhop(command, "--help").stdout)[0]
    found = re.findall(r"^  (?:-\w, )?--(?:no-)?([\w-]+)(.*(?:\n {5}.*)?)", own, re.MULTILINE)
    return {name.replace("-", "_"): text for name, text in found}


@pytest.fixture(scope="module")
def defaults(kinhop, tmp_path_factory):
    """What the _init calls give each option that is a number, a bool or an enum."""
    lines = []
    for options in dict.fromkeys(job[0] for job in JOBS):
        lines.append(f"kinhop_{options}_options {options};")
        lines.append(f"kinhop_{options}_options_init(&{options}, sizeof {options});")
        for name, kind in members(f"{options}_options").items():
            if kind != "kinhop_array" and name not in {*ONLY_IN_C, "centre"}:
                lines.append(f'printf("{options}.{name} %.17g\\n", (double){options}.{name});')
    program, folder = tmp_path_factory.mktemp("names") / "defaults", kinhop.path.parent
    source = (
        "#include <kinhop/kinhop.h>\n#include <stdio.h>\nint main(void) {" + "".join(lines) + "}"
    )
    line = ["cc", "-xc", "-", f"-I{INCLUDE}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lkinhop"]
    subprocess.run([*line, "-o", program], input=source, text=True, check=True)
    printed = subprocess.run(program, capture_output=True, text=True, check=True).stdout
    return {name: float(value) for name, value in map(str.split, printed.splitlines())}


@by_job
def test_options_have_the_same_names(kinhop, options, command, function, arguments):
    in_c = members(f"{options}_options").keys() - ONLY_IN_C
    in_python = inspect.signature(function).parameters.keys()
    assert in_c
    assert not in_c - in_python
    if command:
        in_command = flags(kinhop, command).keys()
        assert not in_c - NOT_IN_THE_COMMAND - in_command
        others = in_command - in_python - ONLY_IN_THE_COMMAND
        assert not {f"{command}.{name}" for name in others} - ONLY_IN_THE_COMMAND


@by_job
def test_choices_are_spelt_the_same(kinhop, options, command, function, arguments):
    required = {"k": 1} if options in ("knn", "search") else {}
    for name, kind in members(f"{options}_options").items():
        if f"enum {kind} " not in HEADERS or name in {*ONLY_IN_C, "precision"}:
            continue
        with pytest.raises(ValueError, match=f"{name} must be") as refusal:
            function(*arguments, **required, **{name: "?"})
        assert re.findall(r"'([\w-]+)'", str(refusal.value)) == constants(kind)
        if command:
            unbuilt = ("auto", "exact") if (command, name) == ("index", "method") else ()
            offered = flags(kinhop, command)[name].split()[0].split("|")
            assert offered == [word for word in constants(kind) if word not in unbuilt]


@by_job
def test_defaults_are_the_same(kinhop, defaults, options, command, function, arguments):
    """The command takes its defaults from C, and its help repeats some."""
    helps = flags(kinhop, command) if command else {}
    for name, kind in members(f"{options}_options").items():
        if (value := defaults.get(f"{options}.{name}")) is None:
            continue
        if name == "precision":
            value = {5: 32, 6: 64}[value]  # KINHOP_FLOAT32 and KINHOP_FLOAT64
        elif f"enum {kind} " in HEADERS:
            value = constants(kind)[int(value)]
        if (options, name, value) == ("index", "method", "auto"):
            value = "graph"
        assert inspect.signature(function).parameters[name].default in (value, None), name
        if stated := re.search(r"\(default: (?!blanks)([\w.-]+)\)", helps.get(name, "")):
            assert type(value)(stated[1]) == value, name


def test_options_for_reading_have_the_same_names(kinhop):
    reading = kinhop("info", "--help").stdout.split("Running:")[0]
    in_command = {name.replace("-", "_") for name in re.findall(r"--(?:no-|un)?([\w-]+)", reading)}
    in_python = {
        name
        for function in (package.Graph, package.read_vectors, package.Index.load)
        for name in inspect.signature(function).parameters
    }
    # A member of C holds only one of the forms that the option has elsewhere.
    wider = {"vertex_file": "vertices", "vertex_count": "vertices", "label_file": "labels"}
    in_c = {wider.get(name, name) for name in members("read_options")} - ONLY_IN_C
    in_c.remove("one_pass")  # a job that is given a file sets it
    assert in_command - {"as"} == in_c - {"weights", "keep_type", "gpu_bytes"}  # a job decides
    assert not in_c - in_python


def in_python(name):
    """C has both devices and locations, and NumPy's word for a type is dtype."""
    return "dtype" if name == "type" else name.replace("location", "device")


@pytest.mark.parametrize(
    ("struct", "result", "only_in_c"),
    [
        ("pagerank_result", package.pagerank(EDGES), ""),
        ("path_result", package.bfs(EDGES, 0), "cycle_length"),
        ("component_result", package.wcc(EDGES), ""),
        ("mst_result", package.mst(EDGES), "edges"),
        ("match_result", package.match(EDGES, "a->b"), "count method"),
        ("knn_result", package.knn(POINTS, k=1), "found"),
        ("dedup_result", package.LineCounts, ""),
        ("texture_result", package.Texture, ""),
        ("graph_origin", package.GraphOrigin, ""),
        ("graph_summary", package.GraphSummary, ""),
        ("index_summary", package.IndexSummary, ""),
        ("table_summary", package.TableSummary, ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_results_have_the_same_names(struct, result, only_in_c):
    """What Python lacks is mostly the length of an array."""
    lacking = {name for name in members(struct) if not hasattr(result, in_python(name))}
    assert lacking == {"size", *only_in_c.split()}


def test_info_says_what_the_summaries_do(kinhop, tmp_path):
    graph, table = package.Graph([(0, 1, 5), (1, 1, -2)]), package.Table("int32")
    table.number([7, 8, 7])
    for held, path in (graph, "g.khg"), (INDEX, "i.khi"), (table, "t.kht"):
        held.save(tmp_path / path)
        said = {in_python(key): value for key, value in kinhop.info(tmp_path / path).items()}
        lacking = set()
        for name, value in held.summary()._asdict().items():
            if name not in said:
                lacking.add(name)
            elif isinstance(value, bool):
                assert said[name] == ("yes" if value else "no"), name
            else:
                assert type(value)(said[name]) == value, name
        in_memory = {"device", "vector_device", "capacity", "slots", "memory_bytes"}
        inapplicable = {"weight_fault", "tables", "hashes", "width", "build_recall", "key_bytes"}
        assert not lacking - in_memory - inapplicable
