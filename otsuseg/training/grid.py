"""The settings that a grid search tries, and the rounds in which it tries them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from otsuseg.errors import UsageError
from otsuseg.files import read_json, read_toml
from otsuseg.runs.settings import flatten_settings, section_of
from otsuseg.training.start import is_own

PAPER_GRID = {
    "learning_rate": [0.1, 0.01, 0.001, 0.0001],
    "batch_size": [16, 32, 64],
    "filters": [[32, 64], [64, 128]],
    "kernel": [3, 5],
}
MAX_TRIALS = 10_000

_FIXED = ("model", "split", "test_fraction", "validation_fraction")
_SURVIVING_SHARE = 1 / 4


@dataclass(frozen=True)
class Round:
    trials: int
    """How many of the best so far take part."""
    folds: int
    epoch_share: float = 1


def grid_settings(
    grid: str | Path | Mapping[str, Any] | None, *, model: Any = None
) -> list[dict[str, Any]]:
    """Every combination from a mapping, or a TOML or JSON file, of settings to lists of values.

    ``model`` is the user's option: no setting shapes a network of their own.
    """
    if isinstance(grid, str | Path):
        grid = (read_json if Path(grid).suffix.lower() == ".json" else read_toml)(Path(grid))
    if not isinstance(grid, Mapping | None):
        raise UsageError("a grid maps each setting to a list of values")
    axes = flatten_settings(PAPER_GRID if grid is None else grid)
    axes = {name: values if isinstance(values, list) else [values] for name, values in axes.items()}
    for name in [name for name in axes if is_own(model) and section_of(name) == "network"]:
        if grid is not None:
            raise UsageError(f"{name} is a setting of the built-in networks, not of your own")
        del axes[name]
    if fixed := [name for name in axes if name in _FIXED or section_of(name) == "input"]:
        raise UsageError(
            f"all trials share one split and one set of prepared pictures, so {fixed[0]} "
            "cannot be in the grid; give it with --set"
        )
    if not axes or not 1 <= math.prod(map(len, axes.values())) <= MAX_TRIALS:
        raise UsageError(f"a grid must have from 1 to {MAX_TRIALS:,} combinations")
    if "filters" in axes:  # A lone number is the first block's; the second has twice as many.
        axes["filters"] = [[n, 2 * n] if isinstance(n, int) else n for n in axes["filters"]]
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def search_rounds(trials: int, folds: int, *, halving: bool) -> list[Round]:
    """Halving starts every trial short and on one fold; only the best quarter goes on each time."""
    if not halving or trials <= 2:
        return [Round(trials, folds)]
    second = max(2, math.ceil(trials * _SURVIVING_SHARE))
    third = max(2, math.ceil(second * _SURVIVING_SHARE))
    return [Round(trials, 1, 1 / 4), Round(second, 1), Round(third, folds)]
