"""Decode any supported file to the upright 8-bit RGB picture that it shows."""

import io
import logging
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import imagecodecs
import numpy as np

from otsuseg.errors import ImageError
from otsuseg.images.png_chunks import decode_small_png
from otsuseg.images.types import Image, Mask

if TYPE_CHECKING:
    import PIL.Image

MAX_FILE_BYTES = 512 * 2**20
MAX_PIXELS = 120_000_000

# It warns of interlacing, which it handles correctly.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_PNG_HEADER = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_ORIENTATION_TAG, _BITS_TAG, _PLANAR_TAG = 274, 258, 284
# EXIF orientation: whether to transpose, then OpenCV's flip code.
_TURNS = {2: (0, 1), 3: (0, -1), 4: (0, 0), 5: (1, None), 6: (1, 1), 7: (1, -1), 8: (1, 0)}


def read_image(path: str | Path) -> Image:
    """The upright picture as (height, width, 3) ``uint8``; transparent pixels become black.

    ``ImageError`` gives the cause alone: callers know which file they asked for.
    """
    return decode_image(read_file(path))


def decode_image(data: bytes) -> Image:
    """As ``read_image``, from a file's content."""
    with _decoding():
        if (cell := decode_small_png(data)) is not None:
            return cell
        if _is_plain_png(data):
            return imagecodecs.spng_decode(data)
        picture = _open(data)
        pixels = _to_rgb(_to_8_bits(_pixels(picture, data)))
        return _upright(pixels, picture)


def read_mask(path: Path) -> Mask:
    """True where a mask picture is neither zero, black nor transparent."""
    data = read_file(path)
    with _decoding():
        picture = _open(data)
        mask = _to_rgb(_pixels(picture, data)).max(axis=2) > 0
        if picture.mode == "P" and mask.all():
            # A label image whose palette draws the background in a colour.
            mask = np.asarray(picture) > 0
        return _upright(mask.view(np.uint8), picture).view(bool)


def read_file(path: str | Path) -> bytes:
    """A picture file's content, for ``decode_image``."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ImageError("not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise ImageError(f"larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError as error:
        raise ImageError(f"cannot be read: {error.strerror}") from error


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except ImageError:
        raise
    except Exception as error:  # Each codec has exceptions of its own.
        raise ImageError(f"truncated or damaged picture ({error})") from error


def _is_plain_png(data: bytes) -> bool:
    """8-bit RGB with no transparency or orientation, which libspng decodes quickest."""
    if not data.startswith(_PNG_HEADER) or data[24:26] != b"\x08\x02":
        return False
    _check_size(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
    return b"tRNS" not in data and b"eXIf" not in data


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"{width}x{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )


def _open(data: bytes) -> "PIL.Image.Image":
    """Parse the header only, so that an oversized picture is refused before decoding."""
    import PIL.Image

    if not data:
        raise ImageError("the file is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = PIL.Image.open(io.BytesIO(data), formats=_FORMATS)
    except PIL.Image.DecompressionBombError as error:
        raise ImageError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except PIL.UnidentifiedImageError as error:
        if data[4:8] == b"ftyp":
            raise ImageError("HEIC photos are not read; export it as JPEG") from error
        raise ImageError(
            "damaged, or not a picture in a format that is read (PNG, JPEG, TIFF, BMP, WebP)"
        ) from error
    _check_size(*picture.size)
    if picture.format == "TIFF" and getattr(picture, "is_animated", False):
        first_size = picture.size
        picture.seek(1)
        if picture.size == first_size:  # A smaller second page is only a thumbnail.
            raise ImageError("a TIFF stack of several pictures; save each as its own file")
        picture.seek(0)
    return picture


def _pixels(picture: "PIL.Image.Image", data: bytes) -> Image:
    """The stored samples at their own depth: grey, grey and alpha, RGB or RGBA."""
    if picture.format in ("JPEG", "MPO") and picture.mode == "RGB":
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        if pixels is None:
            raise ValueError("the JPEG data ends early")
        return pixels
    # Pillow keeps only the high byte of 16-bit colour, which blackens 12-bit cameras' pictures.
    if picture.format == "PNG" and data[24] == 16:
        return imagecodecs.png_decode(data)
    tags = getattr(picture, "tag_v2", {})
    if picture.mode in ("RGB", "RGBA") and 16 in tags.get(_BITS_TAG, ()):
        pixels = imagecodecs.tiff_decode(data)
        return np.moveaxis(pixels, 0, -1) if tags.get(_PLANAR_TAG) == 2 else pixels
    if picture.mode == "F":
        raise ImageError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if picture.mode.startswith("I"):
        return np.asarray(picture).clip(0, 65535).astype(np.uint16)
    return np.array(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))


def _to_8_bits(pixels: Image) -> Image:
    if pixels.dtype == np.uint8:
        return pixels
    # Cameras store 10, 12 or 14 bits in 16. A smear's background is bright, so its peak tells.
    colours = 3 if pixels.ndim == 3 and pixels.shape[2] > 2 else 1
    samples = np.atleast_3d(pixels)
    parts = [samples[..., :colours], samples[..., colours:]]
    shifts = [max(0, int(part.max(initial=0)).bit_length() - 7) // 2 * 2 for part in parts]
    return np.dstack([(p >> s).astype(np.uint8) for p, s in zip(parts, shifts, strict=True)])


def _to_rgb(pixels: Image) -> Image:
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] in (2, 4):
        opacity = pixels[..., -1:] / np.float32(np.iinfo(pixels.dtype).max)
        pixels = np.rint(pixels[..., :-1] * opacity).astype(pixels.dtype)
    return np.repeat(pixels, 3, axis=2) if pixels.shape[2] == 1 else np.ascontiguousarray(pixels)


def _upright(pixels: Image, picture: "PIL.Image.Image") -> Image:
    # Pillow turns a TIFF as it loads it and then drops the tag, so none is turned twice.
    with warnings.catch_warnings(action="ignore"):
        orientation = picture.getexif().get(_ORIENTATION_TAG, 1)
    transpose, flip = _TURNS.get(orientation, (0, None))
    if transpose:
        pixels = cv2.transpose(pixels)
    return pixels if flip is None else cv2.flip(pixels, flip)
