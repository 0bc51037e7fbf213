"""A cross-validated search of a grid, round by round."""

import json
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.datasets.splits import Split
from otsuseg.errors import OtsusegError
from otsuseg.extras import start_keras
from otsuseg.files import write_csv
from otsuseg.progress import log
from otsuseg.runs.recipe import Recipe
from otsuseg.scoring.classification import point_metrics
from otsuseg.training.data import TrainingSet
from otsuseg.training.fits import RunFits, open_fits
from otsuseg.training.grid import Round, search_rounds
from otsuseg.training.job import Job


@dataclass(eq=False)
class Trial:
    number: int
    settings: dict[str, Any]
    recipe: Recipe
    round: int = 0
    epochs: int = 0
    folds: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    """Accuracy, log loss and seconds of each finished fold in its latest round."""
    first_accuracy: float = math.nan
    """Its mean in the first round, which every trial runs."""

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


def best_trial(
    cells: TrainingSet,
    trials: list[Trial],
    splits: list[Split],
    *,
    halving: bool,
    scheduler: str | None,
    table: Path,
) -> Trial:
    """Fill in the trials' scores; ``table`` is rewritten as each one ends."""
    rounds = search_rounds(len(trials), len(splits), halving=halving)
    _announce(cells, trials, splits[0], rounds)
    ranked = trials
    with open_fits(cells, scheduler) as run_fits:
        for number, current in enumerate(rounds, 1):
            ranked = ranked[: current.trials]
            for trial in ranked:
                trial.round, trial.folds = number, {}
                trial.epochs = math.ceil(trial.recipe.epochs * current.epoch_share)
            _run_round(cells, run_fits, ranked, splits[: current.folds], trials, table)
            for trial in ranked if number == 1 else ():
                trial.first_accuracy = float(np.mean(trial.column(0)))
            ranked = sorted(ranked, key=Trial.rank)
    if ranked[0].diverged:
        raise OtsusegError("every remaining trial diverged; try lower learning rates")
    return ranked[0]


def _run_round(
    cells: TrainingSet,
    run_fits: RunFits,
    running: list[Trial],
    splits: list[Split],
    every_trial: list[Trial],
    table: Path,
) -> None:
    jobs = [Job(replace(t.recipe, epochs=t.epochs), split) for t in running for split in splits]
    for index, done in run_fits(jobs):
        trial, fold = running[index // len(splits)], index % len(splits)
        accuracy = loss = math.nan
        if done.probabilities is not None and np.isfinite(done.probabilities).all():
            metrics = point_metrics(cells.score(splits[fold].test, done.probabilities))
            accuracy, loss = metrics["accuracy"] or 0.0, metrics["log_loss"] or 0.0
        trial.folds[fold] = (accuracy, loss, done.seconds)
        if len(trial.folds) == len(splits):
            write_trials(
                table, [t for t in every_trial if t not in running or len(t.folds) == len(splits)]
            )
            result = "diverged" if trial.diverged else f"{np.mean(trial.column(0)):.2%}"
            log.info("Trial %d, %s: %s", trial.number, json.dumps(trial.settings), result)


def write_trials(table: Path, trials: list[Trial]) -> None:
    figures = ["mean_accuracy", "deviation", "mean_log_loss", "seconds"]
    header = ["trial", *trials[0].settings, "status", "round", "max_epochs", "folds", *figures]
    rows = []
    for trial in sorted(trials, key=Trial.rank):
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
    write_csv(table, header, rows)


def _announce(cells: TrainingSet, trials: list[Trial], split: Split, rounds: list[Round]) -> None:
    fits = sum(current.trials * current.folds for current in rounds)
    log.info(
        "%d settings, up to %d fits on %s images each.", len(trials), fits, f"{len(split.train):,}"
    )
    start_keras()
    from otsuseg.training.network import seconds_per_epoch

    ends = {trials[0].recipe, trials[-1].recipe}
    seconds = np.mean([seconds_per_epoch(Job(r, split), cells) * r.epochs for r in ends])
    seconds *= sum(current.trials * current.folds * current.epoch_share for current in rounds)
    duration = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{math.ceil(seconds / 60)} min"
    log.info("About %s on this machine, if no fit stops early. It can be resumed.", duration)
