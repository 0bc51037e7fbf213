"""``recipes``: the named settings that ``train`` can follow."""

from otsuseg.runs.recipe import Recipe
from otsuseg.training.catalogue import load_recipe, recipe_names


def recipes() -> dict[str, Recipe]:
    return {name: load_recipe(name) for name in recipe_names()}
