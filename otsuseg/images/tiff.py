"""TIFF and its dialects, by the axes, series and significant bits that the file states."""

import io
import logging
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import tifffile

from otsuseg.errors import ImageError
from otsuseg.images.samples import Samples, check_size, several_pictures

# It logs what it then raises, or has mended.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)

_KIND = tifffile.PHOTOMETRIC
_ALPHA = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)


def tiff_samples(data: bytes) -> Samples | None:
    """None for CMYK, Lab and the like, which Pillow converts."""
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        series = _only_picture(file.series)
        page = series.keyframe
        check_size(page.imagewidth, page.imagelength)
        planes = series.sizes.get("C", 1)
        channels = planes * page.samplesperpixel
        if (pictures := series.size // (page.imagewidth * page.imagelength * channels)) > 1:
            raise several_pictures(pictures)
        if page.photometric > _KIND.PALETTE:
            return None
        if any(
            sum(piece) > len(data)
            for piece in zip(page.dataoffsets, page.databytecounts, strict=True)
        ):
            raise ValueError("the TIFF data ends early")
        has_alpha = bool(page.extrasamples) and page.extrasamples[-1] in _ALPHA
        colours = 3 if page.photometric == _KIND.RGB else channels - has_alpha
        if colours not in (1, 3):
            raise ImageError(f"{colours} channels, where a photo has red, green and blue")
        places = [series.axes.index(axis) for axis in "YX" if axis in series.axes]
        pixels = np.moveaxis(series.asarray(), places, range(len(places)))
        pixels = pixels.reshape(page.imagelength, page.imagewidth, channels)
        values = pixels[..., _channel_order(file)] if planes == 3 else pixels[..., :colours]
        is_mapped = page.photometric == _KIND.PALETTE and colours == 1
        # Some writers fill the colour map with 8-bit values.
        palette = page.colormap.T >> (8 * (page.colormap.max() > 255)) if is_mapped else None
        return Samples(
            values,
            pixels[..., -1] if has_alpha else None,
            None if palette is None else palette.astype(np.uint8),
            _stated_white(file, page, values),
            inverted=page.photometric == _KIND.MINISWHITE,
            orientation=int(page.tags.valueof("Orientation", 1)),
        )


def _only_picture(every: Sequence[Any]) -> Any:
    """A thumbnail is marked as reduced, or is a small copy of the same shape."""
    largest, *others = sorted(every, key=lambda series: -series.keyframe.size)
    width, height = largest.keyframe.imagewidth, largest.keyframe.imagelength

    def is_thumbnail(page: Any) -> bool:
        across, down = page.imagewidth / width, page.imagelength / height
        return bool(page.is_reduced or (across <= 0.5 and abs(across - down) < 0.1 * across))

    if extra := sum(not is_thumbnail(series.keyframe) for series in others):
        raise several_pictures(1 + extra)
    return largest


def _channel_order(file: Any) -> list[int]:
    """Which of three channels is red, green and blue, by ImageJ's tables or OME's colours."""
    colours = [table[:, -1] for table in (file.imagej_metadata or {}).get("LUTs", ())]
    for colour in re.findall(r'<Channel [^>]*Color="(-?\d+)"', file.ome_metadata or ""):
        colours.append(list((int(colour) % 2**32).to_bytes(4)[:3]))
    order = np.argmax(colours, axis=0).tolist() if len(colours) == 3 else []
    return order if len(set(order)) == 3 else [0, 1, 2]


def _stated_white(file: Any, page: Any, values: Any) -> float | None:
    if values.dtype.kind not in "ui":
        return None
    bits = re.search(r'SignificantBits="(\d+)"', file.ome_metadata or "")
    stated = [2**page.bitspersample - 1, 2 ** int(bits[1]) - 1 if bits else np.inf]
    if values.dtype.itemsize > 1 and (most := page.tags.valueof("MaxSampleValue")):
        stated.append(2 ** int(np.max(most)).bit_length() - 1)
    white = min(stated)
    # Some cameras state 12 bits and yet spread them over all 16.
    holds = white < np.iinfo(values.dtype).max and np.mean(values[::7, ::7] > white) < 0.15
    return float(white) if holds else None
