"""Medians and quantiles of a few thousand values, where NumPy's own spend most on their options."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def quantile(values: NDArray[Any], share: float) -> Any:
    """As `np.quantile`, of a flat array that is not empty."""
    ranked = np.sort(values)
    below, part = divmod(share * (len(ranked) - 1), 1)
    low, high = ranked[int(below)], ranked[min(int(below) + 1, len(ranked) - 1)]
    return (low + high) / 2 if part == 0.5 else low + (high - low) * part


def weighted_medians(rows: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """For each column of (N, C) `rows`, the least value with half of the (N,) weight up to it."""
    order = np.argsort(rows.T)
    shares = weights[order].cumsum(axis=1, dtype=float)
    middles = (shares >= shares[:, -1:] / 2).argmax(axis=1)
    columns = np.arange(rows.shape[1])
    return np.asarray(rows[order[columns, middles], columns])
