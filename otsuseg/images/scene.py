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


def content_box(image: Image) -> tuple[int, int, int, int]:
    """Return x, y, width and height without a black margin; of everything if all is black."""
    if image[0, 0].max() > BLACK and image[-1, -1].max() > BLACK:
        return 0, 0, image.shape[1], image.shape[0]
    x, y, width, height = cv2.boundingRect(
        cv2.bitwise_not(cv2.inRange(image, (0,) * 3, (BLACK,) * 3))
    )
    return (x, y, width, height) if width else (0, 0, image.shape[1], image.shape[0])


def without_black_margin(image: Image) -> Image:
    x, y, width, height = content_box(image)
    return image[y : y + height, x : x + width]


def lit_area(thumbnail: Image) -> Image:
    """Return (h, w) uint8: 255 inside an eyepiece's circle, or everywhere if there is none."""
    brightness = np.maximum.reduce(cv2.split(thumbnail))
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


def photo_box(image: Image) -> tuple[int, int, int, int]:
    """Return x, y, width and height of the photo in a screenshot or a frame; else of everything.

    A camera leaves some noise everywhere, while a program paints areas of exactly one colour.
    """
    height, width = image.shape[:2]
    step = max(1, min(height, width) // 150)
    green = np.ascontiguousarray(image[::step, ::step, 1])
    square = np.ones((3, 3), np.uint8)
    varied = cv2.compare(cv2.morphologyEx(green, cv2.MORPH_GRADIENT, square), 0, cv2.CMP_GT)
    solid = cv2.morphologyEx(varied, cv2.MORPH_OPEN, square, iterations=3)
    pieces = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if pieces:
        largest = max(pieces, key=cv2.contourArea)
        x, y, w, h = cv2.boundingRect(largest)
        is_rectangle = cv2.contourArea(largest) > 0.95 * (w - 1) * (h - 1)
        if is_rectangle and 0.08 < w * h / green.size < 0.97 and min(w, h) > 8:
            # The samples beside a flat area differ from it, and so count as varied.
            left, top = (x + 1) * step * (x > 0), (y + 1) * step * (y > 0)
            right = width if x + w == green.shape[1] else (x + w - 2) * step + 1
            bottom = height if y + h == green.shape[0] else (y + h - 2) * step + 1
            return left, top, right - left, bottom - top
    return 0, 0, width, height
