"""The trials of ``tune`` and each setting's effect, as tables and plots."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from otsuseg.reports.figures import BLUE, GREY, ORANGE
from otsuseg.reports.journal import column_figure, label, legend_below
from otsuseg.reports.numbers import metric_text, setting_text
from otsuseg.reports.table_formats import Table

Search = Mapping[str, Any]
"""``search`` in ``metrics.json``."""


def trial_table(search: Search) -> Table:
    rows = [["Trial", *search["settings"], "Folds", "Most epochs", "Accuracy", "Deviation"]]
    for trial in search["trials"]:
        accuracy = trial["accuracy"]
        rows.append(
            [
                str(trial["trial"]),
                *map(setting_text, trial["settings"].values()),
                *(str(trial[key]) for key in ("folds", "max_epochs")),
                "diverged" if accuracy is None else metric_text("accuracy", accuracy),
                metric_text("accuracy", trial["deviation"]),
            ]
        )
    return rows


def effect_table(search: Search) -> Table:
    return [["Setting", "Value", "Trials", "Diverged", "Mean accuracy", "Best"]] + [
        [
            name,
            setting_text(level["value"]),
            str(len(level["accuracies"]) + level["diverged"]),
            str(level["diverged"]),
            metric_text("accuracy", level["mean"]),
            metric_text("accuracy", max(level["accuracies"], default=None)),
        ]
        for name, levels in search["effects"].items()
        for level in levels
    ]


def search_figures(search: Search) -> dict[str, Figure]:
    effects = {f"effect-{name}": _effect(name, each) for name, each in search["effects"].items()}
    return {"trials": _trials(search["trials"])} | effects


def _trials(trials: list[dict[str, Any]]) -> Figure:
    figure, axes = column_figure(2.2)
    last_round = trials[0]["round"]
    for title, colour, marker, chosen in (
        ("Dropped early", GREY, "x", [t for t in trials if t["round"] < last_round]),
        ("On all folds", BLUE, "o", [t for t in trials[1:] if t["round"] == last_round]),
        ("Chosen", ORANGE, "D", trials[:1]),
    ):
        points = [
            (t["trial"], 100 * t["accuracy"], 100 * (t["deviation"] or 0))
            for t in chosen
            if t["accuracy"] is not None
        ]
        if points:
            numbers, means, deviations = zip(*points, strict=True)
            axes.errorbar(numbers, means, deviations, ls="", marker=marker, c=colour, label=title)
    axes.set(xlabel="Trial", ylabel="Accuracy (%) ± deviation")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_below(figure, columns=2)
    return figure


def _effect(name: str, levels: list[dict[str, Any]]) -> Figure:
    figure, axes = column_figure(2.2)
    points = [(n, 100 * value) for n, level in enumerate(levels) for value in level["accuracies"]]
    axes.plot(*zip(*points, strict=True), "o", color=GREY, alpha=0.6, mew=0, label="Trial")
    means = 100 * np.array([level["mean"] for level in levels], float)
    axes.plot(means, "_", color=ORANGE, markersize=18, mew=1.8, label="Mean")
    titles = [
        label(setting_text(level["value"]), 12)
        + f"\n{level['diverged']} diverged" * (level["diverged"] > 0)
        for level in levels
    ]
    axes.set_xticks(range(len(levels)), titles, rotation=90 if len(levels) > 5 else 0)
    axes.set(xlabel=name, ylabel="Accuracy (%)", xlim=(-0.5, len(levels) - 0.5))
    legend_below(figure, columns=2)
    return figure
