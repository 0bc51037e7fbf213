"""``train``: fit a model, test it on other patients, and save it as a run."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from otsuseg.errors import UsageError
from otsuseg.files.output import Output
from otsuseg.progress import log
from otsuseg.runs.recipe import Recipe
from otsuseg.scoring.classification import point_metrics
from otsuseg.scoring.folds import fold_metrics
from otsuseg.training.data import TrainingSet
from otsuseg.training.fit import fit
from otsuseg.training.folds import cross_validate
from otsuseg.training.job import Job
from otsuseg.workflows.results import Result
from otsuseg.workflows.train.opening import open_training
from otsuseg.workflows.train.run_files import announce, fit_and_test, write_run

_RECIPE_SETTINGS = (
    *("model", "epochs", "size", "seed", "split", "segmentation"),
    *("backbone", "weights", "frozen", "cached_views"),
)


def train(
    data: str | Path | None = None,
    *,
    model: str | Callable[..., Any] | None = None,
    epochs: int | None = None,
    size: int | None = None,
    seed: int | None = None,
    split: Literal["patient", "image"] | None = None,
    folds: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    recipe: str | Path | None = None,
    segmented: bool = False,
    segmentation: str | None = None,
    backbone: str | None = None,
    weights: str | None = None,
    frozen: str | None = None,
    cached_views: int | None = None,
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
    """Train a classifier, and test it on other patients.

    Args:
        data: Class folders or a CSV file; None means drawn cells.
        model: `cnn12`, `hybrid`, `compact`, `svm` or a backbone. Or your own: a Keras model, a
            function from the input shape and the number of classes to one, or `FILE.py:FUNCTION`.
        epochs: At most this many. Here and below, None leaves a setting to the recipe.
        size: The side of the network's input, in pixels.
        seed: Fixes the split and the training.
        split: Whether whole patients or single images are shared out.
        folds: Take the figures from cross-validation, and then fit the model on all its patients.
        out: The run folder; None is a new one under `runs/`.
        overwrite: Replace a finished run at `out`.
        recipe: A name from `otsuseg.recipes()`, or a TOML file.
        segmented: The model sees segmented images.
        segmentation: The method for that: `stain` or `global`.
        backbone: The hybrid's second branch.
        weights: The backbone's: `imagenet`, `none`, a file or a Hugging Face name.
        frozen: `all` of the backbone, `none`, or its last frozen layer.
        cached_views: Run a frozen backbone once, on this many views of each picture.
        init: A run to continue from, or `compact`.
        teacher: A run whose probabilities are learned too.
        test_groups: A list or CSV file of the patients to test on.
        patients: A CSV file with `file` and `patient`.
        patient_pattern: A regular expression whose first group is the patient in a file's name.
        positive: The infected class or classes, if their names do not say.
        scheduler: The address of a Dask scheduler that shares out the folds.
        jobs: Processes that decode pictures; None is one for each core.
        settings, changes: Any other field of `otsuseg.runs.recipe`, such as `learning_rate`.

    >>> train("examples/cells", model="svm").metrics["split"]
    'patient'
    """
    options = dict(locals())
    options["changes"] = changes | {name: options.pop(name) for name in _RECIPE_SETTINGS}
    if folds is not None and folds < 2:
        raise UsageError("--folds must be at least 2")
    if scheduler and not folds:
        raise UsageError("--scheduler shares out folds or trials, so it needs --folds")
    suffix = f"-{folds}-folds" if folds else ""
    with open_training(suffix, **options) as (run, cells, chosen, held):
        if folds:
            return _cross_validate(run, cells, chosen, held, folds, scheduler)
        return fit_and_test(run, cells, Job(chosen, cells.holdout(chosen, held)))


def _cross_validate(
    run: Output,
    cells: TrainingSet,
    recipe: Recipe,
    test_groups: Collection[str] | None,
    count: int,
    scheduler: str | None,
) -> Result:
    splitter = cells.splitter(recipe)
    rows, held = splitter.rows, splitter.rows[:0]
    if test_groups is not None or any(image.subset == "test" for image in cells.dataset.images):
        holdout = cells.holdout(recipe, test_groups)
        rows, held = np.union1d(holdout.train, holdout.validation), holdout.test
    scored = cross_validate(cells, recipe, rows, count, scheduler=scheduler, run=run.staged)

    log.info("Fitting the model to keep, on the patients of all folds.")
    job = Job(recipe, splitter.around(held, rows, validation=recipe.validation_fraction))
    announce(run, cells, job)
    fitted = fit(job, cells, verbose=True)
    extra = {"folds": fold_metrics(scored)}
    if len(held):
        extra["held_out"] = point_metrics(cells.score(held, fitted.predict(held)))
    return write_run(run, cells, job, fitted, scored, **extra)
