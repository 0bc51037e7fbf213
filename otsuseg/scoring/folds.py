"""Metrics of cross-validation, fold by fold."""

from typing import Any

import numpy as np

from otsuseg.scoring.classification import METRIC_NAMES, point_metrics
from otsuseg.scoring.predictions import Predictions


def fold_metrics(scored: Predictions) -> dict[str, Any]:
    """For each metric: its ``values`` by fold, their ``mean`` and their sample ``deviation``."""
    folds = [point_metrics(scored.select(scored.folds == fold)) for fold in np.unique(scored.folds)]
    summary = {}
    for name in METRIC_NAMES:
        values = [fold[name] for fold in folds]
        defined = [value for value in values if value is not None]
        summary[name] = {
            "values": values,
            "mean": float(np.mean(defined)) if defined else None,
            "deviation": float(np.std(defined, ddof=1)) if len(defined) > 1 else None,
        }
    return summary
