"""Stain normalisation against a fixed reference."""

import cv2
import numpy as np

from otsuseg.images import Image

REFERENCE = (193, 151, 154)
"""The median red, green and blue of a cell in the NIH set."""

_LEVELS = np.arange(256)[:, None] / 255
_MOST_CHANGE = 4  # Beyond this the picture has next to no stain, and only noise would be scaled.


def normalize_stain(image: Image) -> Image:
    """Scale each channel's optical density so that the median colour becomes ``REFERENCE``.

    That is the change that more or less dye makes. Black and white stay as they are, and black
    pixels are background, so they do not count. Takes and returns (height, width, 3) ``uint8``.

    Macenko's method needs two dyes in every picture and Reinhard's gives every picture the same
    contrast. An uninfected cell has one colour, so both would turn its noise into spots.
    """
    stained = image[image.any(axis=2)]
    if not len(stained):
        return image.copy()
    median = np.clip(np.median(stained, axis=0), 1, 254)
    ratio = np.log(np.divide(REFERENCE, 255)) / np.log(median / 255)
    table = np.rint(255 * _LEVELS ** np.clip(ratio, 1 / _MOST_CHANGE, _MOST_CHANGE))
    table[1:] = np.maximum(table[1:], 1)  # A dark parasite must not become background.
    return np.asarray(cv2.LUT(image, table.astype(np.uint8)[None]))
