"""Encode RGB or one-channel ``uint8`` arrays."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np

from otsuseg.files import write_bytes
from otsuseg.images.png_chunks import PLAIN_RGB, SIGNATURE, chunk
from otsuseg.images.types import Image


def encode_png(image: Image) -> bytes:
    # One fixed filter and run-length coding: a third of the time of libpng's search, and smaller.
    png = imagecodecs.png_encode(
        np.ascontiguousarray(image),
        level=1,
        filter=imagecodecs.PNG.FILTER.UP,
        strategy=imagecodecs.PNG.STRATEGY.RLE,
    )
    return bytes(png)


def encode_flat_png(image: Image) -> bytes:
    """For RGB pictures of few levels, such as segmented ones: half the time of ``encode_png``.

    Those need no filter, and zlib-ng's quickest level finds their runs; libpng cannot use it.
    """
    height, width, _ = image.shape
    rows = np.zeros((height, 1 + 3 * width), np.uint8)  # Each starts with filter type 0.
    rows[:, 1:] = image.reshape(height, -1)
    chunks = (
        b"IHDR" + struct.pack(">II", width, height) + PLAIN_RGB,
        b"IDAT" + imagecodecs.zlibng_encode(rows.tobytes(), level=1),
        b"IEND",
    )
    return SIGNATURE + b"".join(map(chunk, chunks))


def encode_jpeg(image: Image, *, quality: int = 90) -> bytes:
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(image), level=quality))


def write_png(path: Path, image: Image) -> None:
    write_bytes(path, encode_png(image))
