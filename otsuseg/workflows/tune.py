"""``tune``: a cross-validated grid search that never touches the test patients."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.errors import UsageError
from otsuseg.progress import log
from otsuseg.runs.info import INFO_FILE
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import section_of, with_settings
from otsuseg.training.grid import grid_settings
from otsuseg.training.job import Job
from otsuseg.training.search import Trial, best_trial, write_trials
from otsuseg.workflows.results import Result
from otsuseg.workflows.train.opening import open_training
from otsuseg.workflows.train.run_files import fit_and_test


def tune(
    data: str | Path,
    *,
    grid: str | Path | Mapping[str, Any] | None = None,
    folds: int = 5,
    halving: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
    recipe: str | Path | None = None,
    segmented: bool = False,
    init: str | Path | None = None,
    teacher: str | Path | None = None,
    test_groups: str | Path | None = None,
    patients: str | Path | None = None,
    patient_pattern: str | None = None,
    positive: str | Sequence[str] | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Result:
    """Find the settings with the best mean accuracy over folds, then refit and test them.

    ``grid`` defaults to the paper's, and ``halving`` drops poor settings early. The other options
    are those of ``train``. The output folder is the winner's run, with ``trials.csv`` beside it.

    >>> tune("examples/cells", grid={"kernel": [3]}, folds=2, epochs=1, size=16).folder.name
    'cnn12-tuned'
    """
    options, combinations = dict(locals()), grid_settings(grid, model=changes.get("model"))
    if folds < 2:
        raise UsageError("--folds must be at least 2")
    if init and any(section_of(name) == "network" for name in combinations[0]):
        raise UsageError("--init continues that run's network, so the grid cannot change it")
    for each in combinations:
        with_settings(Recipe(), each)  # A mistyped value is reported before any decoding.
    with open_training("-tuned", **options) as (run, cells, chosen, held):
        if chosen.network.model == "svm":
            raise UsageError("the grid's settings are for networks; the SVM has none to tune")
        trials = [Trial(n, s, with_settings(chosen, s)) for n, s in enumerate(combinations, 1)]
        holdout = cells.holdout(chosen, held)
        rows = np.union1d(holdout.train, holdout.validation)
        splits = cells.splitter(chosen).folds(rows, folds, validation=chosen.validation_fraction)
        # A finished run that is being replaced keeps its own table until the new one is complete.
        table = (run.staged if (run.path / INFO_FILE).exists() else run.path) / "trials.csv"
        best = best_trial(cells, trials, splits, halving=halving, scheduler=scheduler, table=table)
        log.info("Refitting the best, trial %d: %s", best.number, json.dumps(best.settings))
        table.unlink()
        write_trials(run.staged / table.name, trials)
        search = {
            "trial": best.number,
            "settings": best.settings,
            "accuracy": np.mean(best.column(0)),
            "trials": [_record(trial) for trial in sorted(trials, key=Trial.rank)],
            "effects": _effects(trials),
        }
        return fit_and_test(run, cells, Job(best.recipe, holdout), search=search)


def _record(trial: Trial) -> dict[str, Any]:
    scores, finished = trial.column(0), not trial.diverged
    return {
        "trial": trial.number,
        "settings": trial.settings,
        "round": trial.round,
        "max_epochs": trial.epochs,
        "folds": len(scores),
        "accuracy": float(np.mean(scores)) if finished else None,
        "deviation": float(np.std(scores, ddof=1)) if finished and scores[1:] else None,
    }


def _effects(trials: list[Trial]) -> dict[str, list[dict[str, Any]]]:
    """Scores by each value of each setting. Only the first round treats every trial alike."""
    effects = {}
    for name in trials[0].settings:
        levels: dict[str, list[Trial]] = {}
        for trial in trials:
            levels.setdefault(repr(trial.settings[name]), []).append(trial)
        if len(levels) > 1:
            effects[name] = [_level(name, alike) for alike in levels.values()]
    return effects


def _level(name: str, alike: list[Trial]) -> dict[str, Any]:
    scores = [trial.first_accuracy for trial in alike if np.isfinite(trial.first_accuracy)]
    return {
        "value": alike[0].settings[name],
        "accuracies": scores,
        "mean": float(np.mean(scores)) if scores else None,
        "diverged": len(alike) - len(scores),
    }
