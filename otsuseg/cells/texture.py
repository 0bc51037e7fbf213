"""Hand-designed texture features, the input of the SVM."""

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from otsuseg.images import Image

_LEVELS = 32
_DISTANCES = (1, 2, 4)
_ANGLES = np.arange(4) * np.pi / 4
_PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy")
_NEIGHBOURS = 8
_PERCENTILES = (0, 1, 5, 25, 75, 95, 100)
_RIM = np.ones((5, 5), np.uint8)

FEATURE_COUNT = len(_DISTANCES) * len(_PROPERTIES) + _NEIGHBOURS + 2 + len(_PERCENTILES) + 1


def texture_features(image: Image) -> NDArray[np.float32]:
    """(``FEATURE_COUNT``,) from (height, width, 3) ``uint8``; all zero for a black picture.

    They are Haralick's co-occurrence statistics, uniform local binary patterns and the spread of
    brightness, all of the green channel, where Giemsa absorbs most. Brightness is relative to the
    cell's median, and directions are pooled, so lamp and rotation matter little.
    """
    filled = image.max(axis=2) > 0
    if not filled.any():
        return np.zeros(FEATURE_COUNT, np.float32)
    # Resizing blends the outline with the black around it, which would pass for dark stain.
    core = cv2.erode(filled.astype(np.uint8), _RIM).astype(bool)
    inside = core if core.any() else filled
    green = image[..., 1]
    relative = green / max(float(np.median(green[inside])), 1)
    patterns = local_binary_pattern(green, _NEIGHBOURS, 1, "uniform")[inside].astype(int)
    return np.concatenate(
        [
            _co_occurrence(relative, inside),
            np.bincount(patterns, minlength=_NEIGHBOURS + 2) / len(patterns),
            np.percentile(relative[inside], _PERCENTILES),
            [relative[inside].std()],
        ]
    ).astype(np.float32)


def _co_occurrence(relative: NDArray[np.float64], inside: NDArray[np.bool_]) -> NDArray[np.float64]:
    # The median lies at three quarters of the scale. Level 0 is the background, dropped below.
    levels = np.where(inside, np.clip(relative * 0.75 * _LEVELS, 1, _LEVELS), 0).astype(np.uint8)
    pairs = graycomatrix(levels, _DISTANCES, _ANGLES, _LEVELS + 1, symmetric=True)
    pairs = pairs[1:, 1:].sum(axis=3, keepdims=True)
    return np.concatenate([graycoprops(pairs, name).ravel() for name in _PROPERTIES])
