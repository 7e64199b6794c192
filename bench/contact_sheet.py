"""Lays out images in rows, under the titles of their columns, as one small PNG file.

contact_sheet.py OUT.png TITLE,TITLE... IMAGE...
"""

from __future__ import annotations

import sys
from itertools import accumulate
from pathlib import Path

from PIL import Image, ImageDraw

GAP = 6
TITLE_HEIGHT = 22
COLOURS = 96  # enough that no banding shows, and the file stays small


def main(out: str, titles: str, *paths: str) -> None:
    columns = titles.split(",")
    images = [Image.open(path) for path in paths]
    lefts = [0, *accumulate(image.width + GAP for image in images[: len(columns)])]
    pitch = max(image.height for image in images) + GAP
    height = TITLE_HEIGHT + len(images) // len(columns) * pitch
    sheet = Image.new("RGB", (lefts[-1] - GAP, height - GAP), "white")
    for left, title in zip(lefts, columns, strict=False):
        ImageDraw.Draw(sheet).text((left + 2, 2), title, fill="black", font_size=14)
    for place, image in enumerate(images):
        row, column = divmod(place, len(columns))
        sheet.paste(image, (lefts[column], TITLE_HEIGHT + row * pitch))
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    sheet.quantize(COLOURS, kmeans=1, dither=Image.Dither.NONE).save(out, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
