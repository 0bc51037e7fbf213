"""What a run's ``model.json`` says of a fitted model."""

from dataclasses import replace

import numpy as np

from otsuseg.extras import library_versions
from otsuseg.runs.info import ErrorCounts, RunInfo
from otsuseg.scoring.predictions import Predictions
from otsuseg.segmentation import REVISION
from otsuseg.training.data import TrainingSet
from otsuseg.training.job import Fitted, Job


def describe_run(
    name: str, cells: TrainingSet, job: Job, fitted: Fitted, scored: Predictions
) -> RunInfo:
    learned = [cells.dataset.images[row] for row in (*job.split.train, *job.split.validation)]
    ancestors = cells.ancestors
    patients = {image.patient for image in learned if image.patient}
    colour, single_cells = cells.inspect()
    digests = {s.digest for s in learned if job.recipe.split == "image" or not s.patient}
    field_threshold = _field_threshold(cells, job, fitted)
    return RunInfo(
        name=name,
        classes=cells.classes,
        positive_class=cells.positive_class,
        more_positive_classes=cells.more_positive_classes,
        threshold=0.5,
        field_threshold=field_threshold,
        recipe=job.recipe,
        segmentation_revision=1 if job.recipe.input.segmentation == "stain-1" else REVISION,
        colour=colour,
        single_cells=single_cells,
        errors=_error_counts(scored, field_threshold),
        parameters=fitted.parameters,
        device=f"{fitted.gpu}, mixed precision" if fitted.gpu else "CPU",
        versions=library_versions(),
        ancestors=tuple(name for a in ancestors for name in (a.name, *a.ancestors)),
        patients=tuple(sorted(patients.union(*(a.patients for a in ancestors)))),
        images=tuple(sorted(digests.union(*(a.images for a in ancestors)))),
    )


def _field_threshold(cells: TrainingSet, job: Job, fitted: Fitted) -> float:
    """For a calibrated model, high enough to pass 99.5% of the healthy validation cells."""
    rows = job.split.validation
    if not job.recipe.calibrate or cells.positive_class is None:
        return 0.5
    checked = cells.score(rows, fitted.predict(rows))
    healthy = checked.probabilities[checked.labels != checked.positive, checked.positive]
    # 0.98 is the best cut when 2% of cells are infected; mislabelled cells must not push it past.
    return float(np.clip(np.quantile(healthy, 0.995), 0.5, 0.98)) if len(healthy) else 0.5


def _error_counts(scored: Predictions, threshold: float) -> ErrorCounts | None:
    """``None`` unless there are both positive and negative cells."""
    positive = scored.labels == scored.positive
    if positive.all() or not positive.any():
        return None
    called = scored.probabilities[:, scored.positive] >= threshold
    counts = (called & ~positive, ~positive, called & positive, positive)
    return replace(ErrorCounts(*(cells.sum().item() for cells in counts)), on_crops=True)
