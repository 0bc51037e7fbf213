"""``recipes``: the named settings that ``train`` can follow."""

from otsuseg.runs.catalogue import load_recipe, recipe_names
from otsuseg.runs.recipe import Recipe


def recipes() -> dict[str, Recipe]:
    """Every named recipe.

    >>> recipes()["otsu-cnn"].input.size
    224
    """
    return {name: load_recipe(name) for name in recipe_names()}
