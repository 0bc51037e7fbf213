"""What a run's ``model.json`` says of a fitted model."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.extras import library_versions
from otsuseg.inference import BUILT_IN, Classifier
from otsuseg.inference.field_model import read_field_settings
from otsuseg.inference.session import Session
from otsuseg.progress import log
from otsuseg.runs.info import ONNX_FILE, ErrorCounts, RunInfo
from otsuseg.scoring.predictions import Predictions
from otsuseg.segmentation import REVISION
from otsuseg.training.adapting import measure_adaptation
from otsuseg.training.data import TrainingSet
from otsuseg.training.job import Fitted, Job


def describe_run(
    name: str, cells: TrainingSet, job: Job, fitted: Fitted, scored: Predictions
) -> RunInfo:
    colour, single_cells = cells.inspect()
    patients, images = learned_from(cells, job)
    info = RunInfo(
        name=name,
        classes=cells.classes,
        positive_class=cells.positive_class,
        more_positive_classes=cells.more_positive_classes,
        threshold=0.5,
        field_threshold=0.5,
        recipe=job.recipe,
        segmentation_revision=1 if job.recipe.input.segmentation == "stain-1" else REVISION,
        colour=colour,
        single_cells=single_cells,
        errors=None,
        parameters=fitted.parameters,
        device=f"{fitted.gpu}, mixed precision" if fitted.gpu else "CPU",
        versions=library_versions(),
        ancestors=tuple(name for a in cells.ancestors for name in (a.name, *a.ancestors)),
        patients=patients,
        images=images,
    )
    if cells.adapts:
        info = replace(info, field_threshold=read_field_settings(BUILT_IN).threshold)
        adapted = Classifier(name, info, Session(fitted.files()[ONNX_FILE], threads=0))
        adaptation = measure_adaptation(cells, job.split, adapted)
        for note in adaptation.notes:
            log.warning(note)
        info = replace(info, adaptation=adaptation)
    elif job.recipe.calibrate and info.parasite_classes:
        rows = job.split.validation
        threshold = _field_threshold(*_infection(info, cells.labels[rows], fitted.predict(rows)))
        info = replace(info, field_threshold=threshold)
    return replace(info, errors=_error_counts(info, scored))


def learned_from(cells: TrainingSet, job: Job) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The ``patients`` and ``images`` of a `RunInfo`, with those of the model's ancestors."""
    learned = [cells.dataset.images[row] for row in (*job.split.train, *job.split.validation)]
    patients = {image.patient for image in learned if image.patient}
    digests = {s.digest for s in learned if job.recipe.split == "image" or not s.patient}
    return (
        tuple(sorted(patients.union(*(a.patients for a in cells.ancestors)))),
        tuple(sorted(digests.union(*(a.images for a in cells.ancestors)))),
    )


def _infection(
    info: RunInfo, labels: NDArray[Any], probabilities: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Which cells are infected, and the probability of that, over every parasite class."""
    classes = info.parasite_classes
    return np.isin(labels, classes), probabilities[:, classes].sum(axis=1)


def _field_threshold(infected: NDArray[Any], probabilities: NDArray[Any]) -> float:
    """High enough to pass 99.5% of the healthy cells."""
    healthy = probabilities[~infected]
    # 0.98 is the best cut when 2% of cells are infected; mislabelled cells must not push it past.
    return float(np.clip(np.quantile(healthy, 0.995), 0.5, 0.98)) if len(healthy) else 0.5


def _error_counts(info: RunInfo, scored: Predictions) -> ErrorCounts | None:
    """``None`` unless there are both infected and healthy cells."""
    infected, probabilities = _infection(info, scored.labels, scored.probabilities)
    if infected.all() or not infected.any():
        return None
    called = probabilities >= info.field_threshold
    counts = (called & ~infected, ~infected, called & infected, infected)
    return replace(ErrorCounts(*(cells.sum().item() for cells in counts)), on_crops=True)
