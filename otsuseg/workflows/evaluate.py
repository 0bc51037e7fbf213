"""``evaluate``: score saved models on labelled pictures of patients that they have not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.datasets.classes import model_classes
from otsuseg.datasets.labelled import Dataset, LabelledImage, distinct_rows, read_dataset
from otsuseg.datasets.patients import assign_patients, read_groups
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files.output import PathLike, claim, places
from otsuseg.files.text import name_key
from otsuseg.inference.ensemble import Ensemble, Models
from otsuseg.progress import log, track
from otsuseg.runs.info import INFO_FILE
from otsuseg.scoring.classification import classification_metrics
from otsuseg.scoring.predictions import Predictions, predictions_for
from otsuseg.training.data import seen_by
from otsuseg.workflows.results import RESULT_FILES, Result, model_settings, write_results


def evaluate(
    data: str | Path,
    *,
    cells: str | Path | None = None,
    model: Models = None,
    weights: Sequence[float] = (),
    test_groups: str | Path | None = None,
    patients: str | Path | None = None,
    patient_pattern: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
) -> Result:
    """Score on class folders or a CSV file, or only on its ``test_groups``.

    ``out`` gets ``metrics.json``, ``predictions.csv`` and ``report.html``, and can be compared.

    With ``cells``, a table of marked cells, ``data`` holds whole fields and all of ``count`` is
    scored. ``out`` then gets ``errors.csv`` in place of ``predictions.csv``.

    >>> evaluate("examples/cells").metrics["images"]
    20
    """
    if out and Path(out, INFO_FILE).exists():
        raise UsageError(f"{out} is a run, whose own results would be lost; choose another --out")
    if cells:
        from otsuseg.workflows.evaluate_fields import evaluate_fields

        first, *more = (model,) if isinstance(model, str | Path) else tuple(model or [None])
        if more or weights or test_groups or patients or patient_pattern:
            raise UsageError("--cells takes one --model, and no weights, patients or groups")
        options: dict[str, Any] = {"out": out, "overwrite": overwrite, "jobs": jobs}
        return Result(*evaluate_fields(Path(data), Path(cells), model=first, **options))
    ensemble = Ensemble(model, weights)
    table = Path(patients) if patients else None
    dataset = assign_patients(read_dataset(Path(data)), table=table, pattern=patient_pattern)
    if not out:
        return Result(None, _score(ensemble, dataset, test_groups, jobs)[1])
    inputs = [*places(data), *(member.name for member in ensemble.members)]
    with claim(
        out, command="evaluate", inputs=inputs, writes=RESULT_FILES, overwrite=overwrite
    ) as output:
        scored, metrics = _score(ensemble, dataset, test_groups, jobs)
        write_results(output.staged, scored, metrics, title=metrics["model"], root=dataset.root)
        output.publish()
    return Result(output.path, metrics)


def _score(
    ensemble: Ensemble, dataset: Dataset, test_groups: str | Path | None, jobs: int | None
) -> tuple[Predictions, dict[str, Any]]:
    names = model_classes(dataset.classes, ensemble.classes)
    offered = [replace(image, label=names[image.label]) for image in dataset.images]
    if test_groups:
        wanted = {name_key(group) for group in read_groups(Path(test_groups))}
        offered = [image for image in offered if name_key(image.group) in wanted]
        if not offered:
            raise OtsusegError(f"no group in {test_groups} is a patient here")

    # Patients are known before any decoding, and digests only after it.
    unseen, left_out = _unseen(ensemble, offered)
    answers, failed = _answers(ensemble, replace(dataset, images=tuple(unseen)), jobs)
    unseen, also_left_out = _unseen(ensemble, list(answers))
    left_out += also_left_out
    rows, notes = distinct_rows(unseen)
    images = [unseen[row] for row in rows]
    if not images:
        cause = "the model has learned from them" if left_out else "none could be used"
        raise OtsusegError(f"{dataset.root}: no pictures are left to score; {cause}")
    notes = [*dataset.notes, *notes]
    seen_patients = len({image.patient for image in left_out} - {None})
    if left_out:
        notes.append(
            f"Left out {len(left_out):,} images of {seen_patients} known patients "
            "that the model has learned from."
        )
    if unknown := sum(image.patient is None for image in images):
        notes.append(
            f"No patient could be told for {unknown:,} pictures, so the split is by image."
        )
    for note in notes:
        log.warning(note)

    scored = predictions_for(
        images,
        np.array([answers[image] for image in images]),
        classes=ensemble.classes,
        positive=ensemble.positive,
        threshold=ensemble.threshold,
    )
    metrics = {
        **classification_metrics(scored),
        "split": "image" if unknown else "patient",
        "patients": len({image.patient for image in images} - {None}),
        "left_out_patients": seen_patients,
        "left_out_images": len(left_out),
        **_costs(ensemble),
        "notes": notes,
        "failed": failed,
    }
    return scored, metrics


def _unseen(
    ensemble: Ensemble, images: list[LabelledImage]
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    seen = seen_by([member.info for member in ensemble.members], tuple(images))
    pairs = list(zip(images, seen, strict=True))
    return [image for image, known in pairs if not known], [s for s, known in pairs if known]


def _answers(
    ensemble: Ensemble, dataset: Dataset, jobs: int | None
) -> tuple[dict[LabelledImage, tuple[float, ...]], dict[str, str]]:
    files = (dataset.root / image.name for image in dataset.images)
    verdicts = ensemble.verdicts(files, labelled=True, jobs=jobs)
    answers, failed = {}, {}
    for image, verdict in zip(
        dataset.images, track(verdicts, "Scoring", total=len(dataset.images)), strict=True
    ):
        if verdict.label is None:
            failed[image.name] = verdict.status
            log.warning("%s: %s", verdict.file, verdict.status)
        else:
            answers[replace(image, digest=verdict.digest)] = verdict.probabilities
    return answers, failed


def _costs(ensemble: Ensemble) -> dict[str, Any]:
    members = ensemble.members
    return {
        "model": " + ".join(member.name for member in members),
        "settings": {} if members[1:] else model_settings(members[0].info),
        "parameters": sum(member.info.parameters or 0 for member in members) or None,
        "model_bytes": sum(member.session.size for member in members),
        "milliseconds_per_image": sum(m.session.milliseconds_per_image() for m in members),
    }
