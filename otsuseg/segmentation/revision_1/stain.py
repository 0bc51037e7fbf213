"""The `stain` method: Otsu's threshold on stain contrast, around places that are surely stained.

Sizes here are in working pixels. The picture is first shrunk until a cell is about 55 of them
across, which makes the method cheap and frees it from the magnification.
"""

import math

import cv2
import numpy as np

from otsuseg.segmentation.otsu import otsu_threshold
from otsuseg.segmentation.revision_1.contrast import contrast_on_black, contrast_on_glass
from otsuseg.segmentation.scene import cell_radius, is_cut_out, lit_region, shrink

_CELL_RADIUS = 28
_CUT_OUT_SIDE = 60
_MOST_WORKING_PIXELS = 8_000_000  # bounds the memory, at about 70 bytes each
_SEED_PIXELS = 3  # fewer pixels above the floor are noise
_FLOOR_LEVEL = 85  # contrast is cut off at 3 floors, so that chromatin cannot outvote cytoplasm
# Otsu's level marks the dense core. On glass the pale cytoplasm around it can be told as well.
_RIM_ON_GLASS = 0.45
_NEAR = np.ones((11, 11), np.uint8)
# Growing by 5 and trimming by 3 joins a parasite's parts, and leaves the margin that people draw.
_GROW = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
_TRIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_REACH = _NEAR.shape[0] // 2 + _GROW.shape[0] // 2 + 1


def stain_mask(image: np.ndarray) -> np.ndarray:
    """Return the stained bodies of an RGB `uint8` (H, W, 3) image as a bool (H, W) mask."""
    mask = np.zeros(image.shape[:2], bool)
    contrast, lit, factor, rim = _measure(image)
    seeds = (contrast > 1).view(np.uint8)
    if cv2.countNonZero(seeds) < _SEED_PIXELS:
        return mask
    x, y, width, height = cv2.boundingRect(seeds)
    left, top = max(0, x - _REACH), max(0, y - _REACH)
    window = np.s_[top : y + height + _REACH, left : x + width + _REACH]
    bodies = _grow_bodies(contrast[window], seeds[window], rim) & lit[window]
    enlarged = cv2.resize(bodies, None, fx=factor, fy=factor) > 127
    mask[top * factor :, left * factor :][: enlarged.shape[0], : enlarged.shape[1]] = enlarged
    return mask


def _measure(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Return contrast and lit region in working pixels, the shrink factor, and the rim's share."""
    factor = max(1, round(min(image.shape[:2]) / _CUT_OUT_SIDE))
    small = shrink(image, factor)
    lit = lit_region(small)
    if is_cut_out(image, lit):
        return contrast_on_black(small, lit), lit, factor, 1.0
    factor = _factor_on_glass(image)
    small = shrink(image, factor)
    lit = lit_region(small)
    return contrast_on_glass(small, lit), lit, factor, _RIM_ON_GLASS


def _threshold(levels: np.ndarray, near: np.ndarray, rim: float) -> int:
    return min(_FLOOR_LEVEL, int(rim * otsu_threshold(levels, region=near)) + 1)


def _factor_on_glass(image: np.ndarray) -> int:
    radius = cell_radius(image)
    # The estimate is rough, so all common magnifications share one factor.
    factor = 1 if radius < 20 else max(2, round(radius / _CELL_RADIUS))
    height, width = image.shape[:2]
    affordable = math.ceil(math.sqrt(height * width / _MOST_WORKING_PIXELS))
    return min(max(factor, affordable), height, width)


def _grow_bodies(contrast: np.ndarray, seeds: np.ndarray, rim: float) -> np.ndarray:
    """Extend the seeds to whole, filled bodies: `uint8` (H, W), 0 or 255."""
    near = cv2.dilate(seeds, _NEAR).view(bool)
    levels = cv2.convertScaleAbs(contrast, alpha=_FLOOR_LEVEL)
    threshold = _threshold(levels, near, rim)
    count, labels = cv2.connectedComponents(((levels >= threshold) & near).view(np.uint8))
    seeded = np.bincount(labels[seeds.view(bool)], minlength=count) >= _SEED_PIXELS
    bodies = cv2.dilate((seeded * np.uint8(255)).take(labels), _GROW)
    outlines, _ = cv2.findContours(bodies, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.erode(cv2.drawContours(bodies, outlines, -1, 255, cv2.FILLED), _TRIM)
