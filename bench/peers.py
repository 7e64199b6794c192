"""What a Python user would write to rank a file of `u v` lines: `peers.py scipy|igraph FILE`.

Prints the top ten as the kinhop command does. Each peer imports only what it needs, as the time of
the whole process is measured.
"""

from __future__ import annotations

import heapq
import sys

ALPHA, TOLERANCE, TOP = 0.85, 1e-7, 10


def top_by_scipy(path: str) -> list[tuple[int, float]]:
    import numpy as np
    import pandas as pd
    from scipy.sparse import csr_array

    edges = pd.read_csv(path, sep=" ", header=None, dtype=np.int32).to_numpy()
    count = int(edges.max()) + 1
    degrees = np.bincount(edges[:, 0], minlength=count)
    links = csr_array((1 / degrees[edges[:, 0]], (edges[:, 1], edges[:, 0])), (count, count))
    ranks, change = np.full(count, 1 / count), 1.0
    while change >= TOLERANCE:
        following = ALPHA * (links @ ranks)
        following += (1 - following.sum()) / count
        ranks, change = following, np.abs(following - ranks).sum()
    return [(int(vertex), float(ranks[vertex])) for vertex in np.argsort(-ranks)[:TOP]]


def top_by_igraph(path: str) -> list[tuple[int, float]]:
    import igraph

    ranks = igraph.Graph.Read_Edgelist(path, directed=True).pagerank(damping=ALPHA)
    return heapq.nlargest(TOP, enumerate(ranks), key=lambda pair: pair[1])


def main() -> None:
    peer, path = sys.argv[1:]
    print("vertex\trank")
    for vertex, rank in {"scipy": top_by_scipy, "igraph": top_by_igraph}[peer](path):
        print(f"{vertex}\t{rank}")


if __name__ == "__main__":
    main()
