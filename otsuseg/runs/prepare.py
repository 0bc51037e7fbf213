"""The one path from a picture to a model's input, for training and prediction alike."""

import math

import cv2
import numpy as np

from otsuseg.errors import ImageError
from otsuseg.images import Image
from otsuseg.runs.isolation import isolate_cell
from otsuseg.runs.recipe import Input, Recipe
from otsuseg.runs.window import stain_window
from otsuseg.segmentation import segment_image

NEUTRAL = 128
"""After ``cell`` normalisation, the value of the cell's own colour and of all around it."""

_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 12)
_LEVELS_PER_DENSITY = 170
_USUAL_SPREAD = 0.18  # Of the density within a cell, between its quartiles.
_INTERPOLATIONS = {
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "nearest": cv2.INTER_NEAREST,
}


def prepare_image(image: Image, recipe: Recipe, *, segmented_with: str | None = None) -> Image:
    """(size, size, 3) ``uint8`` for a network, or a ``float32`` vector for the SVM.

    ``segmented_with`` names the method if ``segment`` has already been applied to the picture.
    """
    settings = recipe.input
    if segmented_with not in (None, settings.segmentation):
        wanted = "raw" if settings.segmentation == "none" else f"raw or {settings.segmentation}"
        raise ImageError(f"segmented by the {segmented_with} method; the model needs {wanted} ones")
    if segmented_with is None and settings.segmentation != "none":
        image = segment_image(image, method=settings.segmentation)
    if settings.window < 1:
        shift, side = stain_window(image, settings.window)
        image = cv2.warpAffine(image, shift, (side, side), flags=cv2.INTER_NEAREST)
    if settings.normalization == "cell":
        image = _relative_to_cell(isolate_cell(image), settings)
    else:
        image = _resize(image, settings)
    if settings.normalization == "stain":
        from otsuseg.runs.stain import normalize_stain

        image = normalize_stain(image)
    if recipe.network.model == "svm":
        from otsuseg.runs.texture import texture_features

        return texture_features(image)
    return image


def _resize(image: Image, settings: Input) -> Image:
    size = settings.size
    if settings.interpolation == "lanczos":
        # OpenCV's Lanczos does not widen its window when it shrinks, so it aliases.
        import PIL.Image

        resized = PIL.Image.fromarray(image).resize((size, size), PIL.Image.Resampling.LANCZOS)
        return np.asarray(resized)
    if settings.interpolation != "area":
        return cv2.resize(
            image, (size, size), interpolation=_INTERPOLATIONS[settings.interpolation]
        )
    # Area averaging is quick only at whole ratios, so a linear step reaches one first.
    ratio = max(1, round(max(image.shape[:2]) / (1.3 * size) + 0.25))
    image = cv2.resize(image, (ratio * size, ratio * size), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)


def _relative_to_cell(image: Image, settings: Input) -> Image:
    """Optical density against the cell's median colour, which cancels lamp, camera and stain tint.

    The outline is erased too: how a cell was cut out differs between labs and says nothing.
    """
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    left, top, width, height = cv2.boundingRect(grey)
    box = np.s_[top : top + height, left : left + width] if width else np.s_[:, :]
    small = _resize(image[box], settings)
    # A pixel that took in any black is as dark as stain, so it counts as outside.
    inside = _resize(cv2.threshold(grey[box], 0, 255, cv2.THRESH_BINARY)[1], settings) == 255
    samples = small[::3, ::3][inside[::3, ::3]]
    neutral = np.full_like(small, NEUTRAL)
    if not len(samples):
        return neutral
    count = len(samples)
    ranked = np.sort(samples, axis=0, kind="stable")
    low, middle, high = _LOG_LEVELS[ranked[[count // 4, count // 2, 3 * count // 4]]]
    # Heavy stain and hard camera contrast are turned down; a faint cell's noise is not turned up.
    gain = _LEVELS_PER_DENSITY / math.hypot(1, (high[1] - low[1]) / _USUAL_SPREAD)
    table = (gain * (_LOG_LEVELS[:, None] - middle) + (NEUTRAL + 0.5)).clip(0, 255)
    return cv2.copyTo(cv2.LUT(small, table.astype(np.uint8)[None]), inside.view(np.uint8), neutral)
