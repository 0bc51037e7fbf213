"""Each object's size, stain and grain against the healthy cells of its field."""

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Floats, Image
from otsuseg.smears.windows import SIDE

MEASURES = 18
_QUANTILES = np.array([0.1, 0.5, 0.75, 0.9, 0.99])
_RIM = np.ones((3, 3), np.uint8)


def appearance(windows: Image, healthy: NDArray[np.bool_]) -> Floats:
    """(N, MEASURES) from the judge's windows. Stages differ in these."""
    if not len(windows):
        return np.empty((0, MEASURES), np.float32)
    strip = windows.reshape(-1, SIDE, 4)
    amount, first, second, outline = cv2.split(strip)
    grain = cv2.absdiff(amount, cv2.GaussianBlur(amount, (7, 7), 1.5))
    planes = (amount, first, second, cv2.multiply(grain, 8), cv2.erode(outline, _RIM))
    amount, first, second, grain, outline = (
        cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        .reshape(len(windows), -1)
        .astype(np.float32)
        for plane in planes
    )
    inside = outline >= outline.max(axis=1, keepdims=True)
    pixels = inside.sum(axis=1, keepdims=True)
    places = ((pixels - 1) * _QUANTILES).astype(int)

    def quantiles(values: Floats) -> Floats:
        return np.take_along_axis(np.sort(np.where(inside, values, np.inf)), places, axis=1)

    tint = quantiles(cv2.magnitude(first - 128, second - 128))
    colour = [(part * inside).sum(axis=1, keepdims=True) / pixels for part in (first, second)]
    sizes = np.hstack([pixels, tint + 4, quantiles(grain) + 4])
    measures = np.hstack([np.log(sizes), np.hstack([quantiles(amount), *colour]) / 20])
    usual = np.median(measures[healthy] if healthy.any() else measures, axis=0)
    return np.asarray(measures - usual, np.float32)
