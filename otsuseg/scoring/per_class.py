"""Precision, recall and F1 of each class, and whether the class is large enough to judge."""

from typing import Any

from numpy.typing import NDArray

from otsuseg.scoring.intervals import mean_interval
from otsuseg.scoring.predictions import Predictions

FEWEST_IMAGES, FEWEST_PATIENTS = 30, 5


def class_metrics(scored: Predictions) -> dict[str, dict[str, Any]]:
    """By class name. A figure that rests on no cell is None."""
    table = {}
    for number, name in enumerate(scored.classes):
        actual, called = scored.labels == number, scored.predicted == number
        precision, precision_bounds = _share_right(scored, called)
        recall, recall_bounds = _share_right(scored, actual)
        hits, hits_bounds = _share_right(scored, actual | called)
        images, groups = int(actual.sum()), len(set(scored.groups[actual]))
        table[name] = {
            "precision": precision,
            "recall": recall,
            "f1": hits and f1_from_hits(hits),
            "intervals": {
                "precision": precision_bounds,
                "recall": recall_bounds,
                "f1": hits_bounds and list(map(f1_from_hits, hits_bounds)),
            },
            "images": images,
            "groups": groups,
            "too_small": images < FEWEST_IMAGES or groups < FEWEST_PATIENTS,
        }
    return table


def f1_from_hits(share: Any) -> Any:
    """From the share of hits among the cells that are of a class or are called so."""
    return 2 * share / (1 + share)


def _share_right(
    scored: Predictions, rows: NDArray[Any]
) -> tuple[float | None, list[float] | None]:
    share = float(scored.correct[rows].mean()) if rows.any() else None
    return share, mean_interval(scored.correct, scored.groups, rows)
