"""How two methods agree on the same samples, after Bland and Altman."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FEWEST_PAIRS = 3


@dataclass(frozen=True)
class Agreement:
    """`bias` is the mean difference, and 95% of single differences lie within `limits`."""

    samples: int
    bias: float
    bias_interval: tuple[float, float]
    limits: tuple[float, float]


def agreement(ours: Sequence[float], theirs: Sequence[float]) -> Agreement | None:
    """Of `ours` less `theirs`. None for too few pairs to show any spread."""
    from scipy.special import stdtrit

    gaps = np.subtract(ours, theirs)
    if len(gaps) < FEWEST_PAIRS:
        return None
    bias, spread = float(gaps.mean()), float(gaps.std(ddof=1))
    doubt, reach = float(stdtrit(len(gaps) - 1, 0.975)) * spread / len(gaps) ** 0.5, 1.96 * spread
    return Agreement(len(gaps), bias, (bias - doubt, bias + doubt), (bias - reach, bias + reach))
