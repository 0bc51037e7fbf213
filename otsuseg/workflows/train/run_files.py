"""Fit and test the model to keep, and write its run folder."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from otsuseg.datasets.drawn import DRAWN_NOTE
from otsuseg.datasets.labelled import LabelledImage
from otsuseg.files import write_bytes, write_csv
from otsuseg.files.output import Output
from otsuseg.inference.session import Session
from otsuseg.progress import log
from otsuseg.reports.methods import methods_paragraph
from otsuseg.runs.info import ONNX_FILE, write_info
from otsuseg.scoring.classification import classification_metrics
from otsuseg.scoring.predictions import Predictions
from otsuseg.training.data import TrainingSet
from otsuseg.training.description import describe_run
from otsuseg.training.fit import fit
from otsuseg.training.job import Fitted, Job
from otsuseg.workflows.results import Result, write_results

_HISTORY_COLUMNS = ("epoch", "loss", "accuracy", "val_loss", "val_accuracy", "seconds")


def fit_and_test(run: Output, cells: TrainingSet, job: Job, **extra: object) -> Result:
    announce(run, cells, job)
    fitted = fit(job, cells, verbose=True)
    scored = cells.score(job.split.test, fitted.predict(job.split.test))
    return write_run(run, cells, job, fitted, scored, **extra)


def announce(run: Output, cells: TrainingSet, job: Job) -> None:
    for note in _split_notes(cells, job):
        if note != DRAWN_NOTE:  # That was said first of all.
            log.warning(note)
    sizes = (f"{len(rows):,}" for rows in (job.split.train, job.split.validation, job.split.test))
    log.info("%s: %s training, %s validation and %s test images.", run.path, *sizes)


def _split_notes(cells: TrainingSet, job: Job) -> list[str]:
    notes = [*cells.dataset.notes, *job.split.notes]
    if unknown := sum(image.patient is None for image in cells.dataset.images):
        notes.append(
            f"The split is by image: no patient could be told for {unknown:,} pictures, so the "
            "figures may flatter the model. Use --patients or --patient-pattern."
        )
    elif job.recipe.split == "image":
        notes.append("The split is by image, as asked, so the figures may flatter the model.")
    return notes


def write_run(
    run: Output, cells: TrainingSet, job: Job, fitted: Fitted, scored: Predictions, **extra: object
) -> Result:
    """``extra`` is added to the metrics."""
    images, split = cells.dataset.images, job.split
    files = fitted.files()
    for name, content in files.items():
        write_bytes(run.staged / name, content)
    sides = {
        name: [images[row] for row in getattr(split, name)]
        for name in ("train", "validation", "test")
    }
    subsets = {image.name: name for name, members in sides.items() for image in members}
    write_csv(
        run.staged / "split.csv",
        ["file", "label", "group", "subset"],
        ([s.name, s.label, s.group, subsets.get(s.name, "unused")] for s in images),
    )
    history = ([row[name] for name in _HISTORY_COLUMNS] for row in fitted.history)
    write_csv(run.staged / "history.csv", _HISTORY_COLUMNS, history)
    learned = sides["train"] + sides["validation"]
    shared = {s.patient for s in learned} & {s.patient for s in sides["test"]}
    by_patient = job.recipe.split == "patient" and all(s.patient for s in images) and not shared
    info = describe_run(run.path.resolve().name, cells, job, fitted, scored)
    metrics = {
        **classification_metrics(scored),
        "split": "patient" if by_patient else "image",
        "patients": len(set(scored.groups.tolist()) & {s.patient for s in images}),
        "subsets": {name: _census(members) for name, members in sides.items() if members},
        "drawn": DRAWN_NOTE in cells.dataset.notes,
        "model": job.recipe.network.model,
        "parameters": fitted.parameters,
        "model_bytes": len(files[ONNX_FILE]),
        "milliseconds_per_image": Session(files[ONNX_FILE]).milliseconds_per_image(),
        "device": info.device,
        "best_epoch": fitted.best_epoch,
        "notes": _split_notes(cells, job),
        "failed": dict(cells.failures),
        **extra,
    }
    write_results(
        run.staged,
        scored,
        metrics,
        title=info.name,
        root=cells.dataset.root,
        history=fitted.history,
        recipe=job.recipe,
        methods=methods_paragraph(info, metrics),
    )
    write_info(run.staged, info)
    run.publish()
    return Result(run.path, metrics)


def _census(images: Sequence[LabelledImage]) -> dict[str, Any]:
    return {
        "images": len(images),
        "patients": len({image.patient for image in images} - {None}),
        "classes": dict(Counter(image.label for image in images)),
    }
