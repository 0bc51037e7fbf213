"""Read a picture that may be raw or segmented."""

import hashlib
from pathlib import Path

import numpy as np

from otsuseg.errors import ImageError
from otsuseg.images.read import decode_image, read_file
from otsuseg.images.stamp import is_our_output, stamp_in
from otsuseg.images.types import Image


def read_picture(path: str | Path) -> tuple[Image, str | None]:
    """The pixels, and the method if ``segment`` wrote them."""
    return decode_picture(read_file(path))


def decode_picture(data: bytes) -> tuple[Image, str | None]:
    """As ``read_picture``, from a file's content."""
    stamp = stamp_in(data)
    return decode_image(data), stamp.made_by if stamp and stamp.kind == "segmented" else None


def decode_photo(data: bytes) -> Image:
    """The pixels of a camera's own picture. Our marks and masks would pass for stain."""
    if is_our_output(data):
        raise ImageError("otsuseg has drawn on this picture; give the original photo")
    return decode_image(data)


def pixel_digest(image: Image) -> str:
    """Equal for the same picture, whatever its name and lossless format."""
    return hashlib.sha256(np.ascontiguousarray(image).data).hexdigest()[:16]
