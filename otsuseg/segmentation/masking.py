"""RGB masking: the parasite in full colour on a subdued cell."""

import cv2
import numpy as np

from otsuseg.segmentation.otsu import grayscale

# Half brightness in few steps: long runs of one value make the PNG small and quick to write.
_STEP = 8
_SUBDUED = ((np.arange(256) + 15) // 16 * _STEP).astype(np.uint8)


def apply_mask(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Keep an RGB `uint8` (H, W, 3) image where the (H, W) `mask` is set; subdue the rest.

    The rest becomes a dim grey, so the cell is still recognisable. Black stays black.
    """
    subdued = cv2.cvtColor(cv2.LUT(grayscale(image), _SUBDUED), cv2.COLOR_GRAY2RGB)
    return cv2.copyTo(image, mask.astype(bool, copy=False).view(np.uint8), subdued)


def kept_pixels(segmented: np.ndarray) -> np.ndarray:
    """Return the bool (H, W) pixels of a result of `apply_mask` that it cannot have subdued."""
    red, green, blue = cv2.split(segmented)
    return np.asarray((red != green) | (blue != green) | (green % _STEP != 0))
