"""Edges and outlines."""

from collections.abc import Sequence

import cv2
import numpy as np


def canny_edges(picture: np.ndarray, *, low: int = 100, high: int = 200) -> np.ndarray:
    """Return Canny's edges, bool (H, W), of a bool mask or a `uint8` grey picture."""
    gray = picture.astype(np.uint8) * 255 if picture.dtype == bool else picture
    return cv2.Canny(gray, low, high) > 0


def find_contours(mask: np.ndarray) -> list[np.ndarray]:
    """Return the outer outline of each object in a (H, W) mask, as `int32` (N, 2) x, y points."""
    contours, _ = cv2.findContours(
        (mask != 0).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return [contour.reshape(-1, 2) for contour in contours]


def draw_contours(
    image: np.ndarray,
    contours: Sequence[np.ndarray],
    *,
    color: tuple[int, int, int] = (0, 255, 0),
    thickness: int = 1,
) -> np.ndarray:
    """Return a copy of an RGB `uint8` (H, W, 3) image with the outlines drawn on it."""
    return cv2.drawContours(image.copy(), list(contours), -1, color, thickness)
