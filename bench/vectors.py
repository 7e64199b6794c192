#!/usr/bin/env python3
"""Deterministic vector workloads for nearest-neighbour benchmarks.

    vectors.py NAME OUTDIR [--size N] [--queries Q]

writes OUTDIR/base.fvecs, query.fvecs and groundtruth.ivecs. Each record is a
little-endian int32 length followed by that many float32 (or int32) values.
The ground truth lists the exact 100 nearest base rows of each query, nearest
first. recall@10 is the mean share of a query's first 10 listed rows found among
the 10 rows returned.

l2-128   Euclidean; stands in for SIFT1M.
cos-768  Cosine (rows have unit length); stands in for text embeddings, harder.
sift     Euclidean; real SIFT descriptors (whole numbers, 0..255) of the sample
         photographs in scikit-image and scikit-learn under random rotation,
         scaling, shear and noise. Queries come from photographs not in the base.
         Needs OpenCV, and repeats exactly only with the same OpenCV build.

The first two draw a latent point from a mixture of overlapping Gaussians whose
axes shrink as a power law, bend it through a fixed random one-layer ReLU network
and add a little full-rank noise. Queries are fresh draws from the same
distribution, and a smaller base is a prefix of a larger one. Vectors always come
from NumPy; a GPU (through PyTorch) only speeds up the ground truth.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each of our own threads has a product to do.

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TRUTH = 100  # neighbours listed for each query
SHORTLIST = 128  # float32 candidates re-ranked in float64
CHUNK = 10_000  # rows drawn from one random stream
GPU_BLOCK, CPU_BLOCK = 250, 32  # queries scored together
THREADS = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Model:
    dim: int
    latent: int  # dimension of the mixture
    decay: float  # latent axis i has scale (i + 1) ** -decay
    clusters: int
    spread: float  # deviation of the centres, in cluster deviations
    noise: float  # length of the noise, relative to the signal
    unit: bool  # scale rows to unit length


MODELS = {
    "l2-128": Model(128, 32, 0.5, 1000, 1.0, 0.05, False),
    "cos-768": Model(768, 96, 0.5, 1000, 1.0, 0.15, True),
}


def synthetic(m: Model, rows: int, stream: int) -> Array:
    """The first `rows` vectors of a stream (0: base, 1: queries)."""
    rng = np.random.default_rng([m.dim, 0])
    axes = np.arange(1, m.latent + 1) ** -m.decay
    axes = (axes / np.linalg.norm(axes) / np.hypot(1, m.spread)).astype(np.float32)
    centres = (m.spread * rng.standard_normal((m.clusters, m.latent))).astype(np.float32)
    widths = rng.lognormal(0, 0.2, (m.clusters, 1)).astype(np.float32)
    weights = rng.lognormal(0, 0.7, m.clusters)
    hidden = 4 * m.latent
    w1 = rng.standard_normal((m.latent, hidden), np.float32)
    w2 = rng.standard_normal((hidden, m.dim), np.float32) / np.float32(np.sqrt(hidden / 2))
    out = np.empty((rows, m.dim), np.float32)

    def fill(start: int) -> None:
        r = np.random.default_rng([m.dim, 1 + stream, start])
        c = r.choice(m.clusters, CHUNK, p=weights / weights.sum())
        z = centres[c] + widths[c] * r.standard_normal((CHUNK, m.latent), np.float32)
        x = np.maximum((z * axes) @ w1, 0) @ w2
        x += np.float32(m.noise) * r.standard_normal(x.shape, np.float32)
        if m.unit:
            x /= np.linalg.norm(x, axis=1, keepdims=True)
        out[start : start + CHUNK] = x[: rows - start]

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, range(0, rows, CHUNK)))
    return out


def sift(rows: int, stream: int) -> Array:
    """The first `rows` descriptors of a stream (0: base, 1: queries), shuffled."""
    import cv2
    import skimage.data
    from sklearn.datasets import load_sample_images

    if stream == 0:
        names = "astronaut brick camera coins grass gravel hubble_deep_field rocket"
        photos = [getattr(skimage.data, n)() for n in names.split()]
        photos += load_sample_images().images
    else:
        photos = [skimage.data.coffee(), skimage.data.chelsea()]
    photos = [p if p.ndim == 2 else cv2.cvtColor(p, cv2.COLOR_RGB2GRAY) for p in photos]
    cv2.setNumThreads(1)

    def view(i: int) -> Array:
        r = np.random.default_rng([stream, i])
        photo = photos[i % len(photos)]
        h, w = photo.shape
        warp = cv2.getRotationMatrix2D((w / 2, h / 2), r.uniform(0, 360), r.uniform(0.7, 1.6))
        warp[:, :2] += r.normal(0, 0.15, (2, 2))
        image = cv2.warpAffine(photo, warp, (w, h), borderMode=cv2.BORDER_REFLECT)
        image = np.clip(image + r.normal(0, 3, image.shape), 0, 255).astype(np.uint8)
        found = cv2.SIFT_create().detectAndCompute(image, None)[1]
        return np.empty((0, 128), np.float32) if found is None else found

    parts: list[Array] = []
    with ThreadPoolExecutor(THREADS) as pool:
        while sum(map(len, parts)) < rows:
            parts += pool.map(view, range(len(parts), len(parts) + 80))
    return np.random.default_rng(stream).permutation(np.concatenate(parts))[:rows]


def torch_has_gpu() -> bool:
    if not find_spec("torch"):
        return False
    import torch

    return bool(torch.cuda.is_available())


def shortlist_on_gpu(base: Array, queries: Array) -> Array:
    """Each query's SHORTLIST nearest rows by float32 arithmetic, in any order."""
    import torch

    rows = torch.from_numpy(base).cuda()
    half = 0.5 * torch.linalg.vector_norm(rows, dim=1).square()
    blocks = torch.from_numpy(queries).cuda().split(GPU_BLOCK)
    scores = (half - block @ rows.T for block in blocks)
    return np.concatenate([s.topk(SHORTLIST, largest=False).indices.cpu().numpy() for s in scores])


def ground_truth(base: Array, queries: Array, on_gpu: bool) -> Array:
    """Exact Euclidean neighbours; on unit rows this is also the cosine order."""
    shortlists = shortlist_on_gpu(base, queries) if on_gpu else None
    half = None if on_gpu else 0.5 * np.einsum("ij,ij->i", base, base)

    def nearest(start: int) -> Array:
        block = queries[start : start + CPU_BLOCK]
        if shortlists is None:
            ids = (half - block @ base.T).argpartition(SHORTLIST - 1)[:, :SHORTLIST]
        else:
            ids = shortlists[start : start + CPU_BLOCK]
        gap = base[ids].astype(np.float64) - block[:, None]
        order = np.lexsort((ids, np.einsum("qij,qij->qi", gap, gap)))
        return np.take_along_axis(ids, order[:, :TRUTH], axis=1).astype(np.int32)

    with ThreadPoolExecutor(THREADS) as pool:
        return np.concatenate(list(pool.map(nearest, range(0, len(queries), CPU_BLOCK))))


def write_vecs(path: Path, rows: Array) -> None:
    with path.open("wb") as f:
        for start in range(0, len(rows), CHUNK):
            words = rows[start : start + CHUNK].view(np.int32)
            np.insert(words, 0, rows.shape[1], axis=1).tofile(f)


def read_vecs(path: Path, dtype: type[np.generic]) -> Array:
    words = np.memmap(path, np.int32, "r")
    return np.array(words.reshape(-1, 1 + words[0])[:, 1:].view(dtype))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=[*MODELS, "sift"])
    parser.add_argument("outdir", type=Path)
    parser.add_argument("--size", type=int, default=1_000_000, help="base rows")
    parser.add_argument("--queries", type=int, default=10_000, help="query rows")
    args = parser.parse_args()
    if args.size < SHORTLIST or args.queries < 1:
        parser.error(f"--size must be at least {SHORTLIST} and --queries at least 1")

    draw = sift if args.name == "sift" else partial(synthetic, MODELS[args.name])
    base, queries = draw(args.size, 0), draw(args.queries, 1)
    args.outdir.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write_vecs, args.outdir / "base.fvecs", base)
        write_vecs(args.outdir / "query.fvecs", queries)
        write_vecs(args.outdir / "groundtruth.ivecs", ground_truth(base, queries, torch_has_gpu()))
        writing.result()


if __name__ == "__main__":
    main()
