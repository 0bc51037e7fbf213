"""95% intervals that treat patients, not cells, as independent.

The spread between patients comes from a jackknife. A few patients can all be easy ones, so each
bound also allows for an error that the sample happened to miss, as Clopper and Pearson's does.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

LEAST_CORRELATION = 0.2
"""How alike one patient's errors are taken to be: as when one slide in ten holds most of them."""

_TAIL = 0.025
_MOST_PARTS = 250
_WEIGHTS_AT_ONCE = 500_000


def leaving_each_out(groups: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Blocks of (patients, cells) weights, each row without one patient.

    More than ``_MOST_PARTS`` patients are left out in as many seeded batches.
    """
    patients, member_of = np.unique(groups, return_inverse=True)
    part_of = np.random.default_rng(0).permutation(len(patients))[member_of] % _MOST_PARTS
    parts, block = np.arange(part_of.max() + 1), max(1, _WEIGHTS_AT_ONCE // len(groups))
    for start in range(0, len(parts), block):
        yield (part_of != parts[start : start + block, None]).astype(float)


def jackknife_variance(left_out: NDArray[Any]) -> float:
    """From a statistic's values under ``leaving_each_out``."""
    return float((len(left_out) - 1) * np.var(left_out))


def mean_variance(values: NDArray[Any], groups: NDArray[Any], rows: Any = slice(None)) -> float:
    """The jackknife's, for the mean of a value in ``rows``. It needs two patients there."""
    patients, member_of = np.unique(groups, return_inverse=True)
    sums, cells = (np.bincount(member_of[rows], w, len(patients)) for w in (values[rows], None))
    return jackknife_variance((sums.sum() - sums) / (cells.sum() - cells))


def mean_interval(
    values: NDArray[Any], groups: NDArray[Any], rows: Any = slice(None)
) -> list[float] | None:
    """For the mean of values from 0 to 1 in ``rows``; None with fewer than two patients."""
    if len(sizes := patient_sizes(groups[rows])) < 2:
        return None
    return share_interval(float(values[rows].mean()), mean_variance(values, groups, rows), sizes)


def patient_sizes(groups: NDArray[Any]) -> NDArray[Any]:
    return np.unique(groups, return_counts=True)[1]


def effective_cells(sizes: NDArray[Any]) -> float:
    """The most independent cells that patients with these numbers of cells can stand for."""
    typical = (sizes**2).sum() / sizes.sum()
    return float(sizes.sum() / (1 + (typical - 1) * LEAST_CORRELATION))


def share_interval(
    share: float, variance: float, sizes: NDArray[Any], *, classes: int = 1
) -> list[float] | None:
    """For a figure from 0 to 1; None with fewer than two patients.

    With one cell from each patient and outcomes of 0 or 1, this is the Clopper-Pearson interval.

    Args:
        sizes: Each patient's number of the cells on which the figure rests.
        classes: The figure is a mean over so many classes, of which ``sizes`` is the rarest.

    >>> np.round(share_interval(1.0, 0.0, np.ones(20)), 3).tolist()
    [0.832, 1.0]
    """
    if len(sizes) < 2 or not np.isfinite(variance):
        return None
    share = min(max(share, 0.0), 1.0)
    variance *= (_student(len(sizes)) / special.ndtri(1 - _TAIL)) ** 2
    cells = classes * effective_cells(sizes)
    if variance > 0:
        # Korn and Graubard's effective size. At worst, each patient is all right or all wrong.
        patients = sizes.sum() ** 2 / (sizes**2).sum()
        cells = max(min(cells, share * (1 - share) / variance), patients)
    return [_lower_bound(share, variance, cells), 1 - _lower_bound(1 - share, variance, cells)]


def difference_interval(
    difference: float, variance: float, units: int, sizes: NDArray[Any], *, classes: int = 1
) -> list[float]:
    """Student's interval over ``units``, for two shares of the same cells. See ``share_interval``.

    Models that never disagreed are not known to be equal. So there is room for one more patient's
    disagreement and two more cells. A gain that comes from a few hard patients is easily
    underrated, so the end away from zero also reaches as far as a share's would.
    """
    patient, cell = 1 / (classes * effective_cells(sizes)), 1 / (classes * sizes.sum())
    margin = float(np.hypot(_student(units) * np.sqrt(variance), patient) + 2 * cell)
    low, high = difference - margin, difference + margin
    reach = max(share_interval(abs(difference), variance, sizes, classes=classes) or [1.0])
    low = min(low, -reach) if difference <= 0 else low
    high = max(high, reach) if difference >= 0 else high
    return [max(-1.0, low), min(1.0, high)]


def _student(units: int) -> float:
    return float(special.stdtrit(units - 1, 1 - _TAIL))


def _lower_bound(share: float, variance: float, cells: float) -> float:
    """From the beta distribution with the moments that one more cell, scoring 0, would give."""
    mean = share * cells / (cells + 1)
    if mean < 1e-12:
        return 0.0
    scatter = cells * min(cells * variance, share * (1 - share)) + mean * share
    size = mean * (1 - mean) * (cells + 1) * (cells + 2) / scatter - 1
    return min(share, float(special.betaincinv(mean * size, (1 - mean) * size, _TAIL)))
