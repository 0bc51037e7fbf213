"""The contour overlay and the step-by-step panel.

They are drawn with OpenCV, since a data set needs thousands and Matplotlib makes three a second.
"""

import cv2
import numpy as np

from otsuseg.images import Image, Mask, resized
from otsuseg.segmentation import (
    apply_mask,
    canny_edges,
    draw_contours,
    find_contours,
    grayscale,
    method_histogram,
)

_TILE_SIDES = (256, 640)
_GAP, _TITLE_HEIGHT = 8, 26
_INK, _BARS, _THRESHOLD = (30, 30, 30), (0, 114, 178), (213, 94, 0)


def overlay(image: Image, mask: Mask) -> Image:
    """Return the image with the mask's outlines in green."""
    return draw_contours(image, find_contours(mask), thickness=1 + min(mask.shape) // 800)


def panel(image: Image, mask: Mask, *, method: str) -> Image:
    """Return one RGB picture of every step, from the original to the segmented image."""
    side = int(np.clip(max(mask.shape), *_TILE_SIDES))
    # Lines are drawn after scaling, which would otherwise thin them away on a large field.
    shown = fit(image, side)
    shown_mask = fit(mask.astype(np.uint8) * 255, side) > 127
    steps = {
        "Original": shown,
        "Grey": grayscale(shown),
        "Mask": shown_mask * np.uint8(255),
        "Canny edges": canny_edges(shown_mask) * np.uint8(255),
        "Contours": overlay(shown, shown_mask),
        "Segmented": apply_mask(shown, shown_mask),
    }
    height, width = (max(length, _TILE_SIDES[0]) for length in shown_mask.shape)
    tiles = [_titled(picture, title, width, height) for title, picture in steps.items()]
    counts, threshold = method_histogram(image, method=method)
    measure = "stain contrast" if method == "stain" else "grey"
    title = f"Histogram of {measure} (log counts), threshold {threshold}"
    width = 2 * (width + _GAP)
    tiles.append(_titled(_chart(counts, threshold, width, height), title, width, height))
    return np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:])])


def fit(picture: Image, side: int) -> Image:
    """Scale a picture so that its longer side is `side` pixels."""
    return resized(picture, side / max(picture.shape[:2]))


def _titled(picture: Image, title: str, width: int, height: int) -> Image:
    tile = np.full((_TITLE_HEIGHT + height + _GAP, width + 2 * _GAP, 3), 255, np.uint8)
    tile[_TITLE_HEIGHT:, _GAP:][: picture.shape[0], : picture.shape[1]] = np.atleast_3d(picture)
    return _write(tile, title, _GAP, _TITLE_HEIGHT - 8)


def _chart(counts: np.ndarray, threshold: int, width: int, height: int) -> Image:
    chart = np.full((height, width, 3), 255, np.uint8)
    base = height - 18
    logs = np.log1p(counts)[np.arange(width) * 256 // width]
    bars = logs / max(logs.max(), 1) * base
    chart[:base][np.arange(base, 0, -1)[:, None] <= bars] = _BARS
    x = (2 * threshold + 1) * width // 512
    cv2.line(chart, (0, base), (width, base), _INK)
    cv2.line(chart, (x, 0), (x, base), _THRESHOLD, 2)
    return _write(_write(chart, "0", 0, height - 2), "255", width - 32, height - 2)


def _write(picture: Image, text: str, x: int, y: int) -> Image:
    return cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _INK, 1, cv2.LINE_AA)
