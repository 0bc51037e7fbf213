"""Turn a fitted model and its scores into a run folder."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.labelled import Sample
from otsuseg.datasets.splits import Split
from otsuseg.files import write_bytes, write_csv
from otsuseg.runs.info import ONNX_FILE, ErrorCounts, RunInfo, write_info
from otsuseg.runs.session import Session
from otsuseg.scoring.classification import classification_metrics
from otsuseg.scoring.predictions import Predictions
from otsuseg.segmentation import REVISION
from otsuseg.training.environment import library_versions
from otsuseg.training.job import Fitted, Job
from otsuseg.workflows.experiment import Experiment
from otsuseg.workflows.results import Result, milliseconds_per_image, predictions_for, write_results

_HISTORY_COLUMNS = ("epoch", "loss", "accuracy", "val_loss", "val_accuracy", "seconds")


def score(
    experiment: Experiment,
    rows: NDArray[Any],
    probabilities: NDArray[Any],
    folds: NDArray[Any] | None = None,
) -> Predictions:
    classes, positive = experiment.classes, experiment.positive_class
    return predictions_for(
        [experiment.samples[row] for row in rows],
        probabilities,
        classes=classes,
        positive=None if positive is None else classes.index(positive),
        folds=folds,
    )


def split_notes(experiment: Experiment, split: Split) -> list[str]:
    notes = [*experiment.loaded.dataset.notes, *split.notes]
    if unknown := sum(sample.patient is None for sample in experiment.samples):
        notes.append(
            f"The split is by image: no patient could be told for {unknown:,} pictures, so the "
            "figures may flatter the model. Use --patients or --patient-pattern."
        )
    elif experiment.recipe.split == "image":
        notes.append("The split is by image, as asked, so the figures may flatter the model.")
    return notes


def finish_run(
    experiment: Experiment, job: Job, fitted: Fitted, scored: Predictions, **extra: object
) -> Result:
    """``extra`` is added to the metrics."""
    run, samples, split = experiment.run, experiment.samples, job.split
    files = fitted.files()
    for name, content in files.items():
        write_bytes(run.staged / name, content)
    sides = {
        name: [samples[row] for row in getattr(split, name)]
        for name in ("train", "validation", "test")
    }
    subsets = {sample.name: name for name, members in sides.items() for sample in members}
    write_csv(
        run.staged / "split.csv",
        ["file", "label", "group", "subset"],
        ([s.name, s.label, s.group, subsets.get(s.name, "unused")] for s in samples),
    )
    history = ([row[name] for name in _HISTORY_COLUMNS] for row in fitted.history)
    write_csv(run.staged / "history.csv", _HISTORY_COLUMNS, history)
    learned = sides["train"] + sides["validation"]
    shared = {s.patient for s in learned} & {s.patient for s in sides["test"]}
    by_patient = job.recipe.split == "patient" and all(s.patient for s in samples) and not shared
    info = _describe(experiment, job, fitted, scored, learned)
    metrics = {
        **classification_metrics(scored),
        "split": "patient" if by_patient else "image",
        "patients": len(set(scored.groups.tolist()) & {s.patient for s in samples}),
        "subsets": {name: _census(members) for name, members in sides.items() if members},
        "drawn": experiment.request.data is None,
        "model": job.recipe.network.model,
        "parameters": fitted.parameters,
        "model_bytes": len(files[ONNX_FILE]),
        "milliseconds_per_image": milliseconds_per_image(Session(files[ONNX_FILE])),
        "device": info.device,
        "best_epoch": fitted.best_epoch,
        "notes": split_notes(experiment, split),
        "failed": experiment.loaded.failures,
        **extra,
    }
    write_results(
        run.staged,
        scored,
        metrics,
        title=info.name,
        root=experiment.loaded.dataset.root,
        history=fitted.history,
        recipe=job.recipe,
    )
    write_info(run.staged, info)
    run.publish()
    return Result(run.path, metrics)


def _field_threshold(experiment: Experiment, job: Job, fitted: Fitted) -> float:
    """For a calibrated model, high enough to pass 99.5% of the healthy validation cells."""
    rows = job.split.validation
    if not job.recipe.calibrate or experiment.positive_class is None:
        return 0.5
    checked = score(experiment, rows, fitted.predict(rows))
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
    return ErrorCounts(*(int(np.count_nonzero(cells)) for cells in counts))


def _describe(
    experiment: Experiment, job: Job, fitted: Fitted, scored: Predictions, learned: list[Sample]
) -> RunInfo:
    ancestors = experiment.ancestors
    patients = {sample.patient for sample in learned if sample.patient}
    images = {s.digest for s in learned if job.recipe.split == "image" or not s.patient}
    field_threshold = _field_threshold(experiment, job, fitted)
    return RunInfo(
        name=experiment.run.path.resolve().name,
        classes=experiment.classes,
        positive_class=experiment.positive_class,
        threshold=0.5,
        field_threshold=field_threshold,
        recipe=job.recipe,
        segmentation_revision=REVISION,
        colour=experiment.loaded.colour,
        single_cells=experiment.loaded.single_cells,
        errors=_error_counts(scored, field_threshold),
        parameters=fitted.parameters,
        device=f"{fitted.gpu}, mixed precision" if fitted.gpu else "CPU",
        versions=library_versions(),
        ancestors=tuple(name for a in ancestors for name in (a.name, *a.ancestors)),
        patients=tuple(sorted(patients.union(*(a.patients for a in ancestors)))),
        images=tuple(sorted(images.union(*(a.images for a in ancestors)))),
    )


def _census(samples: Sequence[Sample]) -> dict[str, Any]:
    return {
        "images": len(samples),
        "patients": len({sample.patient for sample in samples} - {None}),
        "classes": dict(Counter(sample.label for sample in samples)),
    }
