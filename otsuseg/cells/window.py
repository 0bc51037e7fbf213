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

    The side is always ``share`` of the picture's, since a body's size is evidence. Without any
    stain the window lies in the middle.
    """
    height, width = segmented.shape[:2]
    side = max(2, round(share * math.sqrt(height * width)))
    x, y = width // 2, height // 2
    kept = kept_pixels(segmented)
    if kept.any():
        red, green, blue = cv2.split(segmented)
        colour = cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green))
        stain = colour.astype(np.float32) + kept  # In a grey picture, area alone decides.
        for _ in range(2):  # One box blur would leave a flat top.
            stain = cv2.blur(stain, (side // 2 | 1,) * 2, borderType=cv2.BORDER_CONSTANT)
        x, y = cv2.minMaxLoc(stain)[3]
    return np.array([[1, 0, side // 2 - x], [0, 1, side // 2 - y]], np.float32), side
