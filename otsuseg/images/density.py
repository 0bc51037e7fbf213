"""Optical density, in which stacked stains add up, and lamp and white balance are offsets."""

import cv2
import numpy as np

from otsuseg.images.types import Floats, Image

BLACK_LEVEL = 12
"""Added before the logarithm, so that sensor noise in near-black pixels stays small."""

LOG_OF_LEVEL = np.log(np.arange(256, dtype=np.float32) + BLACK_LEVEL)


def log_brightness(pixels: Image) -> Floats:
    """Return the logarithm of each uint8 level. Density is the glass's less the pixel's."""
    return cv2.LUT(pixels, LOG_OF_LEVEL)
