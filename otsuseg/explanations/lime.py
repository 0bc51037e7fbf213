"""LIME: hide superpixels at random, and fit a weighted linear model to the model's answers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Image, Mask

_SUPERPIXELS = 30
_TRIALS = 320
_AT_ONCE = 32
_KERNEL_WIDTH = 0.25


def lime_weights(
    image: Image, region: Mask, fill: Image, probability: Callable[[list[Image]], NDArray[Any]]
) -> NDArray[Any]:
    """(H, W) float32: how much each superpixel of `region` adds to the log odds of a class.

    A hidden superpixel takes the RGB colour `fill`. `probability` gives that class's for each
    picture. The trials are seeded, so a picture always gets the same answer.
    """
    from skimage.segmentation import slic
    from sklearn.linear_model import Ridge

    pieces = slic(image, n_segments=_SUPERPIXELS, compactness=15, sigma=1, mask=region)
    count = int(pieces.max())
    if count < 2:
        return np.zeros(region.shape, np.float32)
    kept = np.random.default_rng(0).random((_TRIALS, count)) < 0.5
    kept[0] = True
    # Piece 0 is what lies outside the region, and always stays.
    shown = np.pad(kept, ((0, 0), (1, 0)), constant_values=True)
    answers = np.concatenate(
        [
            probability([np.where(row[pieces, None], image, fill) for row in rows])
            for rows in np.split(shown, _TRIALS // _AT_ONCE)
        ]
    )
    answers = answers.astype(float).clip(1e-6, 1 - 1e-6)
    cosine_distance = 1 - np.sqrt(kept.mean(axis=1))
    closeness = np.exp(-0.5 * (cosine_distance / _KERNEL_WIDTH) ** 2)
    fit = Ridge().fit(kept, np.log(answers / (1 - answers)), sample_weight=closeness)
    return np.concatenate([[0], fit.coef_]).astype(np.float32)[pieces]
