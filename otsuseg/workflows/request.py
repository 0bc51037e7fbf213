"""What a user asks of ``train`` or ``tune``, and the recipe that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from otsuseg.errors import UsageError
from otsuseg.inference import BUILT_IN, model_folder
from otsuseg.runs.info import read_info
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import flatten_settings, with_settings
from otsuseg.training.catalogue import load_recipe, recipe_for


@dataclass(frozen=True)
class Request:
    data: str | Path | None = None
    """Class folders or a CSV file; without it, drawn cells."""
    out: str | Path | None = None
    overwrite: bool = False
    recipe: str | Path | None = None
    segmented: bool = False
    init: str | Path | None = None
    teacher: str | Path | None = None
    test_groups: str | Path | None = None
    patients: str | Path | None = None
    patient_pattern: str | None = None
    positive: str | None = None
    scheduler: str | None = None
    jobs: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the recipe, such as ``model``, ``epochs`` or ``size``."""


def request_from(data: str | Path | None, options: Mapping[str, Any]) -> Request:
    """Options that are not fields of ``Request`` are recipe settings; ``None`` means not given."""
    given = {name: value for name, value in options.items() if value is not None}
    own = {name: given.pop(name) for name in Request.__dataclass_fields__ if name in given}
    own["settings"] = flatten_settings(own.get("settings", {})) | flatten_settings(given)
    return Request(data, **own)


def resolve_recipe(request: Request, *, segmented_with: str | None) -> Recipe:
    """The named recipe, or else the starting run's or the model's, with the user's changes.

    ``segmented_with`` is the method if the data has been through ``segment``.
    """
    folder = None if request.init is None else model_folder(request.init)
    parent = read_info(folder).recipe if folder else None
    if request.recipe:
        recipe = load_recipe(request.recipe)
    elif parent:
        recipe = load_recipe("adapt") if folder == BUILT_IN else parent
    else:
        implied = segmented_with or ("stain" if request.segmented else "none")
        stained = request.settings.get("segmentation", implied) == "stain"
        recipe = recipe_for(request.settings.get("model", "cnn12"), stained=stained)
    if parent:
        shape = replace(parent.input, segmentation=recipe.input.segmentation)
        recipe = replace(recipe, network=parent.network, input=shape)
    if segmented_with or (request.segmented and recipe.input.segmentation == "none"):
        recipe = with_settings(recipe, {"segmentation": segmented_with or "stain"})
    if request.settings.get("frozen", "all") != "all":
        recipe = with_settings(recipe, {"cached_views": 0})
    recipe = with_settings(recipe, request.settings)
    if segmented_with and recipe.input.segmentation != segmented_with:
        raise UsageError(f"the data is already segmented, by the {segmented_with} method")
    if request.segmented and recipe.input.segmentation == "none":
        raise UsageError("--segmented contradicts segmentation=none")
    shape = recipe.input
    if shape.window < 1 and (shape.segmentation != "stain" or shape.normalization == "cell"):
        raise UsageError("a window needs stain images without cell normalization; set window=1")
    if parent and (recipe.network, recipe.input.size) != (parent.network, parent.input.size):
        raise UsageError("--init continues that run's network, so its model and size cannot change")
    if recipe.network.model == "svm" and (parent or request.teacher):
        raise UsageError("the SVM takes neither --init nor --teacher")
    return recipe
