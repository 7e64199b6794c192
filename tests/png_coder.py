"""A small PNG coder that shares nothing with libpng. An image is an array of rows, columns and
channels."""

import struct
import zlib

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBBBB")
GREY, COLOUR, PALETTE, GREY_ALPHA, COLOUR_ALPHA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, COLOUR: 3, PALETTE: 1, GREY_ALPHA: 2, COLOUR_ALPHA: 4}
# The first row and column of each pass of interlacing, and the steps down and across.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


def assemble(chunks):
    return SIGNATURE + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks
    )


def chunks_of(file):
    assert file.startswith(SIGNATURE)
    chunks, at = [], len(SIGNATURE)
    while at < len(file):
        (size,) = struct.unpack_from(">I", file, at)
        chunks.append((file[at + 4 : at + 8], file[at + 8 : at + 8 + size]))
        at += size + 12
    assert assemble(chunks) == file
    return chunks


def pack_row(row, bits):
    return np.packbits(row.reshape(-1, 1) >> np.arange(bits)[::-1] & 1).tobytes()


def encode(values, kind, bits, extra=(), interlaced=False):
    height, width, _ = values.shape
    passes = [values[y::down, x::across] for y, x, down, across in ADAM7]
    rows = [row for part in (passes if interlaced else [values]) if part.size for row in part]
    data = zlib.compress(b"".join(b"\0" + pack_row(row, bits) for row in rows))
    header = HEADER.pack(width, height, bits, kind, 0, 0, interlaced)
    return assemble([(b"IHDR", header), *extra, (b"IDAT", data), (b"IEND", b"")])


def predict(method, left, above, corner):
    if method < 4:
        return (0, left, above, (left + above) // 2)[method]
    return min((left, above, corner), key=lambda value: abs(left + above - corner - value))


def unfilter(lines, step):
    above = [0] * (lines.shape[1] - 1 + step)
    for method, *line in lines.tolist():
        row = [0] * step + line
        for i in range(step, len(row)) if method else ():
            row[i] = (row[i] + predict(method, row[i - step], above[i], above[i - step])) % 256
        yield row[step:]
        above = row


def decode(file):
    """The values and their bits, with a palette looked up. It knows no interlacing or tRNS."""
    chunks = chunks_of(file)
    width, height, bits, kind, _, _, interlaced = HEADER.unpack(chunks[0][1])
    assert not interlaced
    assert b"tRNS" not in dict(chunks)
    data = zlib.decompress(b"".join(data for name, data in chunks if name == b"IDAT"))
    lines = np.frombuffer(data, np.uint8).reshape(height, -1)
    rows = np.array(list(unfilter(lines, max(1, CHANNELS[kind] * bits // 8))), np.uint8)
    digits = np.unpackbits(rows, axis=1)[:, : width * CHANNELS[kind] * bits]
    values = digits.reshape(height, width, -1, bits) @ (1 << np.arange(bits)[::-1])
    if kind == PALETTE:
        return np.frombuffer(dict(chunks)[b"PLTE"], np.uint8).reshape(-1, 3)[values[..., 0]], 8
    return values, bits
