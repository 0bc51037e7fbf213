"""Turn users' settings into a checked ``Recipe``, and a recipe back into TOML."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any, Literal, get_args, get_origin

from otsuseg.errors import UsageError
from otsuseg.runs.recipe import Augmentation, Input, Network, Recipe

_SECTIONS = {"input": Input, "network": Network, "augmentation": Augmentation}
# No two settings share a name, so users may leave the section out.
_SETTINGS = {
    setting.name: (section, setting.type)
    for section, holder in {"": Recipe, **_SECTIONS}.items()
    for setting in fields(holder)
    if setting.name not in _SECTIONS
}
_RANGES = {
    "size": (16, 1024),
    "window": (0.05, 1),
    "filters": (1, 4096),
    "head": (1, 16384),
    "kernel": (1, 15),
    "cached_views": (0, 64),
    "seed": (0, 2**31 - 1),
    "epochs": (1, 10_000),
    "patience": (0, 10_000),
    "batch_size": (1, 8192),
    "least_batches": (0, 100_000),
    "learning_rate": (1e-12, math.inf),
    "std": (1e-6, 1),
    "rotation": (0, 180),
    "hue": (0, 180),
    "shear": (0, 60),
    "blur": (0, 50),
    "sharpen": (0, 10),
    "noise": (0, 255),
    "jpeg": (0, 100),
    "dropout": (0, 0.95),
    "zoom": (0, 0.95),
    "test_fraction": (0.01, 0.9),
    "validation_fraction": (0.01, 0.9),
}


def with_settings(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    """A copy with ``settings`` changed; they may be flat, dotted or nested in their sections."""
    for name, value in flatten_settings(settings).items():
        section, kind = _SETTINGS[name]
        change = {name: _checked(name, value, kind)}
        if section:
            change = {section: replace(getattr(recipe, section), **change)}
        recipe = replace(recipe, **change)
    return recipe


def flatten_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat = {}
    for key, value in settings.items():
        if key in _SECTIONS and isinstance(value, Mapping):
            flat.update(flatten_settings(value))
            continue
        name = key.rpartition(".")[2].strip().lower().replace("-", "_")
        if name not in _SETTINGS:
            raise UsageError(f"unknown setting {key!r}; the settings are {', '.join(_SETTINGS)}")
        flat[name] = value
    return flat


def section_of(name: str) -> str:
    return _SETTINGS[name][0]


def recipe_toml(recipe: Recipe) -> str:
    lines = []
    for name, value in asdict(recipe).items():
        if name in _SECTIONS:
            lines += ["", f"[{name}]", *(_toml_line(*item) for item in value.items())]
        else:
            lines.append(_toml_line(name, value))
    return "\n".join(lines) + "\n"


def _toml_line(name: str, value: object) -> str:
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"


def _checked(name: str, value: Any, kind: Any) -> Any:
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise UsageError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}")
        return value
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple) or len(value) > 16:
            raise UsageError(f"{name} must be a list of up to 16 numbers, not {value!r}")
        if name in ("mean", "std") and len(value) not in (0, 3):
            raise UsageError(f"{name} needs three numbers, for red, green and blue")
        return tuple(_checked(name, item, get_args(kind)[0]) for item in value)
    if kind in (str, bool):
        if not isinstance(value, kind):
            wanted = "text" if kind is str else "true or false"
            raise UsageError(f"{name} must be {wanted}, not {value!r}")
        return value
    low, high = _RANGES.get(name, (0, 1))
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and value < math.inf and kind(value) == value):
        wanted = "a whole number" if kind is int else "a number"
        raise UsageError(f"{name} must be {wanted} from {low} to {high}, not {value!r}")
    return kind(value)
