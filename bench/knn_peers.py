"""Brute-force search as a Python user would write it, timed and checked:

    knn_peers.py torch|numpy FOLDER l2|cosine QUERIES k1 k10 ...

The folder is one that vectors.py wrote. Prints a line of JSON a task, as bench_knn does. Rows are
ranked by |x|^2 / 2 - q.x, or for cosine by -q.x, since those workloads' rows have unit length.
"""

from __future__ import annotations

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from processes import MAX_REPEATS, BenchmarkError
from results import Figures
from vectors import Array, read_vecs

SAMPLING_SECONDS = 1.0
GPU_BLOCK, CPU_BLOCK = 1000, 500  # queries: their scores against a million rows take 4 and 2 GB
LEAST_RECALL = {"float32": 0.99, "float16": 0.5}

Timings = Iterator[tuple[str, int, Array, Figures]]  # precision, k, neighbours and times


@dataclass
class Job:
    rows: Array
    queries: Array
    is_l2: bool
    ks: list[int]


def median_ms(work: Callable[[], object], sampling_seconds: float = SAMPLING_SECONDS) -> float:
    times: list[float] = []
    while len(times) < MAX_REPEATS and sum(times) < sampling_seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(1000 * statistics.median(times), 3)


def by_torch(job: Job) -> Timings:
    import torch

    def search(rows: torch.Tensor, queries: torch.Tensor, found: torch.Tensor) -> None:
        k = found.shape[1]
        halves = torch.linalg.vector_norm(rows, dim=1).square() / 2 if job.is_l2 else None
        for block, out in zip(queries.split(GPU_BLOCK), found.split(GPU_BLOCK), strict=True):
            scores = block @ rows.T if halves is None else torch.addmm(-halves, block, rows.T)
            out.copy_(scores.argmax(dim=1, keepdim=True) if k == 1 else scores.topk(k).indices)
        torch.cuda.synchronize()

    vectors = [torch.from_numpy(array).cuda() for array in (job.rows, job.queries)]
    for precision in ("float32", "float16"):
        rows, queries = (tensor.to(getattr(torch, precision)) for tensor in vectors)
        for k in job.ks:
            found = torch.empty((len(queries), k), dtype=torch.int64, device="cuda")
            search(rows, queries[:GPU_BLOCK], found[:GPU_BLOCK])  # to warm up
            ms = median_ms(partial(search, rows, queries, found))
            yield precision, k, found.cpu().numpy(), {"ms": ms}


def by_numpy(job: Job) -> Timings:
    room = np.ones((min(CPU_BLOCK, len(job.queries)), len(job.rows)), np.float32)

    def products() -> Iterator[Array]:
        for start in range(0, len(job.queries), CPU_BLOCK):
            block = -job.queries[start : start + CPU_BLOCK]
            yield np.matmul(block, job.rows.T, out=room[: len(block)])

    def search(found: Array) -> None:
        k = found.shape[1]
        halves = np.vecdot(job.rows, job.rows) / 2 if job.is_l2 else None

        def select(scores: Array) -> Array:
            if halves is not None:
                scores += halves
            nearest = scores.argmin(0, keepdims=True) if k == 1 else scores.argpartition(k - 1)[:k]
            return np.take(nearest, scores[nearest].argsort())

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            found[:] = [nearest for block in products() for nearest in pool.map(select, block)]

    product_ms = median_ms(lambda: list(products()))
    for k in job.ks:
        found = np.empty((len(job.queries), k), np.int64)
        ms = median_ms(partial(search, found))
        yield "float32", k, found, {"ms": ms, "product_ms": product_ms}


def recall_of(found: Array, truth: Array) -> float:
    wanted = truth[: len(found), : found.shape[1]]
    return round(float((wanted[:, :, None] == found[:, None, :]).any(axis=2).mean()), 5)


def checked_recall(found: Array, truth: Array, precision: str) -> float:
    recall = recall_of(found, truth)
    if not recall >= LEAST_RECALL[precision]:
        raise BenchmarkError(f"A recall of {recall} is too low for {precision}.")
    return recall


def main() -> None:
    peer, folder, metric, count, *tasks = sys.argv[1:]
    rows = read_vecs(Path(folder, "base.fvecs"), np.float32)
    queries = read_vecs(Path(folder, "query.fvecs"), np.float32)[: int(count)]
    truth = read_vecs(Path(folder, "groundtruth.ivecs"), np.int32)
    job = Job(rows, queries, metric == "l2", [int(task.removeprefix("k")) for task in tasks])
    for precision, k, found, times in {"torch": by_torch, "numpy": by_numpy}[peer](job):
        about = {"task": f"{precision} k{k}", "rows": len(rows), "queries": len(queries)}
        recall = checked_recall(found, truth, precision)
        print(json.dumps(about | times | {"recall": recall}), flush=True)


if __name__ == "__main__":
    main()
