"""Otsu's threshold on stain contrast inside the cell."""

import cv2
import numpy as np

from otsuseg.segmentation.otsu import otsu_threshold


def stain_mask(image: np.ndarray) -> np.ndarray:
    """Return the stained bodies of an RGB `uint8` (H, W, 3) image as a bool (H, W) mask."""
    green = cv2.extractChannel(image, 1)
    inside = cv2.erode((green > 0).view(np.uint8), np.ones((5, 5), np.uint8))
    contrast = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((21, 21), np.uint8)) * inside
    if contrast.max() < 30:
        return np.zeros(green.shape, bool)
    return contrast > max(15, otsu_threshold(contrast, region=inside))
