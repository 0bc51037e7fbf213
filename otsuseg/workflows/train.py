"""``train``: fit a model, test it on other patients, and save it as a run."""

from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.datasets.splits import Split
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.scoring.classification import point_metrics
from otsuseg.scoring.folds import fold_metrics
from otsuseg.scoring.predictions import Predictions
from otsuseg.training.fit import fit
from otsuseg.training.job import Job
from otsuseg.workflows.experiment import Experiment, open_experiment
from otsuseg.workflows.finishing import finish_run, score, split_notes
from otsuseg.workflows.fits import open_fits
from otsuseg.workflows.progress import log
from otsuseg.workflows.request import request_from
from otsuseg.workflows.results import Result


def train(data: str | Path | None = None, *, folds: int | None = None, **options: Any) -> Result:
    """Train on class folders or a CSV file, or on drawn cells if there is no ``data``.

    ``options`` are the fields of ``Request`` (``out``, ``segmented``, ``init``, ...) and
    any recipe setting (``model``, ``epochs``, ``size``, ...). With ``folds``, the figures come from
    cross-validation and the saved model is then fitted on all of its patients.

    >>> train("cells", segmented=True, epochs=10).metrics["accuracy"]  # doctest: +SKIP
    """
    request = request_from(data, options)
    if folds is not None and folds < 2:
        raise UsageError("--folds must be at least 2")
    if request.scheduler and not folds:
        raise UsageError("--scheduler shares out folds or trials, so it needs --folds")
    with open_experiment(request, suffix=f"-{folds}-folds" if folds else "") as experiment:
        if folds:
            return _cross_validate(experiment, folds)
        return fit_and_test(experiment, Job(experiment.recipe, experiment.holdout()))


def fit_and_test(experiment: Experiment, job: Job, **extra: object) -> Result:
    _announce(experiment, job.split)
    fitted = fit(job, experiment.data, verbose=True)
    scored = score(experiment, job.split.test, fitted.predict(job.split.test))
    return finish_run(experiment, job, fitted, scored, **extra)


def _cross_validate(experiment: Experiment, count: int) -> Result:
    recipe, splitter = experiment.recipe, experiment.splitter
    rows, held = splitter.rows, splitter.rows[:0]
    if experiment.test_groups is not None or any(s.subset == "test" for s in experiment.samples):
        holdout = experiment.holdout()
        rows, held = np.union1d(holdout.train, holdout.validation), holdout.test
    splits = splitter.folds(rows, count, validation=recipe.validation_fraction)
    scored = _out_of_fold(experiment, [Job(recipe, split) for split in splits])

    log.info("Fitting the model to keep, on the patients of all folds.")
    job = Job(recipe, splitter.around(held, rows, validation=recipe.validation_fraction))
    _announce(experiment, job.split)
    fitted = fit(job, experiment.data, verbose=True)
    extra = {"folds": fold_metrics(scored)}
    if len(held):
        extra["held_out"] = point_metrics(score(experiment, held, fitted.predict(held)))
    return finish_run(experiment, job, fitted, scored, **extra)


def _out_of_fold(experiment: Experiment, jobs: list[Job]) -> Predictions:
    probabilities = np.zeros((len(experiment.samples), len(experiment.classes)))
    folds = np.zeros(len(experiment.samples), int)
    log.info("Cross-validating in %d folds.", len(jobs))
    with open_fits(experiment.data, experiment.request.scheduler) as run_fits:
        for index, outcome in run_fits(jobs):
            if outcome.probabilities is None:
                raise OtsusegError(f"fold {index + 1} diverged; try a lower learning_rate")
            rows = jobs[index].split.test
            probabilities[rows], folds[rows] = outcome.probabilities, index + 1
            accuracy = score(experiment, rows, outcome.probabilities).correct.mean()
            log.info("Fold %d: %.1f%% after %d epochs", index + 1, 100 * accuracy, outcome.epochs)
    rows = np.flatnonzero(folds)
    return score(experiment, rows, probabilities[rows], folds[rows])


def _announce(experiment: Experiment, split: Split) -> None:
    for note in split_notes(experiment, split)[experiment.request.data is None :]:
        log.warning(note)
    sizes = (f"{len(rows):,}" for rows in (split.train, split.validation, split.test))
    log.info("%s: %s training, %s validation and %s test images.", experiment.run.path, *sizes)
