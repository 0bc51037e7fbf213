"""Fit whichever kind of model a recipe names."""

import threading
import time
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from otsuseg.extras import require, start_keras
from otsuseg.inference.session import Session
from otsuseg.runs.info import ONNX_FILE
from otsuseg.training.data import TrainingSet
from otsuseg.training.job import DivergedError, Fitted, Job

# Keras's seeds are global, so two fits in one process would not be repeatable.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class FitResult:
    """What is kept of a fold or trial."""

    probabilities: NDArray[Any] | None
    """For the job's test rows; ``None`` if the fit diverged."""
    epochs: int
    seconds: float
    network: bytes = b""
    """Its Keras file, if the job asked for that."""


def fit(job: Job, data: TrainingSet, *, verbose: bool = False) -> Fitted:
    if job.recipe.network.model == "svm":
        return _fit_svm(job, data)
    start_keras()
    from otsuseg.training.network import fit_network

    return fit_network(job, data, verbose=verbose)


def fit_and_score(job: Job, data: TrainingSet) -> FitResult:
    with _ONE_AT_A_TIME:
        start = time.perf_counter()
        try:
            fitted = fit(job, data)
        except DivergedError:
            return FitResult(None, 0, time.perf_counter() - start)
        probabilities = fitted.predict(job.split.test)
        job.checkpoint(data).unlink(missing_ok=True)
        network = fitted.archive() if job.keep and fitted.archive else b""
        return FitResult(probabilities, len(fitted.history), time.perf_counter() - start, network)


def _fit_svm(job: Job, data: TrainingSet) -> Fitted:
    require("onnx", extra="train")
    from otsuseg.training.svm import fit_svm

    rows = job.split.train
    graph = fit_svm(data.images.read(rows), data.labels[rows], recipe=job.recipe)
    session = Session(graph)
    return Fitted(
        lambda rows: session.probabilities(data.images.read(rows)), lambda: {ONNX_FILE: graph}, []
    )
