"""Tell a picture of one stained cell from anything else, before it is given a verdict.

The limits sit between real cells from three laboratories and the wrong pictures in the tests.
All are measured on a small square copy, so they do not depend on the picture's size.
"""

import cv2
import numpy as np

from otsuseg.images import Image
from otsuseg.images.scene import BLACK, is_on_black

BLANK = "blank picture"
BLURRED = "too blurred"
NOT_STAINED = "not a stained blood cell: its colours or lighting are those of something else"
NOT_ONE_CELL = "not a single cell; for a whole field of a smear, use `otsuseg count`"

_SIDE = 48
_SMALLEST_SIDE = 16
_LONGEST_SHAPE = 4
_SQUARE = np.ones((3, 3), np.uint8)
_WIDE_SQUARE = np.ones((5, 5), np.uint8)


def refusal(image: Image) -> str | None:
    """Return why an (H, W, 3) RGB uint8 picture is not one usable stained cell, or None."""
    short, long = sorted(image.shape[:2])
    if short < _SMALLEST_SIDE:
        return f"too small: a cell must be at least {_SMALLEST_SIDE} pixels across"
    if long > _LONGEST_SHAPE * short:
        return NOT_ONE_CELL
    small = cv2.resize(cv2.resize(image, (2 * _SIDE, 2 * _SIDE)), (_SIDE, _SIDE))
    red, green, blue = cv2.split(small)
    darkest, brightest = cv2.minMaxLoc(green)[:2]
    if brightest - darkest < 12:
        return BLANK
    others = cv2.max(red, blue)
    lit = cv2.compare(cv2.max(others, green), BLACK, cv2.CMP_GT)
    inner = cv2.erode(lit, _WIDE_SQUARE)
    area = cv2.countNonZero(inner)
    if area < 0.04 * green.size:
        return NOT_STAINED
    r, g, b = cv2.mean(small, inner)[:3]
    # Neither eosin nor the azure dyes give a green or a deep orange.
    greens = cv2.countNonZero(cv2.compare(cv2.subtract(green, others), 45, cv2.CMP_GT))
    if greens > 0.08 * area or (g - b > 0.08 * r and b < 0.4 * r):
        return NOT_STAINED
    detail = cv2.absdiff(green, cv2.blur(green, (3, 3)))
    if cv2.mean(detail, inner)[0] > 0.022 * brightest and _is_crowded(green, detail, inner):
        return NOT_ONE_CELL
    if is_on_black(image):
        # A cut-out drops to black at once, unless the whole picture was blurred.
        step = cv2.minMaxLoc(cv2.morphologyEx(green, cv2.MORPH_GRADIENT, _SQUARE))[1]
        return BLURRED if step < 0.9 * g else None
    return _refusal_on_slide(green, detail)


def _is_crowded(green: Image, detail: Image, inner: Image) -> bool:
    """Whether fine detail is everywhere, where a cell has it at its rim and parasites."""
    low, high = np.percentile(green[inner > 0], [2, 98])
    return bool(np.percentile(detail[inner > 0], 50) > 0.038 * (high - low))


def _refusal_on_slide(green: Image, detail: Image) -> str | None:
    # Noise and uneven light give an empty slide some range, but no edge.
    if cv2.morphologyEx(cv2.blur(green, (3, 3)), cv2.MORPH_GRADIENT, _SQUARE).max() < 10:
        return BLANK
    darkest, slide, brightest = np.percentile(green, [0.5, 96, 100])
    # Light comes through the slide, so nothing is much brighter than its empty parts.
    if brightest > 1.5 * slide:
        return NOT_STAINED
    stained = (green < slide - 0.25 * (slide - darkest)).astype(np.uint8)
    areas = cv2.connectedComponentsWithStats(stained)[2][1:, cv2.CC_STAT_AREA]
    if (areas >= 3).sum() >= 10 and areas.max() < 0.1 * green.size:
        return NOT_ONE_CELL
    if detail.max() < 0.05 * (brightest - darkest):
        return BLURRED
    return None
