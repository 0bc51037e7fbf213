"""The recipe that follows from what a user asks of ``train`` or ``tune``."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from otsuseg.errors import UsageError
from otsuseg.inference import BUILT_IN, model_folder
from otsuseg.runs.catalogue import load_recipe, recipe_for
from otsuseg.runs.info import read_info
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import with_settings

_STAIN = ("stain", "stain-1")


def choose_recipe(
    name: str | Path | None,
    settings: Mapping[str, Any],
    *,
    init: str | Path | None = None,
    teacher: str | Path | None = None,
    segmented: bool = False,
    segmented_with: str | None = None,
) -> Recipe:
    """The named recipe, or else the starting run's or the model's, with the user's ``settings``.

    ``segmented_with`` is the method if the data has been through ``segment``.
    """
    folder = None if init is None else model_folder(init)
    parent = read_info(folder).recipe if folder else None
    if name:
        recipe = load_recipe(name)
    elif parent:
        recipe = load_recipe("adapt") if folder == BUILT_IN else parent
    else:
        implied = segmented_with or ("stain" if segmented else "none")
        stained = settings.get("segmentation", implied) in _STAIN
        recipe = recipe_for(settings.get("model", "cnn12"), stained=stained)
    if parent:
        shape = replace(parent.input, segmentation=recipe.input.segmentation)
        recipe = replace(recipe, network=parent.network, input=shape)
    if segmented_with or (segmented and recipe.input.segmentation == "none"):
        recipe = with_settings(recipe, {"segmentation": segmented_with or "stain"})
    if settings.get("frozen", "all") != "all":
        recipe = with_settings(recipe, {"cached_views": 0})
    recipe = with_settings(recipe, settings)
    if segmented_with and recipe.input.segmentation != segmented_with:
        raise UsageError(f"the data is already segmented, by the {segmented_with} method")
    if segmented and recipe.input.segmentation == "none":
        raise UsageError("--segmented contradicts segmentation=none")
    shape = recipe.input
    if shape.window < 1 and (shape.segmentation not in _STAIN or shape.normalization == "cell"):
        raise UsageError("a window needs stain images without cell normalization; set window=1")
    if parent and (recipe.network, recipe.input.size) != (parent.network, parent.input.size):
        raise UsageError("--init continues that run's network, so its model and size cannot change")
    if recipe.network.model == "svm" and (parent or teacher):
        raise UsageError("the SVM takes neither --init nor --teacher")
    return recipe
