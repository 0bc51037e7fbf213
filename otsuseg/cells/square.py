"""A cell at a network's input size, in its own colours or relative to them."""

import math

import cv2
import numpy as np

from otsuseg.images import Image
from otsuseg.images.density import LOG_OF_LEVEL

NEUTRAL = 128
"""After ``cell`` normalisation, the value of the cell's own colour and of all around it."""

_LEVELS_PER_DENSITY = 170
_USUAL_SPREAD = 0.18  # Of the density within a cell, between its quartiles.
_INTERPOLATIONS = {
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "nearest": cv2.INTER_NEAREST,
}


def to_square(image: Image, size: int, interpolation: str) -> Image:
    if interpolation == "lanczos":
        # OpenCV's Lanczos does not widen its window when it shrinks, so it aliases.
        import PIL.Image

        resized = PIL.Image.fromarray(image).resize((size, size), PIL.Image.Resampling.LANCZOS)
        return np.asarray(resized)
    if interpolation != "area":
        return cv2.resize(image, (size, size), interpolation=_INTERPOLATIONS[interpolation])
    # Area averaging is quick only at whole ratios, so a linear step reaches one first.
    ratio = max(1, round(max(image.shape[:2]) / (1.3 * size) + 0.25))
    image = cv2.resize(image, (ratio * size, ratio * size), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)


def relative_to_cell(image: Image, size: int, interpolation: str) -> Image:
    """Optical density against the cell's median colour, which cancels lamp, camera and stain tint.

    The outline is erased too: how a cell was cut out differs between labs and says nothing.
    """
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    left, top, width, height = cv2.boundingRect(grey)
    box = np.s_[top : top + height, left : left + width] if width else np.s_[:, :]
    small = to_square(image[box], size, interpolation)
    # A pixel that took in any black is as dark as stain, so it counts as outside.
    inside = (
        to_square(cv2.threshold(grey[box], 0, 255, cv2.THRESH_BINARY)[1], size, interpolation)
        == 255
    )
    samples = small[::3, ::3][inside[::3, ::3]]
    neutral = np.full_like(small, NEUTRAL)
    if not len(samples):
        return neutral
    count = len(samples)
    ranked = np.sort(samples, axis=0, kind="stable")
    low, middle, high = LOG_OF_LEVEL[ranked[[count // 4, count // 2, 3 * count // 4]]]
    # Heavy stain and hard camera contrast are turned down; a faint cell's noise is not turned up.
    gain = _LEVELS_PER_DENSITY / math.hypot(1, (high[1] - low[1]) / _USUAL_SPREAD)
    table = (gain * (LOG_OF_LEVEL[:, None] - middle) + (NEUTRAL + 0.5)).clip(0, 255)
    return cv2.copyTo(cv2.LUT(small, table.astype(np.uint8)[None]), inside.view(np.uint8), neutral)
