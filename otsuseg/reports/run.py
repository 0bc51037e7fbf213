"""``report.html`` of a run or an evaluation."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from otsuseg.errors import ImageError
from otsuseg.images import read_image, resized
from otsuseg.reports.figures import BLUE, GREY, ORANGE, figure_bytes, new_figure, plain
from otsuseg.reports.numbers import interval_text, metric_text
from otsuseg.reports.page import data_url, picture_url, render_page
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import recipe_toml
from otsuseg.scoring.classification import METRIC_NAMES, confusion_matrix, scored_classes
from otsuseg.scoring.predictions import Predictions
from otsuseg.training.job import History

_MISTAKES_SHOWN = 28


def run_report(
    title: str,
    scored: Predictions,
    metrics: dict[str, Any],
    *,
    root: Path,
    history: History,
    recipe: Recipe | None,
) -> str:
    return render_page(
        "run.html",
        title=title,
        metrics=metrics,
        names=METRIC_NAMES,
        text=metric_text,
        interval=interval_text,
        curves=data_url(_curves(history, metrics["best_epoch"])) if history else None,
        diagnostics=data_url(_diagnostics(scored)),
        mistakes=_mistakes(scored, root),
        recipe=recipe and recipe_toml(recipe),
    )


def _curves(history: History, best_epoch: int) -> bytes:
    figure = new_figure(9, 3)
    epochs = [row["epoch"] for row in history]
    for axes, name in zip(figure.subplots(1, 2), ("accuracy", "loss"), strict=True):
        axes.plot(epochs, [row[name] for row in history], ".--", color=BLUE, label="training")
        validation = [row[f"val_{name}"] for row in history]
        axes.plot(epochs, validation, ".-", color=ORANGE, label="validation")
        axes.axvline(best_epoch, color=GREY, linestyle=":", label="weights kept")
        axes.set(xlabel="Epoch", title=name.capitalize())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False)
    return figure_bytes(figure)


def _diagnostics(scored: Predictions) -> bytes:
    figure = new_figure(11, 3.6)
    confusion, roc, calibration = figure.subplots(1, 3)
    _draw_confusion(confusion, scored)
    for k in scored_classes(scored):
        truth, scores = scored.labels == k, scored.probabilities[:, k]
        if truth.any() and not truth.all():
            cuts = [np.inf, *np.unique(scores)[::-1]]
            rates = [
                1 - np.searchsorted(np.sort(scores[m]), cuts) / m.sum() for m in (~truth, truth)
            ]
            roc.plot(*rates, label=plain(scored.classes[k]))
            roc.legend(frameon=False, loc="lower right")
        bins = np.minimum(scores * 10, 9).astype(int)
        members = [bins == number for number in np.unique(bins)]
        calibration.plot(
            [scores[m].mean() for m in members], [truth[m].mean() for m in members], "o-"
        )
    roc.set(title="ROC", xlabel="False-positive rate", ylabel="Sensitivity")
    calibration.set(title="Calibration", xlabel="Predicted probability", ylabel="Observed share")
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], ":", color=GREY)
    return figure_bytes(figure)


def _draw_confusion(axes: Axes, scored: Predictions) -> None:
    matrix, names = confusion_matrix(scored), list(map(plain, scored.classes))
    axes.imshow(matrix, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if count > 0.6 * matrix.max() else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=0 if len(names) < 4 else 45)
    axes.set_yticks(range(len(names)), names)
    axes.set(title="Confusion matrix", xlabel="Predicted", ylabel="Label")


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
