"""Generates samples for texture synthesis. None of them tiles, just as a photograph would not.

textures.py NAME OUT.png
"""

from __future__ import annotations

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Field = NDArray[np.float64]  # a value, or red, green and blue from 0 to 1, for each pixel
SIDE = 128
Y, X = np.mgrid[:SIDE, :SIDE]


def mottle(random: np.random.Generator, scale: float) -> Field:
    """Noise of unit variance, smooth over about `scale` pixels."""
    frequencies = np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(2 * SIDE)]))
    spectrum = np.fft.fft2(random.random(frequencies.shape) - 0.5)
    noise = np.fft.ifft2(spectrum * np.exp(-((frequencies * scale) ** 2))).real[:SIDE, :SIDE]
    return np.asarray(noise / noise.std())


def paint(share: Field, low: Field, high: Field) -> Field:
    """Blends two colours, or two fields of them."""
    return np.asarray(low + np.clip(share, 0, 1)[..., None] * (high - low))


def bricks(random: np.random.Generator) -> Field:
    """Long straight lines, which a synthesis must keep."""
    length, course = 27, 12
    row, down = np.divmod(Y, course)
    column, along = np.divmod(X + row % 2 * (length // 2), length)
    firing = random.random((SIDE, SIDE))[row, column]
    clay = paint(firing, np.array([0.50, 0.21, 0.16]), np.array([0.76, 0.40, 0.26]))
    bevel = 0.15 * (down == 2) - 0.2 * (down == course - 1)
    clay *= (1 + bevel + 0.05 * mottle(random, 10))[..., None]
    inside = np.minimum(along, down) - 1 + 0.2 * mottle(random, 5)
    return paint(inside, np.array([0.76, 0.73, 0.67]), clay)


def weave(random: np.random.Generator) -> Field:
    """Threads that pass over and under one another: small and regular."""
    pitch = 9
    y, x = (Y + 0.5 * mottle(random, 50)) / pitch, (X + 0.5 * mottle(random, 50)) / pitch
    warp = (np.floor(y) + np.floor(x)) % 2
    across = np.abs(np.sin(np.pi * np.where(warp > 0, x, y)))
    lengthwise = np.abs(np.sin(np.pi * np.where(warp > 0, y, x)))
    light = across**0.6 * (0.7 + 0.3 * lengthwise)
    thread = paint(warp, np.array([0.90, 0.80, 0.58]), np.array([0.30, 0.48, 0.66]))
    return paint(light + 0.04 * mottle(random, 20), np.array([0.12, 0.10, 0.09]), thread)


def cells(random: np.random.Generator) -> Field:
    """Cobbles of irregular shape, whose outlines must close."""
    pitch = 16
    steps = np.arange(-pitch, SIDE + pitch, pitch)
    grid = np.array(np.meshgrid(steps, steps)).reshape(2, -1)
    centres = grid + 0.85 * pitch * random.random(grid.shape)
    distances = np.hypot(Y[..., None] - centres[0], X[..., None] - centres[1])
    nearest, second = np.moveaxis(np.sort(distances)[..., :2], -1, 0)
    owner = distances.argmin(axis=-1)
    kind = random.random(grid.shape[1])[owner]
    stone = paint(kind, np.array([0.45, 0.50, 0.52]), np.array([0.72, 0.68, 0.58]))
    stone *= (1 + 0.3 * (centres[0][owner] - Y) / pitch + 0.03 * mottle(random, 7))[..., None]
    return paint((second - nearest - 0.5) / 3, np.array([0.13, 0.16, 0.10]), stone)


PATTERNS: dict[str, Callable[[np.random.Generator], Field]] = {
    pattern.__name__: pattern for pattern in (bricks, weave, cells)
}


def main(name: str, path: str) -> None:
    random = np.random.default_rng(1)
    colours = PATTERNS[name](random) + 0.012 * mottle(random, 1)[..., None]
    Image.fromarray(np.rint(255 * colours.clip(0, 1)).astype(np.uint8)).save(path, "PNG")


if __name__ == "__main__":
    main(*sys.argv[1:])
