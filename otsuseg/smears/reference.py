"""Weigh the judge's answer for each cell against the healthy cells of the same field.

A late stage is larger than its neighbours, and of another colour. A field of crenated
or dirty cells makes the judge suspect them all a little, which is no evidence against any one.
"""

import cv2
import numpy as np

from otsuseg.images import Floats, Image
from otsuseg.inference.field_model import HEALTHY, INFECTED
from otsuseg.smears.windows import SIDE

# For the logarithms of a cell's area and of its tint.
_WEIGHTS = np.array([2.8, 1.4])
# The log odds that a tenth of a field's healthy cells usually pass.
_USUAL_ODDS = -2.5
_CELLS_FOR_HALF_WEIGHT = 5
_MOST_HEALTHY = 25
_LEAST_SUSPECT = 0.35  # Lettering and shadows are tinted too, so the judge must have a doubt.
_RIM = np.ones((5, 5), np.uint8)


def infection_probabilities(windows: Image, chances: Floats) -> Floats:
    """(N,) from the judge's windows and its (N, 4) probabilities.

    The reference is the cells that the judge finds healthy, however few, so it holds where most
    are infected. Without any, the judge's answer stands.
    """
    infected = chances[:, INFECTED].astype(float)
    healthy = np.flatnonzero(chances.argmax(axis=1) == HEALTHY)
    suspects = np.flatnonzero(infected > _LEAST_SUSPECT)
    if len(healthy) and len(suspects):
        others = np.delete(chances, INFECTED, axis=1).sum(axis=1)
        odds = np.log(infected + 1e-30) - np.log(others + 1e-30)
        usual = np.median(_measures(windows[healthy[:: 1 + len(healthy) // _MOST_HEALTHY]]), axis=0)
        trust = len(healthy) / (len(healthy) + _CELLS_FOR_HALF_WEIGHT)
        unease = max(-2, trust * (np.percentile(odds[healthy], 90) - _USUAL_ODDS))
        odds = odds[suspects] - unease + (_measures(windows[suspects]) - usual) @ _WEIGHTS
        infected[suspects] = (1 + np.tanh(odds / 2)) / 2
    return infected.astype(np.float32)


def _measures(windows: Image) -> Floats:
    """(N, 2), as for `_WEIGHTS`. Lenses tint a cell's rim, so that is left out."""
    count, strip = len(windows), windows.reshape(-1, SIDE, 4)
    colour = strip[..., 1:3].astype(np.float32) - 128
    inside = cv2.erode(np.minimum(strip[..., 3], 1), _RIM).reshape(count, 1, -1).astype(np.float32)
    pixels = inside.sum(axis=2).clip(1)
    tint = np.linalg.norm((inside @ colour.reshape(count, -1, 2))[:, 0] / pixels, axis=1)
    area = np.count_nonzero(windows[..., 3], axis=(1, 2))
    return np.log(np.column_stack([area + 1, tint + 4]), dtype=np.float32)
