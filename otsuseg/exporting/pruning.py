"""Magnitude pruning: set a network's least important weights to zero."""

from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray


def prune(model: keras.Model, fraction: float) -> None:
    """Zero this ``fraction`` of the dense and convolution kernels, in place.

    Weights are ranked across layers by their layer-adaptive magnitude (Lee et al. 2021), which
    takes most from the largest layers and leaves each layer its largest weight. Depthwise kernels
    are few and sensitive, so they stay.
    """
    kinds = (keras.layers.Conv2D, keras.layers.Dense)
    kernels = [layer.kernel for layer in model._flatten_layers() if isinstance(layer, kinds)]
    scores = [_importance(keras.ops.convert_to_numpy(kernel)) for kernel in kernels]
    cut = np.quantile(np.concatenate([score.ravel() for score in scores]), fraction)
    for kernel, score in zip(kernels, scores, strict=True):
        kernel.assign(keras.ops.where(score < cut, 0.0, kernel))


def _importance(kernel: NDArray[Any]) -> NDArray[np.float32]:
    """Each weight's square, over the sum of the squares that are at least as large."""
    squares = np.square(kernel, dtype=np.float64).ravel()
    order = np.argsort(-squares)
    scores = np.empty(squares.shape, np.float32)
    scores[order] = squares[order] / np.cumsum(squares[order]).clip(1e-30)
    return scores.reshape(kernel.shape)
