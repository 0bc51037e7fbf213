"""Find a recipe by name or in a file."""

from pathlib import Path

from otsuseg.errors import UsageError
from otsuseg.files import read_toml
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import with_settings

_FOLDER = Path(__file__).with_name("recipes")


def recipe_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_recipe(name: str | Path) -> Recipe:
    """A named recipe, or a TOML file. Settings that it leaves out take ``Recipe``'s defaults."""
    path = _FOLDER / f"{name}.toml" if name in recipe_names() else Path(name)
    if not path.is_file():
        raise UsageError(f"{name} is neither a file nor one of {', '.join(recipe_names())}")
    try:
        return with_settings(Recipe(name=path.stem), read_toml(path))
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error


def recipe_for(model: str, *, stained: bool = False) -> Recipe:
    """Our own settings for a model. ``stained`` means on images that ``stain`` has segmented."""
    cnn12 = "segmented" if stained else "default"
    names = {"cnn12": cnn12, "compact": "compact", "hybrid": "hybrid", "svm": "svm"}
    return with_settings(load_recipe(names.get(model, "transfer")), {"model": model})
