"""A model's answers on labelled pictures, and ``predictions.csv``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import OtsusegError
from otsuseg.files import read_table, write_csv


class Labelled(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def group(self) -> str: ...


def decide(probabilities: NDArray[Any], positive: int | None, threshold: float) -> NDArray[Any]:
    """Class numbers: by the threshold for two classes, otherwise the likeliest."""
    if positive is None or probabilities.shape[1] != 2:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


@dataclass(frozen=True)
class Predictions:
    classes: tuple[str, ...]
    positive: int | None
    files: NDArray[Any]
    groups: NDArray[Any]
    """The patient, or the file where none is known."""
    folds: NDArray[Any]
    """From 1, or 0 outside cross-validation."""
    labels: NDArray[Any]
    predicted: NDArray[Any]
    probabilities: NDArray[Any]
    """All NaN for another tool that gave verdicts alone."""

    @property
    def has_probabilities(self) -> bool:
        return not np.isnan(self.probabilities).all()

    @property
    def has_patients(self) -> bool:
        """Whether any two images are known to be one patient's."""
        return len(set(self.groups)) < len(self.groups)

    @property
    def correct(self) -> NDArray[Any]:
        return self.labels == self.predicted

    def select(self, rows: NDArray[Any]) -> Predictions:
        columns = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **columns)


def write_predictions(path: Path, scored: Predictions) -> None:
    names = np.array(scored.classes)
    columns = (scored.files, names[scored.labels], names[scored.predicted], scored.groups)
    write_csv(
        path,
        ["file", "label", "predicted", "group", "fold", *(f"p_{name}" for name in names)],
        (
            [*text, fold, *(f"{value:.7g}" for value in row)]
            for *text, fold, row in zip(*columns, scored.folds, scored.probabilities, strict=True)
        ),
    )


def read_predictions(path: Path, classes: tuple[str, ...], positive: int | None) -> Predictions:
    columns = ["_".join(f"p_{name}".lower().split()) for name in classes]
    rows = read_table(path, ["file", "label", "predicted", "group", "fold", *columns])
    try:
        return Predictions(
            classes,
            positive,
            files=np.array([row["file"] for row in rows]),
            groups=np.array([row["group"] for row in rows]),
            folds=np.array([int(row["fold"]) for row in rows]),
            labels=np.array([classes.index(row["label"]) for row in rows]),
            predicted=np.array([classes.index(row["predicted"]) for row in rows]),
            probabilities=np.array([[float(row[name]) for name in columns] for row in rows]),
        )
    except ValueError as error:
        raise OtsusegError(f"{path} has been changed since it was written: {error}") from error


def predictions_for(
    images: Sequence[Labelled],
    probabilities: NDArray[Any],
    *,
    classes: tuple[str, ...],
    positive: int | None,
    threshold: float = 0.5,
    folds: NDArray[Any] | None = None,
) -> Predictions:
    return Predictions(
        classes,
        positive,
        files=np.array([image.name for image in images]),
        groups=np.array([image.group for image in images]),
        folds=np.zeros(len(images), int) if folds is None else folds,
        labels=np.array([classes.index(image.label) for image in images]),
        predicted=decide(probabilities, positive, threshold),
        probabilities=probabilities.astype(float),
    )
