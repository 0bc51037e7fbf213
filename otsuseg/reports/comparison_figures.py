"""The plots of ``compare``. One that has nothing to show is None."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from otsuseg.reports.comparison_tables import Runs
from otsuseg.reports.figures import BLUE, GREY
from otsuseg.reports.journal import PAGE, column_figure, label
from otsuseg.reports.run_figures import roc_figure, shade_cells
from otsuseg.scoring.classification import METRIC_NAMES
from otsuseg.scoring.pairs import Pair
from otsuseg.scoring.predictions import Predictions

_COSTS = {
    "parameters": ("Parameters (millions)", 1e6),
    "model_bytes": ("Size (MB)", 1e6),
    "milliseconds_per_image": ("ms an image", 1),
}
_LOWER_IS_BETTER = ("fpr", "fnr", "log_loss", "brier", *_COSTS)


def accuracies(runs: Runs) -> Figure:
    rows = [
        (label(n, 18), run["accuracy"], run["intervals"]["accuracy"]) for n, run in runs.items()
    ]
    return _forest(rows, "Accuracy (%), 95% interval")[0]


def differences(pairs: list[Pair]) -> Figure | None:
    """Of each run from the first."""
    rows = [
        (label(pair.second, 18), pair.bootstrap.difference, pair.bootstrap.interval)
        for pair in pairs
        if pair.bootstrap and pair.first == pairs[0].first
    ]
    if not rows:
        return None
    title = label(f"Accuracy less that of {pairs[0].first}", 32)
    figure, axes = _forest(rows, f"{title}\n(points), 95% interval")
    axes.axvline(0, color=GREY, linestyle=":")
    return figure


def roc_curves(scored: Mapping[str, Predictions], runs: Runs) -> Figure | None:
    """Of runs with two classes."""
    return roc_figure(
        (name, each.labels == each.positive, each.probabilities[:, each.positive], runs[name])
        for name, each in scored.items()
        if len(each.classes) == 2 and runs[name]["roc_auc"] is not None
    )


def heat_map(runs: Runs) -> Figure:
    """Each column is shaded on its own, from its worst run to its best."""
    columns = {key: (name, 1) for key, name in METRIC_NAMES.items()} | _COSTS
    columns = {k: v for k, v in columns.items() if any(r[k] is not None for r in runs.values())}
    values = np.array([[run[key] for key in columns] for run in runs.values()], float)
    values /= [unit for _, unit in columns.values()]
    merit = values * [-1 if key in _LOWER_IS_BETTER else 1 for key in columns]
    merit -= np.fmin.reduce(merit)
    merit /= np.fmax(np.fmax.reduce(merit), 1e-12)
    names = [label(name, 18) for name in runs]
    figure, axes = column_figure(1.2 + _height(names), PAGE)
    texts = [["n/a" if np.isnan(v) else f"{v:.3f}"[:5].rstrip(".") for v in row] for row in values]
    shade_cells(axes, (merit + 0.1) / 1.4, texts, size=6)
    titles = [title for title, _ in columns.values()]
    axes.set_xticks(range(len(columns)), titles, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(runs)), names)
    axes.tick_params(labelsize=7)
    axes.set_title("Darker is better, within each column")
    return figure


def _forest(
    rows: Sequence[tuple[str, float, list[float] | None]], title: str
) -> tuple[Figure, Axes]:
    names = [name for name, _, _ in rows]
    figure, axes = column_figure(0.75 + _height(names))
    for place, (_, value, interval) in enumerate(rows):
        axes.plot(100 * value, place, "o", color=BLUE)
        if interval:
            axes.plot(100 * np.array(interval), [place] * 2, "|-", color=BLUE)
    axes.set_yticks(range(len(rows)), names)
    axes.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
    return figure, axes


def _height(names: list[str]) -> float:
    return len(names) * (0.12 + 0.13 * max(name.count("\n") + 1 for name in names))
