"""How a run that adapts the built-in model takes part in ``count``, and what that changed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

JUDGE_COLUMN = "judge_probability"
"""In the ``patients.csv`` of ``count --crops``."""

_SUREST = 1e-4  # Neither voice may overrule the other by sheer certainty.


@dataclass(frozen=True)
class Adaptation:
    """The counts are of test cells, at the threshold that ``count`` uses."""

    judge_share: float
    """The built-in judge's weight in a cell's log-odds. At 1, ``count`` is as without the run."""
    infected: int
    healthy: int
    found_before: int
    found_after: int
    false_before: int
    false_after: int
    notes: tuple[str, ...] = ()


def joined(own: ArrayLike, judge: ArrayLike, judge_share: float) -> NDArray[Any]:
    """The probabilities of infection whose log-odds are the weighted mean of the two."""
    if judge_share == 1:
        return np.asarray(judge, float)
    both = np.array([own, judge], float).clip(_SUREST, 1 - _SUREST)
    log_odds = np.array([1 - judge_share, judge_share]) @ np.log(both / (1 - both))
    return np.asarray(1 / (1 + np.exp(-log_odds)))
