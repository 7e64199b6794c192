"""Times hnswlib's build, and its search for each k at a rising ef, on all cores:

    hnswlib_peer.py FOLDER l2|cosine K...

The folder is one that vectors.py wrote. Prints lines of JSON, as bench_index does. Cosine is given
to hnswlib as the inner product, which is its quickest way for rows of unit length.
"""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path

import hnswlib
import numpy as np
from knn_peers import median_ms, recall_of
from results import Figures
from vectors import Array, read_vecs

LINKS, BUILD_BEAM = 16, 200  # hnswlib's defaults: a row has at most 32 links in the base layer
BEAMS = (4, 6, 10, 14, 20, 28, 40, 56, 80, 100, 140, 200, 280, 400, 560)
ENOUGH_RECALL = 0.995
SAMPLING_SECONDS = 0.15  # as in bench_index


def sweep(index: hnswlib.Index, queries: Array, truth: Array, k: int) -> Figures:
    found = np.empty((len(queries), k), np.int64)

    def search() -> None:
        found[:] = index.knn_query(queries, k)[0]

    curve: Figures = {"beams": [], "recalls": [], "ms": []}
    for beam in (beam for beam in BEAMS if beam >= k):
        index.set_ef(beam)
        curve["beams"].append(beam)
        curve["ms"].append(median_ms(search, SAMPLING_SECONDS))
        curve["recalls"].append(recall_of(found, truth))
        if curve["recalls"][-1] >= ENOUGH_RECALL:
            break
    return curve


def main() -> None:
    folder, metric, *ks = sys.argv[1:]
    rows = read_vecs(Path(folder, "base.fvecs"), np.float32)
    queries = read_vecs(Path(folder, "query.fvecs"), np.float32)
    truth = read_vecs(Path(folder, "groundtruth.ivecs"), np.int32)

    def show(task: str, figures: Figures) -> None:
        sizes = {"rows": len(rows), "dimensions": rows.shape[1], "queries": len(queries)}
        print(json.dumps({"task": task} | sizes | figures), flush=True)

    start = time.perf_counter()
    index = hnswlib.Index("l2" if metric == "l2" else "ip", rows.shape[1])
    index.init_index(len(rows), LINKS, BUILD_BEAM)
    index.set_num_threads(len(os.sched_getaffinity(0)))
    index.add_items(rows)
    show("build", {"ms": round(1000 * (time.perf_counter() - start), 1)})
    for k in ks:
        show(f"sweep k{k}", sweep(index, queries, truth, int(k)))


if __name__ == "__main__":
    main()
