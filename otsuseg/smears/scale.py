"""Tell a field's magnification by trying the finder on patches of several sizes."""

from dataclasses import replace

import cv2
import numpy as np

from otsuseg.images import Image, resized
from otsuseg.inference.session import Session
from otsuseg.smears.lighting import Lighting, stain_channels
from otsuseg.smears.sightings import WORKING_DIAMETER, sight_objects

SMALLEST_DIAMETER = 14
_PATCH_SIDE = 112
_STEP = 1.6
_SURE = 0.5


def estimate_diameter(pixels: Image, lighting: Lighting, finder: Session) -> float | None:
    """Return the typical red-cell diameter in the lit box `pixels`, or None if none is seen."""
    # Halvings, so that no patch is reduced from far more pixels than it needs.
    levels = [pixels]
    while min(levels[-1].shape[:2]) > 2 * _PATCH_SIDE:
        levels.append(resized(levels[-1], 0.5))
    stained = (lighting.shade(lighting.density(levels[-1])) > 0.4).astype(np.uint8)
    best_evidence, best_diameter = 0.0, None
    trial = min(pixels.shape[:2]) / 2.5
    while trial >= SMALLEST_DIAMETER:
        side = trial * _PATCH_SIDE / WORKING_DIAMETER
        scale = WORKING_DIAMETER / trial
        rows, columns = _busiest_window(stained, side / pixels.shape[0], side / pixels.shape[1])
        level = levels[int(np.clip(-np.log2(scale), 0, len(levels) - 1))]
        patch = resized(_part(level, rows, columns), scale * pixels.shape[1] / level.shape[1])
        view, light = (_part(whole, rows, columns) for whole in (lighting.view, lighting.light))
        density = replace(lighting, view=view, light=light).density(patch)
        seen = sight_objects(stain_channels(density, lighting.cell_density), finder)
        sure = (seen.scores > _SURE) & ~seen.is_debris
        if sure.any():
            diameter = 2 * float(np.median(seen.radii[sure]))
            evidence = float((seen.scores[sure] ** 2).sum()) * min(diameter, WORKING_DIAMETER) ** 2
            if evidence > best_evidence:
                best_evidence, best_diameter = evidence, diameter / scale
        trial /= _STEP
    return best_diameter


Span = tuple[float, float]


def _busiest_window(stained: np.ndarray, height: float, width: float) -> tuple[Span, Span]:
    """Return the rows and columns, as shares of the whole, of a window well filled with cells."""
    sizes = np.clip(np.round(np.array([height, width]) * stained.shape), 1, stained.shape)
    h, w = sizes.astype(int)
    sums = cv2.integral(stained)
    filled = (sums[h:, w:] - sums[:-h, w:] - sums[h:, :-w] + sums[:-h, :-w]) / (h * w)
    # A window with no gap at all is a clump or a blot, where single cells are hard to see.
    top, left = np.unravel_index(np.abs(filled - 0.55).argmin(), filled.shape)
    rows, columns = stained.shape
    return (float(top / rows), (top + h) / rows), (float(left / columns), (left + w) / columns)


def _part(array: np.ndarray, rows: Span, columns: Span) -> np.ndarray:
    top, bottom = (round(share * array.shape[0]) for share in rows)
    left, right = (round(share * array.shape[1]) for share in columns)
    return array[top : max(bottom, top + 1), left : max(right, left + 1)]
