"""Find a recipe by name or in a file."""

from dataclasses import replace
from pathlib import Path

from otsuseg.errors import UsageError
from otsuseg.files import read_toml
from otsuseg.runs.recipe import Recipe, is_own_network
from otsuseg.runs.settings import with_settings

_FOLDER = Path(__file__).with_name("recipes")


def recipe_names() -> list[str]:
    return sorted(["default", *(path.stem for path in _FOLDER.glob("*.toml"))])


def load_recipe(name: str | Path, *, _children: tuple[Path, ...] = ()) -> Recipe:
    """A named recipe, or a TOML file. What it leaves out comes from the one that it `extends`.

    >>> load_recipe("adapt").network == load_recipe("compact").network
    True
    """
    if name == "default":
        return Recipe()
    path = _FOLDER / f"{name}.toml" if name in recipe_names() else Path(name)
    if not path.is_file():
        raise UsageError(f"{name} is neither a file nor one of {', '.join(recipe_names())}")
    if path.resolve() in _children:
        raise UsageError(f"{name} extends itself")
    settings = read_toml(path)
    parent = str(settings.pop("extends", "default" if name == "plain" else "plain"))
    source = parent if parent in recipe_names() else path.parent / parent
    try:
        base = load_recipe(source, _children=(*_children, path.resolve()))
        return with_settings(replace(base, name=path.stem, description=""), settings)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error


def recipe_for(model: str, *, stained: bool = False) -> Recipe:
    """Our own settings for a model. ``stained`` means on images that ``stain`` has segmented."""
    cnn12 = "segmented" if stained else "default"
    names = {"cnn12": cnn12, "compact": "compact", "hybrid": "hybrid", "svm": "svm"}
    name = "default" if is_own_network(model) else names.get(model, "transfer")
    return with_settings(load_recipe(name), {"model": model})
