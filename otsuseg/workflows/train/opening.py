"""From the options of ``train`` or ``tune`` to a claimed run folder and decoded data."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from otsuseg.datasets.drawn import DRAWN_NOTE, write_drawn_cells
from otsuseg.datasets.labelled import read_dataset
from otsuseg.datasets.patients import assign_patients, read_groups
from otsuseg.extras import require
from otsuseg.files.output import FirstFree, Output, claim
from otsuseg.files.stored import fingerprint
from otsuseg.images.stamp import segmented_with
from otsuseg.progress import log
from otsuseg.runs.info import INFO_FILE, KERAS_FILE
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import flatten_settings
from otsuseg.training.choice import choose_recipe
from otsuseg.training.data import TrainingSet, load_training_set
from otsuseg.training.folds import FOLDS_FOLDER
from otsuseg.training.start import is_own, own_settings
from otsuseg.workflows.results import FIGURE_FILES

_NOT_INPUTS = ("jobs", "scheduler", "settings", "changes")
"""These do not change the result, or are in the recipe."""


@contextmanager
def open_training(
    suffix: str, **options: Any
) -> Iterator[tuple[Output, TrainingSet, Recipe, set[str] | None]]:
    """Also gives the test patients, if they are named. ``suffix`` ends the default run's name."""
    data, ancestry = options["data"], {key: options[key] for key in ("init", "teacher")}
    if data is None:
        log.warning(DRAWN_NOTE)
    settings = _given(options["settings"] or {}) | _given(options["changes"])
    own = settings.pop("model") if is_own(settings.get("model")) else None
    if own is not None:
        settings = own_settings(own) | settings
    dataset = None if data is None else read_dataset(Path(data))
    recipe = choose_recipe(
        options["recipe"],
        settings,
        segmented=options["segmented"],
        segmented_with=segmented_with(dataset.root / dataset.images[0].name) if dataset else None,
        **ancestry,
    )
    require("onnx", extra="train")
    held = read_groups(Path(options["test_groups"])) if options["test_groups"] else None
    name = re.sub(r"\W+", "-", recipe.name if options["recipe"] else recipe.network.model)
    name += "-segmented" * options["segmented"] + suffix
    with claim(
        options["out"] or FirstFree(Path("runs", name)),
        command="train",
        inputs=[fingerprint(options | dict.fromkeys(_NOT_INPUTS), recipe)],
        writes=(INFO_FILE, KERAS_FILE, "trials.csv", f"{FOLDS_FOLDER}/*", *FIGURE_FILES),
        exclusive=True,
        overwrite=options["overwrite"],
    ) as run:
        if dataset is None:
            write_drawn_cells(run.work / "drawn")
            dataset = replace(read_dataset(run.work / "drawn"), notes=(DRAWN_NOTE,))
        table = Path(options["patients"]) if options["patients"] else None
        dataset = assign_patients(dataset, table=table, pattern=options["patient_pattern"])
        positive, jobs = options["positive"], options["jobs"]
        cells = load_training_set(
            dataset, recipe, run.work, positive=positive, jobs=jobs, own=own, **ancestry
        )
        yield run, cells, recipe, held


def _given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return flatten_settings({name: value for name, value in settings.items() if value is not None})
