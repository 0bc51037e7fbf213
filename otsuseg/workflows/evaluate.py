"""``evaluate``: score saved models on labelled pictures of patients that they have not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.datasets.classes import model_classes
from otsuseg.datasets.labelled import Dataset, Sample, read_dataset
from otsuseg.datasets.patients import assign_patients, read_groups
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.inference.ensemble import Ensemble
from otsuseg.runs.info import INFO_FILE
from otsuseg.scoring.classification import classification_metrics
from otsuseg.workflows.experiment import seen_by
from otsuseg.workflows.loading import distinct_rows
from otsuseg.workflows.progress import log, track
from otsuseg.workflows.results import Result, milliseconds_per_image, predictions_for, write_results
from otsuseg.workflows.verdicts import Judge, Models


def evaluate(
    data: str | Path,
    *,
    model: Models = None,
    weights: Sequence[float] = (),
    test_groups: str | Path | None = None,
    patients: str | Path | None = None,
    patient_pattern: str | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> Result:
    """Score on class folders or a CSV file, or only on its ``test_groups``.

    ``out`` gets ``metrics.json``, ``predictions.csv`` and ``report.html``, and can be compared.
    """
    if out and Path(out, INFO_FILE).exists():
        raise UsageError(f"{out} is a run, whose own results would be lost; choose another --out")
    judge = Judge(model, weights)
    ensemble = judge.ensemble
    table = Path(patients) if patients else None
    dataset = assign_patients(read_dataset(Path(data)), table=table, pattern=patient_pattern)
    names = model_classes(dataset.classes, ensemble.classes)
    offered = [replace(sample, label=names[sample.label]) for sample in dataset.samples]
    if test_groups:
        wanted = {group.casefold() for group in read_groups(Path(test_groups))}
        offered = [sample for sample in offered if sample.group.casefold() in wanted]
        if not offered:
            raise OtsusegError(f"no group in {test_groups} is a patient here")

    # Patients are known before any decoding, and digests only after it.
    unseen, left_out = _unseen(ensemble, offered)
    answers, failed = _answers(judge, replace(dataset, samples=tuple(unseen)), jobs)
    unseen, also_left_out = _unseen(ensemble, list(answers))
    left_out += also_left_out
    rows, notes = distinct_rows(unseen)
    samples = [unseen[row] for row in rows]
    if not samples:
        cause = "the model has learned from them" if left_out else "none could be used"
        raise OtsusegError(f"{data}: no pictures are left to score; {cause}")
    notes = [*dataset.notes, *notes]
    seen_patients = len({sample.patient for sample in left_out} - {None})
    if left_out:
        notes.append(
            f"Left out {len(left_out):,} images of {seen_patients} known patients "
            "that the model has learned from."
        )
    if unknown := sum(sample.patient is None for sample in samples):
        notes.append(
            f"No patient could be told for {unknown:,} pictures, so the split is by image."
        )
    for note in notes:
        log.warning(note)

    scored = predictions_for(
        samples,
        np.array([answers[sample] for sample in samples]),
        classes=ensemble.classes,
        positive=ensemble.positive,
        threshold=ensemble.threshold,
    )
    metrics = {
        **classification_metrics(scored),
        "split": "image" if unknown else "patient",
        "patients": len({sample.patient for sample in samples} - {None}),
        "left_out_patients": seen_patients,
        "left_out_images": len(left_out),
        **_costs(ensemble),
        "notes": notes,
        "failed": failed,
    }
    if out:
        write_results(Path(out), scored, metrics, title=metrics["model"], root=dataset.root)
    return Result(Path(out) if out else None, metrics)


def _unseen(ensemble: Ensemble, samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    seen = seen_by([member.info for member in ensemble.members], tuple(samples))
    pairs = list(zip(samples, seen, strict=True))
    return [sample for sample, known in pairs if not known], [s for s, known in pairs if known]


def _answers(
    judge: Judge, dataset: Dataset, jobs: int | None
) -> tuple[dict[Sample, tuple[float, ...]], dict[str, str]]:
    files = (dataset.root / sample.name for sample in dataset.samples)
    verdicts = judge.verdicts(files, labelled=True, jobs=jobs)
    answers, failed = {}, {}
    for sample, verdict in zip(
        dataset.samples, track(verdicts, "Scoring", total=len(dataset.samples)), strict=True
    ):
        if verdict.label is None:
            failed[sample.name] = verdict.status
            log.warning("%s: %s", verdict.file, verdict.status)
        else:
            answers[replace(sample, digest=verdict.digest)] = verdict.probabilities
    return answers, failed


def _costs(ensemble: Ensemble) -> dict[str, Any]:
    members = ensemble.members
    return {
        "model": " + ".join(member.name for member in members),
        "parameters": sum(member.info.parameters or 0 for member in members) or None,
        "model_bytes": sum(member.session.size for member in members),
        "milliseconds_per_image": sum(milliseconds_per_image(m.session) for m in members),
    }
