"""One fit, described completely enough to be resumed or sent to another machine."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.splits import Split
from otsuseg.datasets.store import ArrayStore
from otsuseg.errors import OtsusegError
from otsuseg.runs.recipe import Recipe

History = list[dict[str, float]]


class DivergedError(OtsusegError):
    """The loss stopped being a number before any epoch had finished."""


@dataclass(frozen=True)
class TrainingData:
    """What all the fits of one experiment share. Each array has a row for each sample."""

    images: ArrayStore
    labels: NDArray[Any]
    class_count: int
    fingerprint: str
    """Changes with the pictures, the labels, the starting model and the teacher."""
    start: Path | None = None
    """A Keras file to continue from."""
    teacher: NDArray[Any] | None = None
    """A teacher's probabilities."""

    @property
    def folder(self) -> Path:
        """For checkpoints and caches."""
        return self.images.path.parent


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    split: Split

    def key(self, data: TrainingData) -> str:
        """Equal only for fits that give the same model."""
        rows = (self.split.train, self.split.validation, self.split.test)
        return fingerprint(data.fingerprint, self.recipe, *(part.tobytes() for part in rows))

    def checkpoint(self, data: TrainingData) -> Path:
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


def fingerprint(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:20]


def in_batches(rows: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return np.split(rows, range(size, len(rows), size))
