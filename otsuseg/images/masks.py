"""A mask is its stored values, however a viewer would show them."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.images.read import decoding, read_file, stored_samples
from otsuseg.images.types import Mask

_MOST_CLASSES = 16


def read_mask(path: Path) -> Mask:
    """True where a mask picture is not background."""
    return mask_values(read_file(path)) != 0


def mask_values(data: bytes) -> NDArray[np.int32]:
    """A mask file's (H, W), upright, with 0 for the background. A colour is the number 0xRRGGBB."""
    with decoding():
        samples = stored_samples(data)
        stored = samples.values
        if stored.dtype.kind == "f" and stored.max() <= 1:
            stored = stored >= 0.5
        values = stored[..., 0].astype(np.int32)
        if stored.shape[2] == 3 and (stored != stored[..., :1]).any():
            values = stored.astype(np.int32) @ np.array([65536, 256, 1], np.int32)
        if samples.palette is not None:
            values = _with_black_as_background(values, samples.palette)
        if samples.alpha is not None and np.ptp(samples.alpha):
            opaque = samples.alpha > samples.alpha.max() / 2
            # A layer painted in one colour says everything by its opacity.
            values = values * opaque if np.ptp(values[opaque]) else opaque.astype(np.int32)
        return samples.upright(_without_soft_edges(values))


def _with_black_as_background(indices: NDArray[Any], palette: NDArray[Any]) -> NDArray[Any]:
    """A program that makes a palette by itself may give the black background any number."""
    border = np.concatenate([indices[0], indices[-1], indices[:, 0], indices[:, -1]])
    ground = np.bincount(border).argmax()
    if ground >= len(palette) or palette[ground].any():
        return indices
    return np.where(indices == ground, 0, np.where(indices == 0, ground, indices)).astype(np.int32)


def _without_soft_edges(values: NDArray[Any]) -> NDArray[Any]:
    """A brush or a resize leaves many rare levels between the background and the paint."""
    if not (painted := values[values != 0]).size or painted.min() == painted.max():
        return values
    levels, counts = np.unique(painted, return_counts=True)
    if len(levels) > _MOST_CLASSES and counts[-1] > 0.3 * counts.sum():
        return (values > levels[-1] / 2) * levels[-1]
    return values
