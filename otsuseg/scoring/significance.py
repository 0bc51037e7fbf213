"""Paired tests between two models that were scored on the same images, in the same order.

Each difference is the second model minus the first, and each p-value is two-sided.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from otsuseg.scoring.bootstrap import patient_weights, percentile_interval

# With a thousand, no p-value could stay under 0.05 once it is adjusted for 25 pairs.
_RESAMPLES = 10_000


@dataclass(frozen=True)
class PairedTest:
    difference: float
    p_value: float
    interval: list[float] | None = None


def paired_bootstrap(first: NDArray[Any], second: NDArray[Any], groups: NDArray[Any]) -> PairedTest:
    """Accuracy, from whether each cell was right, with the same patients drawn for both."""
    gain = second.astype(float) - first
    patients, member_of = np.unique(groups, return_inverse=True)
    gains, cells = np.bincount(member_of, gain), np.bincount(member_of)
    blocks = patient_weights(patients, _RESAMPLES)
    resampled = np.concatenate([weights @ gains / (weights @ cells) for weights in blocks])
    tail = min(np.count_nonzero(resampled <= 0), np.count_nonzero(resampled >= 0))
    p_value = min(1.0, 2 * (int(tail) + 1) / (_RESAMPLES + 1))
    return PairedTest(float(gain.mean()), p_value, percentile_interval(resampled))


def mcnemar(first: NDArray[Any], second: NDArray[Any]) -> PairedTest:
    """The exact binomial form, from whether each cell was right."""
    gained, lost = int((second & ~first).sum()), int((first & ~second).sum())
    p_value = stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1.0
    return PairedTest((gained - lost) / len(first), float(p_value))


def delong(first: NDArray[Any], second: NDArray[Any], positive: NDArray[Any]) -> PairedTest:
    """ROC-AUC, from each cell's score; needs two cells of each class."""
    # A cell's placement is the share of the other class that it outranks.
    placements = []
    for own in (positive, ~positive):
        first_place, second_place = (
            (stats.rankdata(scores)[own] - stats.rankdata(scores[own])) / (~own).sum()
            for scores in (first, second)
        )
        placements.append(second_place - first_place)
    difference = float(placements[0].mean())
    error = np.sqrt(sum(values.var(ddof=1) / len(values) for values in placements))
    return _from_error(difference, error, stats.norm())


def paired_t(first: NDArray[Any], second: NDArray[Any]) -> PairedTest:
    """From each fold's accuracy."""
    gains = second - first
    return _from_error(float(gains.mean()), stats.sem(gains), stats.t(len(gains) - 1))


def holm(p_values: list[float]) -> list[float]:
    """Adjust for the number of comparisons made."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[np.argsort(order)].tolist()


def _from_error(difference: float, error: float, distribution: Any) -> PairedTest:
    margin = float(distribution.ppf(0.975) * error)
    p_value = 2 * distribution.sf(abs(difference) / error) if error else float(difference == 0)
    return PairedTest(difference, float(p_value), [difference - margin, difference + margin])
