"""Zoom in on the strongest stained body of a segmented picture.

A small network then has the body always in one place, and in more detail than it could afford for
the whole cell.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Image
from otsuseg.segmentation.masking import kept_pixels


def stain_window(segmented: Image, share: float) -> tuple[NDArray[np.float32], int]:
    """The affine shift that brings the square window to the origin, and its side in pixels.

    The side is ``share`` of the picture's, or more where the body would not fit. Without any stain
    the window lies in the middle.
    """
    height, width = segmented.shape[:2]
    side = max(2, round(share * math.sqrt(height * width)))
    centre = np.array([width, height]) / 2
    kept = kept_pixels(segmented)
    if kept.any():
        _, bodies, boxes, _ = cv2.connectedComponentsWithStats(kept.view(np.uint8))
        colour = np.ptp(segmented[kept], axis=1) + 1.0  # In a grey picture, area alone decides.
        box = boxes[np.bincount(bodies[kept], colour).argmax()]
        centre, side = box[:2] + box[2:4] / 2, max(side, int(box[2:4].max()))
    left, top = np.round(centre - side / 2)
    return np.array([[1, 0, -left], [0, 1, -top]], np.float32), side
