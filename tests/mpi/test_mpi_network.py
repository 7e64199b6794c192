"""A job on two machines: network namespaces that have nothing but a veth pair between them."""

import contextlib
import os
import random
import subprocess
from pathlib import Path

import pytest
from conftest import parse_table, text_of
from test_mpi_command import fields_of

NETWORK = "192.0.2.0/24"
ADDRESSES = "192.0.2.1", "192.0.2.2"
UNSHARE = ["unshare", "--net", "--uts"]
CONTAIN = "unshare --pid --fork --kill-child"  # no daemon outlives the launcher


class Machine:
    """Namespaces that last while a process waits on a pipe, and so no longer than the test."""

    def __init__(self, stack, name):
        line = [*UNSHARE, "sh", "-c", f"hostname {name}; echo; read -r _"]
        holder = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert stack.enter_context(holder).stdout.readline()
        self.pid = holder.pid
        self.enter = f"nsenter --target {self.pid} --net --uts"

    def run(self, script):
        subprocess.run([*self.enter.split(), "sh", "-ec", script], check=True)

    def bytes_carried(self):
        """Received and sent."""
        counts = Path(f"/proc/{self.pid}/net/dev").read_text().split("wire:")[1].split()
        return int(counts[0]) + int(counts[8])


@pytest.fixture
def machines():
    trial = subprocess.run(
        [*UNSHARE, "ip", "link", "add", "type", "veth"], capture_output=True, text=True, check=False
    )
    if trial.returncode != 0:
        pytest.skip(f"this user cannot make a network: {trial.stderr.strip()}")
    with contextlib.ExitStack() as stack:
        near, far = Machine(stack, "near"), Machine(stack, "far")
        near.run(f"ip link add wire type veth peer name wire netns {far.pid}")
        for machine, address in zip((near, far), ADDRESSES, strict=True):
            machine.run(
                f"ip address add {address}/24 dev wire; ip link set wire up; ip link set lo up"
            )
        yield near, far


def test_two_machines_over_tcp(kinhop, mpi, machines, tmp_path):
    near, far = machines
    cores = os.sched_getaffinity(0)
    # In place of ssh. It binds the far rank to one core, of which that rank alone then warns.
    agent = tmp_path / "agent"
    agent.write_text(f'#!/bin/sh\nshift\nexec {far.enter} taskset -c {min(cores)} sh -c "$*"\n')
    agent.chmod(0o755)
    launcher = f"""{CONTAIN} {near.enter} mpirun --allow-run-as-root --host {",".join(ADDRESSES)}
        --bind-to none --mca plm_rsh_agent {agent} --mca orte_tmpdir_base {tmp_path}
        --mca btl_tcp_if_include {NETWORK} --mca mpi_yield_when_idle 1"""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    pick = random.Random(1).randrange
    (tmp_path / "g.txt").write_text(
        text_of((f"v{pick(5000)}", f"v{pick(5000)}") for _ in range(30_000))
    )
    line = tmp_path / "g.txt", "--iterations", 50, "--device", "cpu"

    done = mpi(2)("pagerank", *line, "--stats", env=environment | {"KINHOP_LAUNCHER": launcher})

    found = {vertex: float(rank) for vertex, rank in parse_table(done.stdout)[1:]}
    assert found == pytest.approx(kinhop.ranks(*line), rel=1e-10)
    (whole,) = fields_of(done.stderr, "ranks")
    # Loading, the results and the protocols add less than the iterations sent.
    assert 1 << 20 < whole["bytes_sent"] < far.bytes_carried() < 2 * whole["bytes_sent"]
    assert done.stderr.count("is read as an edge") == 1  # a warning that both ranks have
    if len(cores) > 2 or len(cores) == os.cpu_count() == 2:
        assert "kinhop: warning: On rank 1: Each rank is bound to 1 of" in done.stderr
