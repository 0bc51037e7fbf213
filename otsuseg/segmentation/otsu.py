"""Grey levels, their histogram, and Otsu's threshold."""

import cv2
import numpy as np


def grayscale(image: np.ndarray) -> np.ndarray:
    """Return the luma (ITU-R BT.601) of an RGB `uint8` (H, W, 3) image as `uint8` (H, W)."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def histogram(gray: np.ndarray, *, region: np.ndarray | None = None) -> np.ndarray:
    """Count the pixels at each of the 256 levels of a `uint8` (H, W) picture.

    Only pixels where `region`, a (H, W) mask, is set are counted.
    """
    return np.bincount(_pixels(gray, region), minlength=256)


def otsu_threshold(gray: np.ndarray, *, region: np.ndarray | None = None) -> int:
    """Return the level t that best parts a `uint8` picture into `gray <= t` and `gray > t`.

    Only pixels where `region`, a (H, W) mask, is set are considered. A picture of one level
    returns that level, and an empty region returns 0.

    >>> otsu_threshold(np.array([[10, 12, 200, 202]], np.uint8))
    12
    """
    pixels = _pixels(gray, region)
    if pixels.size == 0:
        return 0
    level, _ = cv2.threshold(pixels.reshape(1, -1), 0, 255, cv2.THRESH_OTSU)
    # OpenCV answers 0 for a picture of one level.
    return int(level) or int(pixels.min())


def _pixels(gray: np.ndarray, region: np.ndarray | None) -> np.ndarray:
    if gray.dtype != np.uint8 or gray.ndim != 2:
        raise ValueError(f"expected a uint8 (H, W) picture, not {gray.dtype} {gray.shape}")
    return gray.ravel() if region is None else gray[region.astype(bool, copy=False)]
