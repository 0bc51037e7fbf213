"""The plots of a run or an evaluation. One that has nothing to show is None."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from otsuseg.reports.figures import GREY
from otsuseg.reports.journal import COLUMN, column_figure, label, legend_below
from otsuseg.reports.numbers import bracketed_text
from otsuseg.scoring.classification import class_auc, confusion_matrix, scored_classes
from otsuseg.scoring.predictions import Predictions
from otsuseg.training.job import History

Curve = tuple[str, NDArray[Any], NDArray[Any], Mapping[str, Any]]
"""A name, which cells are positive, their scores, and metrics with ``roc_auc``."""


def run_figures(
    scored: Predictions, metrics: Mapping[str, Any], history: History
) -> dict[str, Figure | None]:
    curves: list[Curve] = []
    for k in scored_classes(scored):
        truth, scores = scored.labels == k, scored.probabilities[:, k]
        own = metrics if len(scored.classes) == 2 else {"roc_auc": class_auc(scored, k)}
        curves.append((scored.classes[k], truth, scores, own))
    figures = {
        "confusion": _confusion(scored),
        "roc": roc_figure(curve for curve in curves if curve[3]["roc_auc"] is not None),
        "calibration": _calibration(curves),
    }
    for name in ("accuracy", "loss") if history else ():
        figures[name] = _learning_curve(history, name, metrics["best_epoch"])
    return figures


def roc_figure(curves: Iterable[Curve]) -> Figure | None:
    figure, axes = _unit_square("False-positive rate", "Sensitivity")
    for name, truth, scores, metrics in (curves := list(curves)):
        cuts = [np.inf, *np.unique(scores)[::-1]]
        rates = [1 - np.searchsorted(np.sort(scores[m]), cuts) / m.sum() for m in (~truth, truth)]
        interval = metrics.get("intervals", {}).get("roc_auc")
        area = bracketed_text("roc_auc", metrics["roc_auc"], interval)
        between = "\n" if len(name) > 14 else " "
        axes.plot(*rates, label=f"{label(name, 40)},{between}AUC {area}")
    legend_below(figure)
    return figure if curves else None


def shade_cells(
    axes: Axes, shades: NDArray[Any], texts: Sequence[Sequence[str]], *, size: float = 8
) -> None:
    """A grid in shades from 0 to 1, drawn as shapes so that it stays sharp."""
    rows, columns = (np.arange(length + 1) - 0.5 for length in shades.shape)
    axes.pcolormesh(columns, rows, shades, cmap="Blues", vmin=0, vmax=1)
    for (row, column), shade in np.ndenumerate(shades):
        colour = "white" if shade > 0.6 else "black"
        text = texts[row][column]
        axes.text(column, row, text, ha="center", va="center", color=colour, size=size)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def _confusion(scored: Predictions) -> Figure:
    """Shaded within each row, or a rare class would not show."""
    matrix, names = confusion_matrix(scored), [label(name, 14) for name in scored.classes]
    figure, axes = column_figure(0.8 * COLUMN)
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(1)
    texts = [[f"{count:,}" for count in row] for row in matrix]
    shade_cells(axes, shares, texts, size=8 if len(names) < 6 else 6)
    axes.set_xticks(range(len(names)), names)
    for name in axes.get_xticklabels() if len(names) > 2 else ():
        name.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="Label")
    return figure


def _calibration(curves: list[Curve]) -> Figure:
    figure, axes = _unit_square("Predicted probability", "Observed share")
    for name, truth, scores, _ in curves:
        bins = np.minimum(scores * 10, 9).astype(int)
        members = [bins == number for number in np.unique(bins)]
        means = ([values[m].mean() for m in members] for values in (scores, truth))
        axes.plot(*means, marker="o", label=label(name, 40))
    legend_below(figure)
    return figure


def _learning_curve(history: History, name: str, best_epoch: int) -> Figure:
    figure, axes = column_figure(2.1)
    epochs = [row["epoch"] for row in history]
    for key, side in ((name, "Training"), (f"val_{name}", "Validation")):
        axes.plot(epochs, [row[key] for row in history], marker=".", label=side)
    axes.axvline(best_epoch, color=GREY, linestyle=":", label="Kept")
    axes.set(xlabel="Epoch", ylabel=name.capitalize())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_below(figure, columns=3)
    return figure


def _unit_square(across: str, up: str) -> tuple[Figure, Axes]:
    figure, axes = column_figure(COLUMN - 0.1)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure, axes
