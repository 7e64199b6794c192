"""Times one call of SciPy on a graph that graphs.py wrote: `component_peers.py scc|mst GRAPH.csr`.

Prints the time and the answer's totals as JSON. The matrix has the types that SciPy works in, so
the call converts nothing.
"""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

import numpy as np
from results import Figures
from scipy.sparse import csgraph, csr_array
from workloads import CSR_HEADER, read_header


def read_matrix(path: Path, triangle: bool) -> csr_array:
    count, arcs, _, _ = read_header(path)
    offsets = np.fromfile(path, np.int64, count + 1, offset=CSR_HEADER.size)
    columns = np.memmap(path, np.int32, "r", CSR_HEADER.size + offsets.nbytes, (2, arcs))
    targets, weights = np.asarray(columns)
    if triangle:
        kept = targets > np.repeat(np.arange(count, dtype=np.int32), np.diff(offsets))
        offsets = np.insert(kept.cumsum(dtype=np.int32), 0, 0)[offsets]
        targets, weights = targets[kept], weights[kept]
    parts = weights.astype(np.float64), targets.copy(), offsets.astype(np.int32)
    return csr_array(parts, (count, count))


def time_scc(path: Path) -> Figures:
    matrix = read_matrix(path, triangle=False)
    start = time.perf_counter()
    count, labels = csgraph.connected_components(matrix, connection="strong")
    ms = round(1000 * (time.perf_counter() - start), 2)
    return {"ms": ms, "components": int(count), "largest": int(np.bincount(labels).max())}


def time_mst(path: Path) -> Figures:
    matrix = read_matrix(path, triangle=True)
    start = time.perf_counter()
    forest = csgraph.minimum_spanning_tree(matrix, overwrite=True)
    ms = round(1000 * (time.perf_counter() - start), 2)
    return {"ms": ms, "edges": int(forest.nnz), "total_weight": int(forest.sum())}


JOBS = {"scc": time_scc, "mst": time_mst}

if __name__ == "__main__":
    print(json.dumps(JOBS[sys.argv[1]](Path(sys.argv[2]))))
