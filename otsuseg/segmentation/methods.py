"""The segmentation methods by name."""

import numpy as np

from otsuseg.segmentation.masking import apply_mask
from otsuseg.segmentation.otsu import grayscale, histogram, otsu_threshold
from otsuseg.segmentation.revision_1.stain import stain_mask as first_stain_mask
from otsuseg.segmentation.scene import is_cut_out, lit_region
from otsuseg.segmentation.stain import stain_histogram, stain_mask

METHODS = ("stain", "global")

# Raise this whenever `segment_image` gives other pixels: runs and segmented folders record it.
REVISION = 2


def parasite_mask(image: np.ndarray, *, method: str = "stain") -> np.ndarray:
    """Return the bool (H, W) parasite mask of an RGB `uint8` (H, W, 3) image."""
    if method == "stain":
        return stain_mask(image)
    if method == "stain-1":
        return first_stain_mask(image)
    if method == "global":
        return _global_mask(image)
    raise ValueError(f"unknown method {method!r}: choose one of {', '.join(METHODS)}")


def segment_image(image: np.ndarray, *, method: str = "stain") -> np.ndarray:
    """Return the segmented image, RGB `uint8` (H, W, 3): the pixels that `segment` writes."""
    return apply_mask(image, parasite_mask(image, method=method))


def method_histogram(image: np.ndarray, *, method: str = "stain") -> tuple[np.ndarray, int]:
    """Return the 256 counts of stain contrast or of grey, and the method's threshold on them."""
    if method == "stain":
        return stain_histogram(image)
    gray = grayscale(image)
    return histogram(gray), otsu_threshold(gray)


def _global_mask(image: np.ndarray) -> np.ndarray:
    """One threshold over the grey picture. It finds cells, which are bright only against black."""
    gray = grayscale(image)
    bright = gray > otsu_threshold(gray)
    return bright if not bright.any() or is_cut_out(image, lit_region(image)) else ~bright
