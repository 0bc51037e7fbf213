"""One fit, described completely enough to be resumed or sent to another machine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.splits import Split
from otsuseg.errors import OtsusegError
from otsuseg.files.stored import fingerprint
from otsuseg.runs.recipe import Recipe
from otsuseg.training.data import TrainingSet

History = list[dict[str, float]]


class DivergedError(OtsusegError):
    """The loss stopped being a number before any epoch had finished."""


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    split: Split
    start: bytes | None = field(default=None, repr=False)
    """A Keras file to continue from, in place of the data's."""
    keep: bool = False
    """Whether the outcome of a fold holds its network."""
    one_of_many: bool = False
    """Whether other fits will learn from other rows of the same data."""

    def key(self, data: TrainingSet) -> str:
        """Equal only for fits that give the same model."""
        rows = (self.split.train, self.split.validation, self.split.test)
        sides = (part.tobytes() for part in rows)
        return fingerprint(data.fingerprint, self.recipe, self.start, self.keep, *sides)

    def checkpoint(self, data: TrainingSet) -> Path:
        return data.folder / f"{self.key(data)}.checkpoint"


@dataclass(frozen=True)
class Fitted:
    predict: Callable[[NDArray[Any]], NDArray[Any]]
    """From rows of the data to probabilities."""
    files: Callable[[], dict[str, bytes]]
    """The model's files for a run, by name."""
    history: History
    best_epoch: int | None = None
    parameters: int | None = None
    gpu: str | None = None
    archive: Callable[[], bytes] | None = None
    """A network's Keras file alone."""


def in_batches(rows: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return np.split(rows, range(size, len(rows), size))
