"""What the judge learns from: the finder's own objects in a scene, labelled by what they cover."""

import cv2
import numpy as np
from layers import DEBRIS, DIAMETER, HEALTHY, INFECTED, UNKNOWN, WHITE

from otsuseg.images import resized
from otsuseg.smears.lighting import measure_lighting
from otsuseg.smears.outlines import (
    DETAIL,
    clip_to_view,
    red_cell_colour,
    separate_outlines,
    sight_cells,
)
from otsuseg.smears.windows import cell_windows

_FAINTEST = 0.3


def scene_density(scene):
    lighting = measure_lighting(resized(scene.image, 0.5))
    whole = lighting.box == (0, 0, *(side // 2 for side in scene.image.shape[1::-1]))
    return (lighting.density(scene.image), lighting) if whole else (None, None)


def labelled_objects(scene, finder, rng):
    """Return windows, labels and outlines; None where the scene has too little in it."""
    density, lighting = scene_density(scene)
    seen = None if density is None else sight_cells(density, lighting, finder)
    if seen is None or len(seen.rays) < 2:
        return None
    colour = red_cell_colour(seen, density, lighting.cell_density)
    seen, on_edge = clip_to_view(seen, np.full(density.shape[:2], 255, np.uint8))
    outlines = (separate_outlines(seen) + 0.5) * DETAIL - 0.5
    truth = _truth(scene)
    faint = _faint_spots(scene, colour)
    labels = np.array([_label(scene, truth, faint, outline) for outline in outlines])
    kept = (labels != UNKNOWN) & (on_edge < 0.35)
    centres = (seen.centres + 0.5) * DETAIL - 0.5
    diameter = DIAMETER * np.exp(rng.normal(0, 0.06))
    colour = colour * np.exp(rng.normal(0, 0.05) + rng.normal(0, 0.015, 3)).astype(np.float32)
    windows = cell_windows(density, colour, centres[kept], outlines[kept], diameter)
    return windows, labels[kept], outlines[kept]


def _truth(scene):
    """Each pixel's label. A cell with a small parasite is healthy but for its `spots`."""
    truth = np.full(scene.spots.shape, DEBRIS, np.uint8)
    for label in (HEALTHY, DEBRIS, UNKNOWN, WHITE, INFECTED):
        for thing in scene.things:
            if (HEALTHY if thing.has_spot else thing.label) == label:
                thing.fill(truth, label)
    return truth


def _faint_spots(scene, colour):
    """The numbers of the small parasites that the microscope has all but erased."""
    detail = cv2.GaussianBlur(scene.ring_density, (0, 0), 1)
    contrast = np.zeros(scene.spots.max() + 1)
    where = scene.spots > 0
    np.maximum.at(contrast, scene.spots[where], np.linalg.norm(detail[where].clip(0), axis=1))
    return np.flatnonzero(contrast < _FAINTEST * np.linalg.norm(colour) ** 0.5)[1:]


def _label(scene, truth, faint, outline):
    inside = cv2.fillPoly(np.zeros_like(truth), [np.round(outline).astype(np.int32)], 1) > 0
    if inside.sum() < 4:
        return UNKNOWN
    shares = np.bincount(truth[inside], minlength=5) / inside.sum()
    own = np.bincount(scene.spots[inside], minlength=2)
    held = (own / np.bincount(scene.spots.ravel(), minlength=2)[: len(own)].clip(1))[1:].max()
    if np.isin(faint, own.nonzero()).any():
        return UNKNOWN
    if shares[INFECTED] > 0.55 or (held > 0.6 and shares[HEALTHY] > 0.5):
        return INFECTED if inside.sum() > 0.1 * DIAMETER**2 else UNKNOWN
    if held > 0.1 or shares[INFECTED] > 0.25 or shares[UNKNOWN] > 0.25:
        return UNKNOWN
    return int(shares.argmax()) if shares.max() > 0.55 else UNKNOWN
