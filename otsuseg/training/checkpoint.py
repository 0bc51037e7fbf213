"""The whole state of a fit between epochs: weights, optimiser, random generators and history."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from otsuseg.files import atomic_file
from otsuseg.training.job import History


@dataclass
class Progress:
    history: History = field(default_factory=list)
    best_epoch: int = 0
    best_weights: list[Any] = field(default_factory=list)


def save_checkpoint(path: Path, model: keras.Model, progress: Progress) -> None:
    state = [keras.ops.convert_to_numpy(variable) for variable in _state(model)]
    notes: Any = json.dumps([progress.history, progress.best_epoch])
    with atomic_file(path) as file:
        np.savez(file, *state, *progress.best_weights, notes=notes)


def load_checkpoint(path: Path, model: keras.Model) -> Progress:
    """Restore the compiled ``model`` if there is a checkpoint."""
    if not path.exists():
        return Progress()
    with np.load(path) as stored:
        arrays = [stored[f"arr_{number}"] for number in range(len(stored) - 1)]
        history, best_epoch = json.loads(stored["notes"].item())
    variables = _state(model)
    for variable, value in zip(variables, arrays, strict=False):
        variable.assign(value)
    return Progress(history, best_epoch, arrays[len(variables) :])


def _state(model: keras.Model) -> list[keras.Variable]:
    return [*model.trainable_variables, *model.non_trainable_variables, *model.optimizer.variables]
