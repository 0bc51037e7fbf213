"""What kind of picture this is: grey, a cut-out on black, or a view through an eyepiece."""

import cv2
import numpy as np

from otsuseg.images.types import Image

BLACK = 12
"""The brightest level that counts as a cut-out's black; JPEG leaves a few levels there."""

_GRAY_TOLERANCE = 3


def is_gray(image: Image) -> bool:
    """Whether the picture has no colour beyond what rounding and JPEG leave."""
    centre = image[image.shape[0] // 2, image.shape[1] // 2].tolist()
    if max(centre) - min(centre) > 2 * _GRAY_TOLERANCE:  # One pixel settles nearly every picture.
        return False
    red, green, blue = cv2.split(image)
    return all(cv2.norm(green, other, cv2.NORM_INF) <= _GRAY_TOLERANCE for other in (red, blue))


def is_on_black(image: Image) -> bool:
    """Whether an (H, W, 3) picture is a cut-out. A cell cut by a field's edge fills two corners."""
    height, width = image.shape[:2]
    corners = image[:: max(1, height - 1), :: max(1, width - 1)].reshape(-1, 3).tolist()
    levels = sorted(map(max, corners))
    return bool(levels[0] == 0 or levels[len(levels) // 2 - 1] <= BLACK)


def lit_area(thumbnail: Image) -> Image:
    """Return (h, w) uint8: 255 inside an eyepiece's circle, or everywhere if there is none."""
    brightness = thumbnail.max(axis=2)
    slide, corners = np.percentile(brightness, 98), brightness[[0, 0, -1, -1], [0, -1, 0, -1]]
    # Stray light turns the surround grey; it is then the same grey in every corner.
    surround = float(corners.min()) if np.ptp(corners) < 12 and corners.max() < 0.7 * slide else 0
    lit = (brightness > surround + 0.4 * (slide - surround)).astype(np.uint8)
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    everything = np.full_like(lit, 255)
    if not contours:
        return everything
    # Dark cells cut the lit area into pieces, and a date stamp in the surround is no part of it.
    areas = np.array([cv2.contourArea(contour) for contour in contours])
    pieces = [c for c, area in zip(contours, areas, strict=True) if area >= 0.02 * areas.max()]
    view = np.zeros_like(lit)
    cv2.fillConvexPoly(view, cv2.convexHull(np.vstack(pieces)), 255)
    if (view == 0).mean() < 0.02:
        return everything
    inner = cv2.erode(view, np.ones((3, 3), np.uint8))
    return inner if inner.any() else everything
