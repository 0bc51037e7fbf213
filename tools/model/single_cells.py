"""Pictures of one cell, as users cut them out: for the `compact` classifier and for the screen."""

import cv2
import numpy as np
from layers import HEALTHY, INFECTED

from otsuseg.cells.isolation import cut_out

CLASSES = {HEALTHY: "Uninfected", INFECTED: "Parasitized"}


def single_cell(image, outline, rng):
    """On black, in a tight square, or with some of the slide around it. None at the edge."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    if low.min() < 0 or (high > np.array(image.shape[1::-1]) - 1).any() or min(high - low) < 20:
        return None
    roll = rng.random()
    if roll < 0.25:
        mask = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [outline.round().astype("i4")], 1)
        return cut_out(image, mask)
    side = (high - low).mean() * (rng.uniform(1, 1.25) if roll < 0.8 else rng.uniform(1.25, 1.8))
    left, top = ((low + high - side) / 2 + rng.normal(0, 1.2, 2)).round().astype(int).clip(0)
    return image[top : top + round(side), left : left + round(side)]


def scene_cells(scene, labels, outlines, rng):
    """Yield (picture, class): every infected cell, and about as many healthy ones again."""
    for label, outline in zip(labels, outlines, strict=True):
        wanted = label == INFECTED or (label == HEALTHY and rng.random() < 0.55)
        if wanted and (picture := single_cell(scene.image, outline, rng)) is not None:
            yield picture, CLASSES[label]
