"""Resampling of whole patients, since one patient's cells are not independent."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
_WEIGHTS_AT_ONCE = 500_000


def patient_weights(groups: NDArray[Any], resamples: int = RESAMPLES) -> Iterator[NDArray[Any]]:
    """Blocks of (resamples, cells): how often each cell's patient was drawn. The seed is fixed."""
    patients, member_of = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(0)
    block = max(1, _WEIGHTS_AT_ONCE // len(groups))
    for start in range(0, resamples, block):
        drawn = rng.integers(len(patients), size=(min(block, resamples - start), len(patients)))
        counts = np.array([np.bincount(row, minlength=len(patients)) for row in drawn], float)
        yield counts.take(member_of, axis=1)


def percentile_interval(values: NDArray[Any]) -> list[float] | None:
    """The central 95% of the resamples in which the statistic exists."""
    values = values[np.isfinite(values)]
    return np.percentile(values, [2.5, 97.5]).tolist() if len(values) else None
