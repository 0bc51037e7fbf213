"""Decode any supported file to the upright 8-bit RGB picture that it shows."""

import io
import logging
import os
import re
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import imagecodecs
import numpy as np

from otsuseg.errors import NO_MEMORY, ImageError, is_out_of_memory
from otsuseg.images.samples import MAX_PIXELS, Samples, check_size, several_pictures, with_alpha
from otsuseg.images.types import Image

if TYPE_CHECKING:
    import PIL.Image

MAX_FILE_BYTES = 512 * 2**20

# It warns of interlacing, which it handles correctly.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_PNG_HEADER = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_TIFF_HEADERS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG_2000_SIZES = b"\xff\x4f\xff\x51"
_ORIENTATION_TAG = 274
_MOST_JPEG_PADDING = 64


def read_image(path: str | Path) -> Image:
    """The upright picture as (height, width, 3) ``uint8``; transparent pixels become black.

    ``ImageError`` gives the cause alone: callers know which file they asked for.
    """
    return decode_image(read_file(path))


def decode_image(data: bytes) -> Image:
    """As ``read_image``, from a file's content."""
    with decoding():
        return stored_samples(data).rgb()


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
        if os.path.islink(path):
            raise ImageError(f"a link to {os.readlink(path)}, which cannot be reached") from error
        raise ImageError(f"cannot be read: {error.strerror}") from error


@contextmanager
def decoding() -> Iterator[None]:
    """Turn any codec's failure into an ``ImageError``."""
    try:
        yield
    except ImageError:
        raise
    except Exception as error:  # Each codec has exceptions of its own.
        cause = NO_MEMORY if is_out_of_memory(error) else "truncated or damaged picture"
        raise ImageError(cause) from error


def stored_samples(data: bytes) -> Samples:
    """Call it within ``decoding``."""
    if _is_plain_png(data):
        return with_alpha(imagecodecs.spng_decode(data))
    if data.startswith(_TIFF_HEADERS):
        from otsuseg.images.tiff import tiff_samples

        if samples := tiff_samples(data):
            return samples
    picture = _open(data)
    # A phone's second JPEG is a preview or a depth map.
    if picture.format not in ("MPO", "TIFF") and (frames := getattr(picture, "n_frames", 1)) > 1:
        raise several_pictures(frames)
    pixels, entries = _pixels(picture, data)
    # Pillow turns a TIFF as it loads it and then drops the tag, so none is turned twice.
    with warnings.catch_warnings(action="ignore"):
        orientation = picture.getexif().get(_ORIENTATION_TAG, 1)
    return with_alpha(pixels, orientation=orientation, **entries)


def _is_plain_png(data: bytes) -> bool:
    """8-bit grey or RGB with no transparency, orientation or animation: libspng is quickest."""
    if not data.startswith(_PNG_HEADER) or data[24:26] not in (b"\x08\x00", b"\x08\x02"):
        return False
    check_size(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
    return not any(name in data for name in (b"tRNS", b"eXIf", b"acTL"))


def _open(data: bytes) -> PIL.Image.Image:
    """Parse the header only, so that an oversized picture is refused before decoding."""
    import PIL.Image

    if not data:
        raise ImageError("the file is empty")
    formats: tuple[str, ...] = _FORMATS
    if data[4:8] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener()
        formats += ("HEIF",)
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = PIL.Image.open(io.BytesIO(data), formats=formats)
    except PIL.Image.DecompressionBombError as error:
        raise ImageError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except PIL.UnidentifiedImageError as error:
        raise ImageError(
            "damaged, or not a picture in a format that is read (PNG, JPEG, TIFF, HEIC, BMP, WebP)"
        ) from error
    check_size(*picture.size)
    return picture


def _pixels(picture: PIL.Image.Image, data: bytes) -> tuple[Image, dict[str, Any]]:
    """The stored samples at their own depth, and what the file states about them."""
    if picture.format in ("JPEG", "MPO"):
        pixels = _whole_jpeg(data, picture.mode)
        if picture.mode != "CMYK":  # Pillow knows which programs store that inverted.
            return pixels, {}
    # Pillow keeps only the high byte of 16-bit colour, which blackens 12-bit cameras' pictures.
    if picture.format == "PNG" and data[24] == 16:
        return imagecodecs.png_decode(data), {}
    if picture.format == "JPEG2000" and (bits := data[data.index(_JPEG_2000_SIZES) + 42] + 1) > 8:
        return imagecodecs.jpeg2k_decode(data), {"white": 2**bits - 1} if bits < 16 else {}
    if picture.format == "PPM" and data[:2] in (b"P5", b"P6"):
        white = int(re.sub(rb"#.*", b"", data[:4096]).split()[3])
        if white > 255:
            deep = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
            return np.atleast_3d(deep)[..., ::-1], {"white": white} if white < 65535 else {}
    if picture.mode == "P":
        indices, palette = np.asarray(picture), np.array(picture.getpalette(), np.uint8)
        if picture.has_transparency_data:
            indices = np.dstack([indices, np.asarray(picture.convert("RGBA"))[..., 3]])
        return indices, {"palette": palette.reshape(-1, 3)}
    if picture.mode.startswith(("I", "F")) or (
        picture.mode == "L" and not picture.has_transparency_data
    ):
        return np.asarray(picture), {}
    return np.array(picture.convert("RGBA" if picture.has_transparency_data else "RGB")), {}


def _whole_jpeg(data: bytes, mode: str) -> Image:
    """Decoders fill a damaged JPEG in and only warn, so here a warning is an error."""
    import simplejpeg

    colours = "CMYK" if mode == "CMYK" else "RGB"
    try:
        return simplejpeg.decode_jpeg(data, colours, strict=True)
    except ValueError as error:
        # Some cameras pad their files. Damage leaves far more over, or too little.
        spare = re.search(r"(\d+) extraneous", str(error))
        end = data.rfind(b"\xff\xd9")
        padded = spare and len(data[end - int(spare[1]) : end].strip(b"\0")) <= _MOST_JPEG_PADDING
        if not padded and re.search("corrupt|premature", str(error), re.IGNORECASE):
            raise
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise ValueError("the JPEG data ends early")
    return pixels
