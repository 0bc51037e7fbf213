"""The `stain` method: Otsu's threshold outlines a parasite around the places that are surely one.

The picture is first shrunk until a cell is about 50 working pixels across, which makes the method
cheap and frees it from the magnification.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from otsuseg.images import Floats, Image, resized
from otsuseg.images.scene import content_box, is_on_black, without_black_margin
from otsuseg.segmentation.on_glass import CELL_RADIUS, FAINTEST, Window, signs_on_glass
from otsuseg.segmentation.otsu import histogram, otsu_threshold
from otsuseg.segmentation.revision_1.contrast import contrast_on_black
from otsuseg.segmentation.scene import cell_radius, is_cut_out, lit_region

_CUT_OUT_SIDE = 60
_ONE_CELL_SIDE, _MOST_RADII = 300, 4.2  # A smaller picture has too little glass to tell the scale.
_MOST_WORKING_PIXELS = 6_000_000  # Bounds the memory, at about 100 bytes each.
_SEED_ON_BLACK, _SEED_PIXELS_ON_BLACK = 1.1, 3
_FLOOR_LEVEL = 85  # Contrast is cut off at 3 floors, so that chromatin cannot outvote cytoplasm.


class _Growth(NamedTuple):
    share_of_otsu: float
    reach: int
    trim: int
    """Growing by 5 and trimming by less joins a parasite's parts, and leaves the usual margin."""


# Otsu's level marks the dense core. On glass, pale cytoplasm can be told too.
_ON_BLACK, _ON_GLASS = _Growth(1, 5, 3), _Growth(0.6, 10, 2)


class _Signs(NamedTuple):
    seeds: Image
    contrast: Callable[[Window], Floats]
    growth: _Growth
    lit: Image | None = None


def stain_mask(image: Image) -> np.ndarray:
    """Return the stained bodies of an RGB `uint8` (H, W, 3) image as a bool (H, W) mask."""
    mask = np.zeros(image.shape[:2], bool)
    x, y, width, height = content_box(image)
    signs = _measure(image[y : y + height, x : x + width])
    if signs.seeds.any():
        mask[y : y + height, x : x + width] = cv2.resize(_bodies(signs), (width, height)) > 127
    return mask


def stain_histogram(image: Image) -> tuple[np.ndarray, int]:
    """Return the counts of 256 levels of stain contrast, and the lowest level taken as stain."""
    signs = _measure(without_black_margin(image))
    levels = _levels(signs.contrast(np.s_[0 : len(signs.seeds), 0 : signs.seeds.shape[1]]))
    thresholds = [threshold for _, threshold, _ in _grown(signs)]
    return histogram(levels, region=signs.lit), min(thresholds, default=_FLOOR_LEVEL)


def _measure(image: Image) -> _Signs:
    height, width = image.shape[:2]
    side = min(height, width)
    affordable = min(1, math.sqrt(_MOST_WORKING_PIXELS / (height * width)))
    if is_on_black(image):
        small = resized(image, min(affordable, _CUT_OUT_SIDE / side))
        if is_cut_out(image, lit := lit_region(small)):
            lit[[0, -1]] = lit[:, [0, -1]] = 0  # The trimmed margin was mixed into these.
            contrast = contrast_on_black(small, lit)
            seeds = (contrast > _SEED_ON_BLACK).view(np.uint8)
            seeds *= cv2.countNonZero(seeds) >= _SEED_PIXELS_ON_BLACK
            return _Signs(seeds, contrast.__getitem__, _ON_BLACK, lit)
    radius = max(cell_radius(image), side / _MOST_RADII if side < _ONE_CELL_SIDE else 1)
    return _Signs(*signs_on_glass(image, min(affordable, CELL_RADIUS / radius)), _ON_GLASS)


def _levels(contrast: Floats) -> Image:
    return cv2.convertScaleAbs(contrast, alpha=_FLOOR_LEVEL)


def _disc(radius: int) -> Image:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def _grown(signs: _Signs) -> Iterator[tuple[Window, int, np.ndarray]]:
    """Yield each group of seeds' window, its threshold, and the stain that touches the seeds.

    Each has a threshold of its own, or a white cell's nucleus would set it for a faint ring.
    """
    groups = cv2.dilate(signs.seeds, _disc(signs.growth.reach))
    for outline in cv2.findContours(groups, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        window = np.s_[y : y + height, x : x + width]
        levels, near = _levels(signs.contrast(window)), groups[window] > 0
        seeds = signs.seeds[window] > 0
        level = int(signs.growth.share_of_otsu * otsu_threshold(levels, region=near)) + 1
        threshold = min(_FLOOR_LEVEL, max(level, int(FAINTEST * _FLOOR_LEVEL)))
        stained = (levels >= threshold) & near
        count, labels = cv2.connectedComponents(stained.view(np.uint8))
        seeded = np.bincount(labels[stained & seeds], minlength=count) > 0
        yield window, threshold, seeded.take(labels)


def _bodies(signs: _Signs) -> Image:
    """Extend the seeds to whole, filled bodies: 0 or 255."""
    bodies = np.zeros_like(signs.seeds)
    for window, _, stained in _grown(signs):
        bodies[window][stained] = 255
    bodies = cv2.dilate(bodies, _disc(5))
    outlines, _ = cv2.findContours(bodies, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    bodies = cv2.erode(
        cv2.drawContours(bodies, outlines, -1, 255, cv2.FILLED), _disc(signs.growth.trim)
    )
    return bodies if signs.lit is None else bodies & signs.lit
