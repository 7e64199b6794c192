#!/usr/bin/env python3
"""Measures how kinhop's projections keep the distances between the rows of a real set.

    projections.py BENCH_PROJECT VECTORS l2|cosine

prints a line of JSON for each kind of code. Under cosine, distances are those at unit length.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from vectors import Array, read_vecs

PAIRS = 2000
PLOTTED_PAIRS = 100
COORDINATES = 32
PLANES = 2048  # over which a pair's collisions are counted
WIDTHS = (0.3, 1.5, 7.5)  # in median distances, which together cover the curve
GROUPS = 6  # of pairs at like distances


def read_rows(path: Path) -> Array:
    if path.suffix == ".bvecs":
        dimensions = np.fromfile(path, np.int32, 1)[0]
        return np.fromfile(path, np.uint8).reshape(-1, 4 + dimensions)[:, 4:]
    return np.load(path) if path.suffix == ".npy" else read_vecs(path, np.float32)


def draw_pairs(rows: Array) -> tuple[Array, Array]:
    """A row and its nth neighbour, with n log-uniform, so that near and far pairs both occur."""
    rng = np.random.default_rng(0)
    firsts = rng.integers(len(rows), size=PAIRS)
    ranks = ((len(rows) - 1) ** rng.random(PAIRS)).astype(int)
    halves = 0.5 * np.square(rows).sum(axis=1)
    seconds = [np.argsort(halves - rows @ rows[i])[n] for i, n in zip(firsts, ranks, strict=True)]
    return firsts, np.array(seconds)


def group_medians(places: Array, rates: Array) -> dict[str, Array]:
    groups = np.array_split(np.argsort(places), GROUPS)
    return {
        "places": np.array([np.median(places[group]) for group in groups]),
        "rates": np.array([np.median(rates[group]) for group in groups]),
    }


def show(task: str, lists: dict[str, Array], planes: int) -> None:
    rounded = {name: [float(f"{value:.4g}") for value in lists[name]] for name in lists}
    print(json.dumps({"task": task, "planes": planes, **rounded}))


@dataclass
class Projector:
    command: list[str]
    rows: int
    pairs: tuple[Array, Array]

    def __call__(self, kind: str, dtype: str, planes: int, width: float = 1) -> list[Array]:
        """The codes of the first rows of the pairs, and of the second."""
        command = [*self.command, kind, str(planes), str(width)]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        codes = np.frombuffer(output, dtype).reshape(self.rows, -1)
        return [codes[side] for side in self.pairs]


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    rows = read_rows(Path(sys.argv[2])).astype(float)
    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    rows = units if sys.argv[3] == "cosine" else rows
    firsts, seconds = pairs = draw_pairs(rows)
    distances = np.linalg.norm(rows[firsts] - rows[seconds], axis=1)
    angles = np.arccos(np.clip((units[firsts] * units[seconds]).sum(axis=1), -1, 1))
    project = Projector(sys.argv[1:], len(rows), pairs)

    gaps = np.subtract(*project("coordinates", "f4", COORDINATES))[:PLOTTED_PAIRS]
    lists = {"true": distances[:PLOTTED_PAIRS], "projected": np.linalg.norm(gaps, axis=1)}
    show("coordinates", lists, COORDINATES)

    differing = np.unpackbits(np.bitwise_xor(*project("signs", "u1", PLANES)), axis=1)
    show("signs", group_medians(np.degrees(angles), 1 - differing.mean(axis=1)), PLANES)

    parts = []
    for width in np.median(distances) * np.array(WIDTHS):
        rates = np.equal(*project("slots", "i4", PLANES, width)).mean(axis=1)
        parts.append(group_medians(distances / width, rates))
    show("slots", {name: np.hstack([part[name] for part in parts]) for name in parts[0]}, PLANES)


if __name__ == "__main__":
    main()
