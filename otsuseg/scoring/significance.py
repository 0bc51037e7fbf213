"""Paired tests between two models that were scored on the same images, in the same order.

Each difference is the second model minus the first, and each p-value is two-sided.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from otsuseg.scoring.intervals import (
    difference_interval,
    mean_variance,
    patient_sizes,
)
from otsuseg.scoring.scales import rarest

FEWEST_PATIENTS = 6
"""With fewer, even a gain in every patient has a chance above 5%."""


@dataclass(frozen=True)
class PairedTest:
    difference: float
    p_value: float
    interval: list[float] | None = None


def sign_flip(first: NDArray[Any], second: NDArray[Any], groups: NDArray[Any]) -> PairedTest:
    """Accuracy, from whether each cell was right. It needs two patients.

    Between equal models, each patient's net gain is as likely to have had the other sign. The
    p-value is the exact share of all those signs that give a total as far from zero.
    """
    gain = second.astype(int) - first
    member_of = np.unique(groups, return_inverse=True)[1]
    gains, sizes = np.bincount(member_of, gain).astype(int), np.bincount(member_of)
    chances = np.ones(1)  # Of each sum of the gains that get a plus.
    for size, patients in zip(*np.unique(abs(gains[gains != 0]), return_counts=True), strict=True):
        added = np.zeros(size * patients + 1)
        added[::size] = stats.binom.pmf(np.arange(patients + 1), patients, 0.5)
        chances = np.convolve(chances, added)
    smaller_side = min(gains[gains > 0].sum(), -gains[gains < 0].sum())
    p_value = min(1.0, 2 * float(chances[: smaller_side + 1].sum()))
    difference, variance = float(gain.mean()), mean_variance(gain, groups)
    low, high = difference_interval(difference, variance, len(sizes), sizes)
    if p_value > 0.05:  # The interval is approximate, and must not claim what the test denies.
        low, high = min(low, 0.0), max(high, 0.0)
    return PairedTest(difference, p_value, [low, high])


def mcnemar(first: NDArray[Any], second: NDArray[Any]) -> PairedTest:
    """The exact binomial form, from whether each cell was right."""
    gained, lost = int((second & ~first).sum()), int((first & ~second).sum())
    p_value = stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1.0
    return PairedTest((gained - lost) / len(first), float(p_value))


def delong(
    first: NDArray[Any], second: NDArray[Any], positive: NDArray[Any], groups: NDArray[Any]
) -> PairedTest | None:
    """ROC-AUC, from each cell's score, with placements added up by patient as Obuchowski does.

    None unless each class has two patients.
    """
    sizes = rarest(groups, [positive, ~positive])
    if len(sizes) < 2:
        return None
    member_of = np.unique(groups, return_inverse=True)[1]
    influence = np.zeros(member_of.max() + 1)
    for own, sign in ((~positive, -1), (positive, 1)):
        # A cell's placement is the share of the other class that it outranks.
        first_place, second_place = (
            (stats.rankdata(scores)[own] - stats.rankdata(scores[own])) / (~own).sum()
            for scores in (first, second)
        )
        gain, patients = sign * (second_place - first_place), len(set(member_of[own]))
        sums = np.bincount(member_of[own], gain - gain.mean(), len(influence))
        influence += sums / own.sum() * np.sqrt(patients / (patients - 1))
    variance = float((influence**2).sum())
    return _student_test(float(gain.mean()), variance, len(sizes), sizes, classes=2)


def paired_t(first: NDArray[Any], second: NDArray[Any], groups: NDArray[Any]) -> PairedTest | None:
    """From each fold's accuracy. ``groups`` has the patient of every cell."""
    gains, sizes = second - first, patient_sizes(groups)
    return _student_test(float(gains.mean()), stats.sem(gains) ** 2, len(gains), sizes)


def holm(p_values: list[float]) -> list[float]:
    """Adjust for the number of comparisons made."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[np.argsort(order)].tolist()


def _student_test(
    difference: float, variance: float, units: int, sizes: NDArray[Any], *, classes: int = 1
) -> PairedTest | None:
    """None for a difference without any spread, which few cells give by chance."""
    interval = difference_interval(difference, variance, units, sizes, classes=classes)
    if variance < 1e-20:
        return PairedTest(difference, 1.0, interval) if abs(difference) < 1e-10 else None
    p_value = 2 * stats.t.sf(abs(difference) / np.sqrt(variance), units - 1)
    return PairedTest(difference, float(p_value), interval)
