"""Encode RGB or one-channel ``uint8`` arrays."""

from pathlib import Path

import imagecodecs
import numpy as np

from otsuseg.files import write_bytes
from otsuseg.images.types import Image


def encode_png(image: Image) -> bytes:
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(image), level=1))


def encode_jpeg(image: Image, *, quality: int = 90) -> bytes:
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(image), level=quality))


def write_png(path: Path, image: Image) -> None:
    write_bytes(path, encode_png(image))
