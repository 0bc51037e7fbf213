"""Cross-validation: every patient is scored by a model that has not seen them.

A run keeps each fold's network, and a list of whom it has seen, so that each fold of a second
stage can continue from the same fold of the first.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from otsuseg.datasets.splits import Rows
from otsuseg.errors import OtsusegError
from otsuseg.files import read_json, write_bytes, write_json
from otsuseg.files.stored import StoredFormat
from otsuseg.progress import log
from otsuseg.runs.recipe import Recipe
from otsuseg.scoring.predictions import Predictions
from otsuseg.training.data import TrainingSet
from otsuseg.training.description import learned_from
from otsuseg.training.fits import open_fits
from otsuseg.training.job import Job

FOLDS_FOLDER, _SEEN_FILE = "folds", "seen.json"
FORMAT = StoredFormat()


def cross_validate(
    data: TrainingSet, recipe: Recipe, rows: Rows, count: int, *, scheduler: str | None, run: Path
) -> Predictions:
    """Score ``rows`` out of fold, and write the folds' networks into the folder ``run``."""
    stages = _first_stages(data, count)
    splits = data.splitter(recipe).folds(
        rows,
        count,
        validation=recipe.validation_fraction,
        seen=[stage.seen(recipe) for stage in stages],
    )
    starts = (stage.start.read_bytes() for stage in stages if stage.start)
    jobs = [Job(recipe, split, next(starts, None), keep=True) for split in splits]
    probabilities = np.zeros((len(data.labels), len(data.classes)))
    folds = np.zeros(len(data.labels), int)
    log.info("Cross-validating in %d folds.", count)
    with open_fits(data, scheduler) as run_fits:
        for index, result in run_fits(jobs):
            if result.probabilities is None:
                raise OtsusegError(f"fold {index + 1} diverged; try a lower learning_rate")
            tested = splits[index].test
            probabilities[tested], folds[tested] = result.probabilities, index + 1
            accuracy = data.score(tested, result.probabilities).correct.mean()
            log.info("Fold %d: %.1f%% after %d epochs", index + 1, 100 * accuracy, result.epochs)
            if result.network:
                write_bytes(_network_file(run, index), result.network)
    if _network_file(run, 0).exists():
        learned = map(learned_from, stages or [data] * count, jobs, strict=True)
        seen = [{"patients": patients, "images": images} for patients, images in learned]
        record = {"format_version": FORMAT.version, "folds": seen}
        write_json(run / FOLDS_FOLDER / _SEEN_FILE, record)
    scored = np.flatnonzero(folds)
    return data.score(scored, probabilities[scored], folds[scored])


def _first_stages(data: TrainingSet, count: int) -> list[TrainingSet]:
    """The data as each fold would have it, if the starting run has ``count`` folds of its own."""
    if data.start is None or not (path := data.start.parent / FOLDS_FOLDER / _SEEN_FILE).is_file():
        return []
    try:
        parent, *teachers = data.ancestors
        folds = [
            replace(parent, patients=tuple(fold["patients"]), images=tuple(fold["images"]))
            for fold in FORMAT.upgraded(read_json(path))["folds"]
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise OtsusegError(f"{path} has been changed since it was written") from error
    return [
        replace(data, start=_network_file(data.start.parent, index), ancestors=(fold, *teachers))
        for index, fold in enumerate(folds if len(folds) == count else [])
    ]


def _network_file(run: Path, index: int) -> Path:
    return run / FOLDS_FOLDER / f"{index + 1}.keras"
