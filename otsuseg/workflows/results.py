"""Score predictions and write them: the files that a run and an evaluation share."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.labelled import Sample
from otsuseg.files import write_json, write_text
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.session import Session
from otsuseg.scoring.predictions import Predictions, decide, write_predictions
from otsuseg.training.job import History


@dataclass(frozen=True)
class Result:
    """What ``train``, ``tune`` and ``evaluate`` return."""

    folder: Path | None
    metrics: dict[str, Any]
    """The content of ``metrics.json``."""


def predictions_for(
    samples: Sequence[Sample],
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
        files=np.array([sample.name for sample in samples]),
        groups=np.array([sample.group for sample in samples]),
        folds=np.zeros(len(samples), int) if folds is None else folds,
        labels=np.array([classes.index(sample.label) for sample in samples]),
        predicted=decide(probabilities, positive, threshold),
        probabilities=probabilities.astype(float),
    )


def milliseconds_per_image(session: Session) -> float:
    """The network alone on one thread: the quickest of the batches that fit in 0.3 s."""
    shape = session.runtime.get_inputs()[0].shape[1:]
    inputs = np.full((max(1, min(16, 100_000 // int(np.prod(shape)))), *shape), 128, np.uint8)
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 0.3 and len(times) < 30):
        start = time.perf_counter()
        session.probabilities(inputs)
        times.append(time.perf_counter() - start)
    return round(1000 * min(times) / len(inputs), 4)


def write_results(
    folder: Path,
    scored: Predictions,
    metrics: dict[str, Any],
    *,
    title: str,
    root: Path,
    history: History | None = None,
    recipe: Recipe | None = None,
) -> None:
    """``root`` is where the scored files are, for pictures of the mistakes."""
    from otsuseg.reports.run import run_report

    report = run_report(title, scored, metrics, root=root, history=history or [], recipe=recipe)
    (folder / "metrics.json").unlink(missing_ok=True)
    write_predictions(folder / "predictions.csv", scored)
    write_text(folder / "report.html", report)
    write_json(folder / "metrics.json", metrics)
