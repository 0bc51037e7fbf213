"""Optical density, in which stacked stains add up, and lamp and white balance are offsets."""

import cv2
import numpy as np

from otsuseg.images.ranks import span_medians
from otsuseg.images.types import Floats, Image

BLACK_LEVEL = 12
"""Added before the logarithm, so that sensor noise in near-black pixels stays small."""

LOG_OF_LEVEL = np.log(np.arange(256, dtype=np.float32) + BLACK_LEVEL)

_GREY = np.full(3, 3**-0.5)
# Magenta against green, and blue against yellow.
_OPPONENTS = np.array([[-1, 2, -1], [1, 0, -1]]) / np.sqrt([[6], [2]])
_LEVELS_PER_CELL, _LEVELS_PER_STEP = 64, 8
_SAMPLES = 12_000


def log_brightness(pixels: Image) -> Floats:
    """Return the logarithm of each uint8 level. Density is the glass's less the pixel's."""
    return cv2.LUT(pixels, LOG_OF_LEVEL)


def arcsinh(values: Floats) -> Floats:
    """For values up to some tens. NumPy's own is ten times slower on most processors."""
    return np.log(values + np.sqrt(values * values + 1))


def against_red_cells(
    density: Floats, colour: Floats, *, thickest: float = 2
) -> tuple[Floats, list[Floats]]:
    """Split (H, W, 3) density into the (H, W) amount of the red cells' `colour` and the rest.

    The rest is two (H, W) densities, purple and blue. A camera tints the thick and thin parts of
    one substance differently, so the field's usual tint at each amount is taken off.
    """
    strength = float(np.linalg.norm(colour))
    own = colour / strength
    # The opponent axes, turned by the shortest way until they are at right angles to the cells'.
    axes = _OPPONENTS - np.outer(_OPPONENTS @ own, own + _GREY) / (1 + own @ _GREY)
    amount, *odd = (cv2.transform(density, axis[None]) for axis in (own / strength, *axes))
    levels = cv2.convertScaleAbs(np.maximum(amount, 0), alpha=_LEVELS_PER_CELL)
    sample = np.s_[:: max(1, levels.size // _SAMPLES) | 1]
    steps = levels.ravel()[sample] // _LEVELS_PER_STEP
    # Beyond `thickest` cells, what is common may be a nucleus or a large parasite.
    counts = np.bincount(steps)[: int(thickest * _LEVELS_PER_CELL / _LEVELS_PER_STEP)]
    common = np.flatnonzero(counts >= 0.02 * len(steps))
    by_step, ends = np.argsort(steps, kind="stable"), counts.cumsum()
    values = np.array([channel.ravel()[sample].take(by_step) for channel in odd])
    medians = span_medians(values, (ends - counts)[common], ends[common])
    for channel, usual in zip(odd, medians, strict=True) if len(common) else ():
        curve = np.interp(np.arange(256), (common + 0.5) * _LEVELS_PER_STEP, usual)
        channel -= cv2.LUT(levels, curve.astype(np.float32))
    return amount, odd
