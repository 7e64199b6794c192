"""Each command's output under a size limit and into a closed pipe, and what a new file keeps."""

import os
import resource
import shutil
import stat
import struct
import subprocess
import tempfile

import numpy as np
import png_coder as png
import pytest
from conftest import ROOT, TIMEOUT_SECONDS

GRAPH = "1 2\n2 3\n3 1\n3 2\n"
INPUTS = {
    "g.txt": GRAPH.encode(),
    "v.txt": b"a" + b" 1" * 20 + b"\nb" + b" 2" * 20 + b"\n",
    "gone.txt": b"w31\n",
    "s.png": png.encode(np.arange(64).reshape(8, 8, 1), png.GREY, 8),
}
# The last word is the output.
JOBS = [
    "pagerank g.txt -o r.csv.gz",
    "bfs g.txt --source 1 -o r.npy",
    "apsp g.txt -o D.npy",
    "apsp g.txt --summary -o r.tsv",
    "scc g.txt -o r.tsv",
    "wcc g.txt --largest -o r.tsv",
    "mst g.txt --unweighted -o r.tsv",
    "match g.txt --pattern a->b -o r.tsv",
    "knn v.txt -k 1 -o r.tsv",
    "index v.txt -o x.khi",
    "search x.khi v.txt -k 1 --method exact -o r.tsv",
    "add x.khi v.txt -o x.khi",
    "remove x.khi gone.txt -o x.hnsw",
    "dedup g.txt -o g.txt",
    "texture s.png --size 8 -o s.png",
    "convert g.txt g.txt",
]
IN_PLACE = ["add x.khi v.txt", "remove x.khi gone.txt"]


@pytest.fixture
def folder(tmp_path):
    for name in "r.csv.gz", "r.npy", "r.tsv", "x.hnsw", "D.npy", "D.rows.tsv", "D.columns.tsv":
        (tmp_path / name).write_text("old")
    for name, content in INPUTS.items():
        (tmp_path / name).write_bytes(content)
    shutil.copyfile(ROOT / "tests/files/version-1.khi", tmp_path / "x.khi")
    return tmp_path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("job", JOBS + IN_PLACE)
def test_a_failed_write_leaves_the_folder_as_it_was(kinhop, folder, job):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    before = contents(folder)
    done = kinhop(*job.split(), "--device", "cpu", cwd=folder, preexec_fn=limit, status=1)
    assert done.stderr.endswith(" cannot be written: File too large.\n")
    assert contents(folder) == before


@pytest.mark.parametrize("job", JOBS)
def test_a_closed_pipe_is_quiet_under_any_name(kinhop, folder, job):
    reader, writer = os.pipe()
    os.close(reader)
    line = [kinhop.path, *job.split()[:-1], "/dev/fd/1", "--device", "cpu", "--quiet"]
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            line, cwd=folder, stdout=pipe, stderr=subprocess.PIPE, timeout=TIMEOUT_SECONDS
        )
    assert (done.returncode, done.stderr) == (0, b"")


def test_another_closed_pipe_is_a_failure(kinhop):
    reader, writer = os.pipe()
    os.close(reader)
    done = kinhop("convert", "-", f"/dev/fd/{writer}", stdin=GRAPH, pass_fds=[writer], status=1)
    os.close(writer)
    assert "Broken pipe" in done.stderr


def test_mode_and_links_are_kept(kinhop, tmp_path):
    link, file = tmp_path / "link.tsv", tmp_path / "file.tsv"
    link.symlink_to(file.name)
    kinhop("pagerank", "-", "-o", link, stdin="1 1\n", umask=0o027)
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
    file.chmod(0o604)
    kinhop("pagerank", "-", "-o", link, stdin=GRAPH)
    assert stat.S_IMODE(file.stat().st_mode) == 0o604
    assert link.is_symlink()
    assert file.read_text() == kinhop("pagerank", "-", stdin=GRAPH).stdout


def test_an_access_list_is_kept_and_none_is_gained(kinhop, tmp_path):
    """The owner and user 4242 may read and write; the group and others may do nothing."""
    entries = (1, 6, -1), (2, 6, 4242), (4, 0, -1), (16, 6, -1), (32, 0, -1)
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    shared, private = tmp_path / "shared.tsv", tmp_path / "private.tsv"
    shared.touch()
    private.touch()
    try:
        os.setxattr(shared, "system.posix_acl_access", listed)
    except OSError:
        pytest.skip("this file system has no access control lists")
    kinhop("convert", "-", shared, stdin=GRAPH)
    assert os.getxattr(shared, "system.posix_acl_access") == listed
    os.setxattr(tmp_path, "system.posix_acl_default", listed)
    kinhop("convert", "-", private, stdin=GRAPH)
    assert "system.posix_acl_access" not in os.listxattr(private)


def test_a_named_pipe_is_written_directly(kinhop, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        kinhop("pagerank", "-", "-o", tmp_path / "pipe", stdin=GRAPH)
        assert reader.read() == kinhop("pagerank", "-", stdin=GRAPH).stdout


def test_a_file_without_a_name_is_filled_but_not_replaced(kinhop, tmp_path):
    with tempfile.TemporaryFile("r", dir=tmp_path) as file:
        job = "convert", "-", f"/dev/fd/{file.fileno()}"
        kinhop(*job, stdin=GRAPH, pass_fds=[file.fileno()])
        assert "not empty" in kinhop(*job, stdin="1 1\n", pass_fds=[file.fileno()], status=1).stderr
        assert file.read() == kinhop("convert", "-", "-", stdin=GRAPH).stdout
    assert os.listdir(tmp_path) == []
