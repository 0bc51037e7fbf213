"""Medians and quantiles of a few thousand values, where NumPy's own spend most on their options."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def quantile(values: NDArray[Any], share: float) -> Any:
    """As `np.quantile`, of a flat array that is not empty."""
    below, part = divmod(share * (len(values) - 1), 1)
    rest = np.partition(values, int(below))[int(below) :]
    low, high = rest[0], rest[bool(part) :].min()
    return (low + high) / 2 if part == 0.5 else low + (high - low) * part


def span_medians(rows: NDArray[Any], starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
    """(R, S): the median of each of (R, N) `rows` within each span, which is left sorted."""
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        rows[:, start:end].sort()
    return np.asarray(rows[:, (starts + ends - 1) // 2] + rows[:, (starts + ends) // 2]) / 2


def weighted_medians(rows: NDArray[np.float32], weights: NDArray[Any]) -> NDArray[Any]:
    """For each column of (N, C) float32, the least value with half of the (N,) weight up to it."""
    # A float64 has 29 bits to spare for the row's number, and `sort` is far quicker than `argsort`.
    numbered = rows.T.astype(float, order="C").view(np.int64) | np.arange(len(rows))
    numbered.view(float).sort()
    order = numbered & (2**29 - 1)
    shares = weights.take(order).cumsum(axis=1, dtype=float)
    middles = (shares >= shares[:, -1:] / 2).argmax(axis=1)
    columns = np.arange(rows.shape[1])
    return np.asarray(rows[order[columns, middles], columns])
