"""Tell a picture of one stained cell from anything else, before it is given a verdict."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from otsuseg.images import Image
from otsuseg.images.scene import without_black_margin
from otsuseg.inference.field_model import BUILT_IN
from otsuseg.inference.session import Session

BLANK = "blank picture"
BLURRED = "too blurred"
NOT_STAINED = "not a stained blood cell: its colours or shapes are those of something else"
NOT_ONE_CELL = "not a single cell; for a whole field of a smear, use `otsuseg count`"

SCREEN_FILE = "screen.onnx"
SIDE = 48
_SMALLEST_SIDE = 16
_LONGEST_SHAPE = 4
# In the order of the network's classes. A doubtful picture is taken as a cell.
_REASONS, _DOUBT = (None, BLURRED, NOT_ONE_CELL, NOT_STAINED), (6, 1, 1, 1)


def refusal(image: Image) -> str | None:
    """Return why an (H, W, 3) RGB uint8 picture is not one usable stained cell, or None."""
    return refusals([image])[0]


def refusals(images: Sequence[Image]) -> list[str | None]:
    """As `refusal` for each. The network is twice as quick on many at once."""
    images = list(map(without_black_margin, images))
    thumbnails = list(map(thumbnail, images))
    chances = _screen().probabilities(np.array(thumbnails)) if images else np.empty((0, 4))
    verdicts = (chances * _DOUBT).argmax(axis=1).tolist()
    return list(map(_reason, images, thumbnails, verdicts, strict=True))


def _reason(image: Image, small: Image, verdict: int) -> str | None:
    short, long = sorted(image.shape[:2])
    if short < _SMALLEST_SIDE:
        return f"too small: a cell must be at least {_SMALLEST_SIDE} pixels across"
    # Blurred first, since noise gives an empty slide some range.
    darkest, brightest = cv2.minMaxLoc(cv2.blur(cv2.extractChannel(small, 1), (5, 5)))[:2]
    if brightest - darkest < 8:
        return BLANK
    return _REASONS[verdict] or (NOT_STAINED if long > _LONGEST_SHAPE * short else None)


def thumbnail(image: Image) -> Image:
    return cv2.resize(cv2.resize(image, (2 * SIDE, 2 * SIDE)), (SIDE, SIDE))


@cache
def _screen() -> Session:
    return Session((BUILT_IN / SCREEN_FILE).read_bytes())
