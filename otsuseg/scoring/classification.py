"""Classification metrics with intervals.

They are computed for many weightings of the cells at once, which keeps the jackknife quick.
Tests hold them equal to scikit-learn's.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.scoring.intervals import leaving_each_out
from otsuseg.scoring.per_class import class_metrics
from otsuseg.scoring.predictions import Predictions
from otsuseg.scoring.scales import metric_scales

Values = dict[str, NDArray[Any]]

METRIC_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "sensitivity": "Sensitivity (recall)",
    "specificity": "Specificity",
    "f1": "F1",
    "mcc": "MCC",
    "kappa": "Kappa",
    "g_mean": "G-mean",
    "fpr": "False-positive rate",
    "fnr": "False-negative rate",
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
}
SMALLEST_PROBABILITY = 1e-7
_OF_PROBABILITIES = ("roc_auc", "pr_auc", "log_loss", "brier")


def point_metrics(scored: Predictions) -> dict[str, float | None]:
    """Of the positive class for two classes, else the mean of each class against the rest.

    A metric that does not exist for these labels is ``None``.
    """
    values = _weighted_metrics(scored, np.ones((1, len(scored.labels))))
    return {name: float(v[0]) if np.isfinite(v[0]) else None for name, v in values.items()}


def classification_metrics(scored: Predictions) -> dict[str, Any]:
    """The point metrics, their 95% intervals over patients, and the counts behind them."""
    point = point_metrics(scored)
    return {
        **point,
        "recall": point["sensitivity"],
        "intervals": _intervals(scored, point),
        "per_class": class_metrics(scored),
        "images": len(scored.labels),
        "classes": list(scored.classes),
        "positive_class": None if scored.positive is None else scored.classes[scored.positive],
        "confusion_matrix": confusion_matrix(scored).tolist(),
        "fpr_between_patients": _false_positive_spread(scored),
    }


def confusion_matrix(scored: Predictions) -> NDArray[Any]:
    """Rows are labels and columns predictions."""
    return _confusions(scored, np.ones((1, len(scored.labels))))[0].astype(int)


def class_auc(scored: Predictions, number: int) -> float | None:
    """ROC-AUC of one class against the rest."""
    truth = scored.labels == number
    if truth.all() or not truth.any():
        return None
    return float(_areas(scored.probabilities[:, number], truth, np.ones((1, len(truth))))[0, 0])


def scored_classes(scored: Predictions) -> list[int]:
    """The classes that one-against-the-rest metrics are averaged over."""
    if len(scored.classes) == 2 and scored.positive is not None:
        return [scored.positive]
    return np.unique(scored.labels).tolist()


def _intervals(scored: Predictions, point: dict[str, float | None]) -> dict[str, Any]:
    if len(set(scored.groups)) < 2:
        return dict.fromkeys(METRIC_NAMES)
    blocks = [_weighted_metrics(scored, weights) for weights in leaving_each_out(scored.groups)]
    scales = metric_scales(scored, scored_classes(scored))
    return {
        name: None
        if (value := point[name]) is None
        else scales[name].interval(value, np.concatenate([block[name] for block in blocks]))
        for name in METRIC_NAMES
    }


def _confusions(scored: Predictions, weights: NDArray[Any]) -> NDArray[Any]:
    count = len(scored.classes)
    cells = scored.labels * count + scored.predicted
    return np.array([np.bincount(cells, row, count**2) for row in weights]).reshape(
        -1, count, count
    )


def _weighted_metrics(scored: Predictions, weights: NDArray[Any]) -> Values:
    with np.errstate(divide="ignore", invalid="ignore"):
        counted = _from_confusions(_confusions(scored, weights), scored_classes(scored))
        if not scored.has_probabilities:
            return counted | dict.fromkeys(_OF_PROBABILITIES, np.full(len(weights), np.nan))
        return counted | _from_probabilities(scored, weights)


def _from_probabilities(scored: Predictions, weights: NDArray[Any]) -> Values:
    classes = scored_classes(scored)
    truth = np.eye(len(scored.classes))[scored.labels]
    likelihood = (scored.probabilities * truth).sum(axis=1).clip(SMALLEST_PROBABILITY, 1)
    squared_error = ((scored.probabilities - truth) ** 2).sum(axis=1)
    if len(scored.classes) == 2:
        squared_error /= 2  # The binary convention counts one class only.
    areas = [_areas(scored.probabilities[:, k], truth[:, k], weights) for k in classes]
    roc_auc, pr_auc = np.mean(areas, axis=0)
    return {
        "roc_auc": roc_auc,
        "pr_auc": pr_auc,
        "log_loss": weights @ -np.log(likelihood) / weights.sum(axis=1),
        "brier": weights @ squared_error / weights.sum(axis=1),
    }


def _from_confusions(matrices: NDArray[Any], classes: list[int]) -> Values:
    hits, actual, called = matrices.diagonal(0, 1, 2), matrices.sum(2), matrices.sum(1)
    total = actual.sum(1)
    accuracy, chance = hits.sum(1) / total, (actual * called).sum(1) / total**2
    recalls = hits / actual
    present = recalls if len(classes) == 1 else recalls[:, classes]
    sensitivity = recalls[:, classes].mean(1)
    fpr = ((called - hits) / (total[:, None] - actual))[:, classes].mean(1)
    precisions = (hits / called)[:, classes]
    spreads = (1 - (actual**2).sum(1) / total**2) * (1 - (called**2).sum(1) / total**2)
    return {
        "accuracy": accuracy,
        "balanced_accuracy": present.mean(1),
        "precision": (precisions if len(classes) == 1 else np.nan_to_num(precisions)).mean(1),
        "sensitivity": sensitivity,
        "specificity": 1 - fpr,
        "f1": (2 * hits / (actual + called))[:, classes].mean(1),
        "mcc": (accuracy - chance) / np.sqrt(spreads),
        "kappa": (accuracy - chance) / (1 - chance),
        "g_mean": present.prod(1) ** (1 / present.shape[1]),
        "fpr": fpr,
        "fnr": 1 - sensitivity,
    }


def _areas(scores: NDArray[Any], truth: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """ROC-AUC and average precision for each weighting; tied scores share one step."""
    order = np.argsort(-scores, kind="stable")
    steps = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
    weights = weights.take(order, axis=1)
    called = np.add.reduceat(weights, steps, axis=1)
    true = np.add.reduceat(weights * truth[order], steps, axis=1)
    found, positives = true.cumsum(1), true.sum(1)
    roc = ((called - true) * (found - true / 2)).sum(1) / (positives * (called.sum(1) - positives))
    precision = found / np.maximum(called.cumsum(1), 1e-12)
    return np.array([roc, (true * precision).sum(1) / positives])


def _false_positive_spread(scored: Predictions) -> dict[str, float] | None:
    """Over patients with at least ten negative cells: a low mean can hide one bad slide."""
    negative = scored.labels != scored.positive
    member_of = np.unique(scored.groups[negative], return_inverse=True)[1]
    cells = np.bincount(member_of)
    wrong = np.bincount(member_of, scored.predicted[negative] == scored.positive)
    rates = (wrong / cells)[cells >= 10]
    if scored.positive is None or len(rates) < 2:
        return None
    return {
        "patients": len(rates),
        "mean": float(rates.mean()),
        "deviation": float(rates.std(ddof=1)),
        "median": float(np.median(rates)),
        "highest": float(rates.max()),
    }
