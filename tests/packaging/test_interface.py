"""Holds the C interface to tests/files/interface.txt, so that no break can pass unseen.

A line may be added to that file, but none may change, except the size of a struct that starts with
its size. To write it again: python tests/packaging/test_interface.py
"""

import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RECORD = ROOT / "tests/files/interface.txt"
HEADERS = sorted((ROOT / "include/kinhop").rglob("*.h"))


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def fields_of(body):
    for declaration in body.split(";")[:-1]:
        if callback := re.search(r"\(\*(\w+)\)", declaration):
            yield callback[1]
        else:
            yield from (
                re.search(r"(\w+)(\[.*\])?\s*$", name)[1] for name in declaration.split(",")
            )


def printing_of(headers):
    """C statements that print each struct's layout and each enum's values."""
    code = re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, re.DOTALL):
        yield f'printf("{name}: %zu bytes\\n", sizeof({name}));'
        for field in fields_of(body):
            place = f"sizeof((({name} *)0)->{field}), offsetof({name}, {field})"
            yield f'printf("{name}.{field}: %zu at %zu\\n", {place});'
    for body in re.findall(r"typedef enum \w+ \{(.*?)\}", code, re.DOTALL):
        for constant in re.findall(r"(?:^|,)\s*(KINHOP_\w+)", body):
            yield f'printf("{constant} = %d\\n", {constant});'


def describe(folder):
    statements = "\n".join(printing_of("\n".join(header.read_text() for header in HEADERS)))
    (folder / "layout.c").write_text(
        f"#include <kinhop/mpi.h>\n#include <stdio.h>\nint main(void) {{\n{statements}\n}}\n"
    )
    output_of("mpicc", f"-I{ROOT}/include", "-aux-info", "calls", "layout.c", cwd=folder)
    calls = re.findall(r"extern (.*\bkinhop_\w+ \(.*);", (folder / "calls").read_text())
    return sorted(calls, key=name_of) + output_of(folder / "a.out").splitlines()


def name_of(call):
    return re.search(r"(\w+) \(", call)[1]


def test_calls_structs_and_constants_are_as_recorded(tmp_path):
    assert describe(tmp_path) == RECORD.read_text().splitlines()


def exports_of(library):
    names = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)
    return sorted(names.split())


def test_the_libraries_export_the_recorded_calls(kinhop):
    calls = [name_of(line) for line in RECORD.read_text().splitlines() if "(" in line]
    assert exports_of(kinhop.path.with_name("libkinhop_mpi.so")) == calls
    plain = [name for name in calls if "_mpi_" not in name]
    assert exports_of(kinhop.path.with_name("libkinhop.so")) == plain


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        RECORD.write_text("\n".join(describe(Path(scratch))) + "\n")
