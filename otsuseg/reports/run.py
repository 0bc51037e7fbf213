"""``report.html`` and the figures of a run or an evaluation."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.errors import ImageError
from otsuseg.files import write_text
from otsuseg.images import read_image, resized
from otsuseg.reports.journal import journal_style, write_figures
from otsuseg.reports.numbers import (
    bracketed_text,
    fold_text,
    interval_text,
    metric_text,
    small_class_notes,
)
from otsuseg.reports.page import picture_url, render_page
from otsuseg.reports.run_figures import run_figures
from otsuseg.reports.search import effect_table, search_figures, trial_table
from otsuseg.reports.table_formats import Table
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import recipe_toml
from otsuseg.scoring.classification import METRIC_NAMES
from otsuseg.scoring.predictions import Predictions
from otsuseg.training.job import History

_MISTAKES_SHOWN = 28


def write_report(
    folder: Path,
    title: str,
    scored: Predictions,
    metrics: dict[str, Any],
    *,
    root: Path,
    history: History,
    recipe: Recipe | None,
    methods: str | None,
) -> None:
    search = metrics.get("search")
    with journal_style():
        figures = run_figures(scored, metrics, history) | (search_figures(search) if search else {})
        pictures = write_figures(folder, figures)
    page = render_page(
        "run.html",
        title=title,
        metrics=metrics,
        names=METRIC_NAMES,
        text=metric_text,
        interval=interval_text,
        over_folds=fold_text,
        notes=[*metrics["notes"], *small_class_notes(metrics["per_class"])],
        classes=_class_table(metrics["per_class"]),
        pictures=pictures,
        trials=search and trial_table(search),
        effects=search and effect_table(search),
        methods=methods,
        mistakes=_mistakes(scored, root),
        recipe=recipe and recipe_toml(recipe),
    )
    write_text(folder / "report.html", page)


def _class_table(per_class: dict[str, Any]) -> Table:
    keys = ("precision", "recall", "f1")
    return [["Class", "Images", *map(str.capitalize, keys)]] + [
        [
            name + " (too small)" * each["too_small"],
            f"{each['images']:,}",
            *(bracketed_text(key, each[key], each["intervals"][key]) for key in keys),
        ]
        for name, each in per_class.items()
    ]


def _mistakes(scored: Predictions, root: Path) -> list[dict[str, Any]]:
    wrong = scored.select(~scored.correct)
    confidence = wrong.probabilities[np.arange(len(wrong.files)), wrong.predicted]
    mistakes = []
    for row in np.argsort(-confidence, kind="stable")[:_MISTAKES_SHOWN]:
        with suppress(ImageError):  # A file that has moved since must not cost the whole run.
            image = read_image(root / wrong.files[row])
            mistakes.append(
                {
                    "picture": picture_url(resized(image, min(1, 160 / max(image.shape)))),
                    "file": wrong.files[row].rpartition("/")[2],
                    "label": scored.classes[wrong.labels[row]],
                    "predicted": scored.classes[wrong.predicted[row]],
                    "probability": confidence[row],
                }
            )
    return mistakes
