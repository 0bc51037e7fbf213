"""``tune``: a cross-validated grid search that never touches the test patients."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.datasets.splits import Split
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import write_csv
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import section_of, with_settings
from otsuseg.scoring.classification import point_metrics
from otsuseg.training.environment import start_keras
from otsuseg.training.grid import Round, grid_settings, search_rounds
from otsuseg.training.job import Job
from otsuseg.workflows.experiment import Experiment, open_experiment
from otsuseg.workflows.finishing import score
from otsuseg.workflows.fits import RunFits, open_fits
from otsuseg.workflows.progress import log
from otsuseg.workflows.request import request_from
from otsuseg.workflows.results import Result
from otsuseg.workflows.train import fit_and_test


@dataclass(eq=False)
class _Trial:
    number: int
    settings: dict[str, Any]
    recipe: Recipe
    round: int = 0
    epochs: int = 0
    folds: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    """Accuracy, log loss and seconds of each finished fold in its latest round."""

    def column(self, index: int) -> list[float]:
        return [self.folds[fold][index] for fold in sorted(self.folds)]

    @property
    def diverged(self) -> bool:
        return any(map(math.isnan, self.column(0)))

    def rank(self) -> tuple[float, ...]:
        if self.diverged:
            return (math.inf, self.number)
        return (
            -self.round,
            -float(np.mean(self.column(0))),
            float(np.mean(self.column(1))),
            self.number,
        )


def tune(
    data: str | Path,
    *,
    grid: str | Path | Mapping[str, Any] | None = None,
    folds: int = 5,
    halving: bool = False,
    **options: Any,
) -> Result:
    """Find the settings with the best mean accuracy over folds, then refit and test them.

    ``grid`` defaults to the paper's. ``options`` are those of ``train``. The output folder is the
    winner's run, with ``trials.csv`` beside it.
    """
    request, settings = request_from(data, options), grid_settings(grid)
    if folds < 2:
        raise UsageError("--folds must be at least 2")
    if request.init and any(section_of(name) == "network" for name in settings[0]):
        raise UsageError("--init continues that run's network, so the grid cannot change it")
    for changes in settings:
        with_settings(Recipe(), changes)  # A mistyped value is reported before any decoding.
    with open_experiment(request, suffix="-tuned") as experiment:
        recipe, holdout = experiment.recipe, experiment.holdout()
        if recipe.network.model == "svm":
            raise UsageError("the grid's settings are for networks; the SVM has none to tune")
        trials = [_Trial(n, s, with_settings(recipe, s)) for n, s in enumerate(settings, 1)]
        rows = np.union1d(holdout.train, holdout.validation)
        splits = experiment.splitter.folds(rows, folds, validation=recipe.validation_fraction)
        rounds = search_rounds(len(trials), folds, halving=halving)
        _announce(experiment, trials, splits[0], rounds)
        ranked = trials
        with open_fits(experiment.data, request.scheduler) as run_fits:
            for number, current in enumerate(rounds, 1):
                ranked = ranked[: current.trials]
                for trial in ranked:
                    trial.round, trial.folds = number, {}
                    trial.epochs = math.ceil(trial.recipe.epochs * current.epoch_share)
                _run_round(experiment, run_fits, ranked, splits[: current.folds], trials)
                ranked = sorted(ranked, key=_Trial.rank)
        best = ranked[0]
        if best.diverged:
            raise OtsusegError("every remaining trial diverged; try lower learning rates")
        log.info("Refitting the best, trial %d: %s", best.number, json.dumps(best.settings))
        _write_trials(experiment.run.staged, trials)
        search = {
            "trial": best.number,
            "settings": best.settings,
            "accuracy": np.mean(best.column(0)),
        }
        return fit_and_test(experiment, Job(best.recipe, holdout), search=search)


def _run_round(
    experiment: Experiment,
    run_fits: RunFits,
    running: list[_Trial],
    splits: list[Split],
    every_trial: list[_Trial],
) -> None:
    jobs = [Job(replace(t.recipe, epochs=t.epochs), split) for t in running for split in splits]
    # A finished run that is being replaced keeps its own table until the new one is complete.
    run = experiment.run
    folder = run.staged if (run.path / "model.json").exists() else run.path
    for index, outcome in run_fits(jobs):
        trial, fold = running[index // len(splits)], index % len(splits)
        accuracy = loss = math.nan
        if outcome.probabilities is not None and np.isfinite(outcome.probabilities).all():
            metrics = point_metrics(score(experiment, splits[fold].test, outcome.probabilities))
            accuracy, loss = metrics["accuracy"] or 0.0, metrics["log_loss"] or 0.0
        trial.folds[fold] = (accuracy, loss, outcome.seconds)
        if len(trial.folds) == len(splits):
            _write_trials(
                folder, [t for t in every_trial if t not in running or len(t.folds) == len(splits)]
            )
            result = "diverged" if trial.diverged else f"{np.mean(trial.column(0)):.2%}"
            log.info("Trial %d, %s: %s", trial.number, json.dumps(trial.settings), result)


def _write_trials(folder: Path, trials: list[_Trial]) -> None:
    figures = ["mean_accuracy", "deviation", "mean_log_loss", "seconds"]
    header = ["trial", *trials[0].settings, "status", "round", "max_epochs", "folds", *figures]
    rows = []
    for trial in sorted(trials, key=_Trial.rank):
        accuracies = trial.column(0)
        deviation = np.std(accuracies, ddof=1) if len(accuracies) > 1 else math.nan
        values = (np.mean(accuracies), deviation, np.mean(trial.column(1)), sum(trial.column(2)))
        status = "diverged" if trial.diverged else "ok"
        rows.append(
            [
                trial.number,
                *trial.settings.values(),
                status,
                trial.round,
                trial.epochs,
                len(accuracies),
            ]
            + ["" if math.isnan(value) else round(float(value), 6) for value in values]
        )
    write_csv(folder / "trials.csv", header, rows)


def _announce(
    experiment: Experiment, trials: list[_Trial], split: Split, rounds: list[Round]
) -> None:
    fits = sum(current.trials * current.folds for current in rounds)
    log.info(
        "%d settings, up to %d fits on %s images each.", len(trials), fits, f"{len(split.train):,}"
    )
    start_keras()
    from otsuseg.training.network import seconds_per_epoch

    ends = {trials[0].recipe, trials[-1].recipe}
    seconds = np.mean([seconds_per_epoch(Job(r, split), experiment.data) * r.epochs for r in ends])
    seconds *= sum(current.trials * current.folds * current.epoch_share for current in rounds)
    duration = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{math.ceil(seconds / 60)} min"
    log.info("About %s on this machine, if no fit stops early. It can be resumed.", duration)
