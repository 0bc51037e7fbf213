"""The one path from a picture to a model's input, for training and prediction alike."""

import cv2

from otsuseg.cells.isolation import isolate_cell
from otsuseg.cells.square import relative_to_cell, to_square
from otsuseg.cells.window import stain_window
from otsuseg.errors import ImageError
from otsuseg.images import Image
from otsuseg.runs.recipe import Recipe
from otsuseg.segmentation import segment_image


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
        image = relative_to_cell(isolate_cell(image), settings.size, settings.interpolation)
    else:
        image = to_square(image, settings.size, settings.interpolation)
    if settings.normalization == "stain":
        from otsuseg.cells.stain import normalize_stain

        image = normalize_stain(image)
    if recipe.network.model == "svm":
        from otsuseg.cells.texture import texture_features

        return texture_features(image)
    return image
