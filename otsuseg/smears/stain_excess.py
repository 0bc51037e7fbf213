"""Doubt a suspect cell whose colours are those of the healthy cells around it.

However creased or shaded, the healthy cells of one field hold one substance, so their colour
follows from their darkness. The classifier sees one cell and cannot know that curve; the field
tells it, without any label.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Image
from otsuseg.images.density import log_brightness

_SIDE = 32
_CHROMATIN_PIXELS = 6  # About what a small ring's dot covers at that size.
_FEWEST_HEALTHY = 12
_PLAINLY_STAINED, _STEEPNESS = 4.0, 3


def weighed_by_field(probabilities: NDArray[Any], crops: Sequence[Image]) -> NDArray[Any]:
    """Lower the odds of infection of a field's cut-out cells that lack odd colours."""
    healthy = probabilities < 0.5
    if healthy.sum() < _FEWEST_HEALTHY:
        return probabilities
    kept = (_stain_excess(crops, healthy) / _PLAINLY_STAINED).clip(1 / _PLAINLY_STAINED, 1)
    lowered = probabilities * kept**_STEEPNESS
    return lowered / (lowered + 1 - probabilities)


def _stain_excess(crops: Sequence[Image], healthy: NDArray[Any]) -> NDArray[Any]:
    """Each cell's oddest colours, as a multiple of those of a clean healthy cell."""
    small = np.array([_sampled(crop) for crop in crops]).reshape(len(crops), -1, 3)
    inside = small[..., 0] > 0
    red, green, blue = np.moveaxis(log_brightness(small), 2, 0)
    shades, colours = (red + green + blue) * 8, (green - blue) + 1j * (green - red)
    sample = inside & healthy[:, None]
    steps, sampled = shades[sample][::7].astype(int), colours[sample][::7]
    common = np.flatnonzero(np.bincount(steps) >= len(steps) / 200)
    at_step = (sampled[steps == step] for step in common)
    usual = [complex(np.median(colour.real), np.median(colour.imag)) for colour in at_step]
    oddness = np.abs(colours - np.interp(shades, common + 0.5, usual)) * inside
    oddest = np.partition(oddness, -_CHROMATIN_PIXELS, axis=1)[:, -_CHROMATIN_PIXELS]
    return oddest / max(np.quantile(oddest[healthy], 0.3), 1e-3)


def _sampled(crop: Image) -> Image:
    """Without the rim, where lenses add colour."""
    fine = cv2.resize(crop, (3 * _SIDE, 3 * _SIDE), interpolation=cv2.INTER_NEAREST)
    small, outside = (
        cv2.resize(layer, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        for layer in (fine, cv2.inRange(fine, (0, 0, 0), (0, 0, 0)))
    )
    return cv2.copyTo(small, cv2.inRange(cv2.dilate(outside, None), 0, 0))
