"""Pictures that a caller in Python gives as paths or as arrays."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.errors import UsageError
from otsuseg.images.samples import check_size, with_alpha
from otsuseg.images.types import Image

_MOST_CHANNELS = 4


def given_pictures(given: Any) -> list[Path | Image]:
    """From a path, an array, a stack of arrays, or several of any of these."""
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    if hasattr(given, "convert"):  # A Pillow image, whose array may hold a palette's indices.
        return [as_image(given if given.mode.startswith(("I", "F")) else given.convert("RGBA"))]
    if hasattr(given, "__array__") and np.asarray(given).dtype.kind in "buif" and given.ndim < 4:
        return [as_image(given)]
    if not isinstance(given, Iterable):
        raise UsageError(f"a picture is a path or an array, not {type(given).__name__}")
    return [picture for each in given for picture in given_pictures(each)]


def as_image(array: Any) -> Image:
    """The RGB uint8 picture that a file of these values would give. The order must be RGB."""
    values = np.asarray(array)
    if not values.size or values.ndim < 2 or np.atleast_3d(values).shape[2] > _MOST_CHANNELS:
        raise UsageError(f"a picture has the shape (height, width, 3), not {values.shape}")
    check_size(values.shape[1], values.shape[0])
    return with_alpha(values).rgb()
