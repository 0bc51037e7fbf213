"""Cross-validation: every patient is scored by a model that has not seen them."""

import numpy as np

from otsuseg.errors import OtsusegError
from otsuseg.progress import log
from otsuseg.scoring.predictions import Predictions
from otsuseg.training.data import TrainingSet
from otsuseg.training.fits import open_fits
from otsuseg.training.job import Job


def out_of_fold(data: TrainingSet, jobs: list[Job], scheduler: str | None) -> Predictions:
    probabilities = np.zeros((len(data.labels), len(data.classes)))
    folds = np.zeros(len(data.labels), int)
    log.info("Cross-validating in %d folds.", len(jobs))
    with open_fits(data, scheduler) as run_fits:
        for index, result in run_fits(jobs):
            if result.probabilities is None:
                raise OtsusegError(f"fold {index + 1} diverged; try a lower learning_rate")
            rows = jobs[index].split.test
            probabilities[rows], folds[rows] = result.probabilities, index + 1
            accuracy = data.score(rows, result.probabilities).correct.mean()
            log.info("Fold %d: %.1f%% after %d epochs", index + 1, 100 * accuracy, result.epochs)
    rows = np.flatnonzero(folds)
    return data.score(rows, probabilities[rows], folds[rows])
