"""The heat map and page of ``compare``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from otsuseg.reports.comparison_tables import pair_table, run_table
from otsuseg.reports.figures import figure_bytes, new_figure, plain
from otsuseg.reports.page import data_url, render_page
from otsuseg.scoring.classification import METRIC_NAMES
from otsuseg.scoring.pairs import Pair

_COSTS = {
    "parameters": ("Parameters (millions)", 1e6),
    "model_bytes": ("Size (MB)", 1e6),
    "milliseconds_per_image": ("ms an image", 1),
}
_LOWER_IS_BETTER = ("fpr", "fnr", "log_loss", "brier", *_COSTS)


def comparison_report(runs: Mapping[str, Any], pairs: list[Pair], picture: bytes) -> str:
    return render_page(
        "comparison.html",
        runs=run_table(runs),
        pairs=pair_table(pairs),
        refused=[pair for pair in pairs if pair.refused],
        heat_map=data_url(picture),
    )


def heat_map(runs: Mapping[str, Any]) -> bytes:
    """Each column is shaded on its own, from its worst run to its best."""
    columns = {key: (name, 1) for key, name in METRIC_NAMES.items()} | _COSTS
    values = np.array([[run[key] for key in columns] for run in runs.values()], float)
    values /= [unit for _, unit in columns.values()]
    merit = values * [-1 if key in _LOWER_IS_BETTER else 1 for key in columns]
    merit -= np.fmin.reduce(merit)
    merit /= np.fmax(np.fmax.reduce(merit), 1e-12)
    figure = new_figure(13, 1.9 + 0.4 * len(runs))
    axes = figure.subplots()
    axes.imshow(merit, cmap="Blues", vmin=-0.1, vmax=1.3, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        text = "n/a" if np.isnan(value) else f"{value:.3f}"[:5]
        colour = "white" if merit[row, column] > 0.7 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, size=9)
    axes.set_xticks(range(len(columns)), [n for n, _ in columns.values()], rotation=35, ha="right")
    axes.set_yticks(range(len(runs)), map(plain, runs))
    axes.set_title("Darker is better, within each column")
    return figure_bytes(figure)
