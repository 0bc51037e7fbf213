"""A probability for each class, from the columns that another tool's table has."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import OtsusegError
from otsuseg.workflows.compare.sheet import Sheet

_ROUNDING = 0.011


def class_probabilities(
    sheet: Sheet, columns: Mapping[str, int], count: int, called: NDArray[Any] | None
) -> NDArray[Any]:
    """(rows, count), all NaN if the table has only verdicts, which are ``called``.

    ``columns`` gives the class number for a ``title_key``.
    """
    scores = {columns[key]: values for key, values in sheet.class_scores.items()}
    if sheet.score is not None and count == 2:
        scores = _lone_score(sheet, sheet.score, columns, called)
    if len(scores) == 1 and count == 2:
        ((number, values),) = scores.items()
        scores[1 - number] = 1 - values
    if len(scores) < count:
        if called is None:
            raise OtsusegError(
                f"{sheet.path}: no verdicts; add a column predicted, or p_<class> for each class"
            )
        return np.full((len(sheet.files), count), np.nan)
    probabilities = np.column_stack([scores[number] for number in range(count)])
    totals = probabilities.sum(axis=1)
    if len(wrong := np.flatnonzero(abs(totals - 1) > _ROUNDING * count)):
        raise OtsusegError(
            f"{sheet.path}: the probabilities of {sheet.files[wrong[0]]} add up to "
            f"{totals[wrong[0]]:.3g}, not 1"
        )
    return probabilities


def _lone_score(
    sheet: Sheet, score: NDArray[Any], columns: Mapping[str, int], called: NDArray[Any] | None
) -> dict[int, NDArray[Any]]:
    """It is one class's probability, or that of each row's verdict. The verdicts tell which."""
    confident = score.min() >= 0.5
    if called is None:
        if "1" in columns and not confident:
            return {columns["1"]: score}
    else:
        # Rounding can put equal scores on both sides of a threshold.
        rising = [
            k
            for k in (0, 1)
            if score[called == k].min(initial=1) >= score[called != k].max(initial=0)
        ]
        one_verdict = len(set(called)) == 1
        if confident and (len(rising) != 1 or one_verdict or "conf" in sheet.score_title):
            return {0: np.where(called == 0, score, 1 - score)}
        if one_verdict and score.max() <= 0.5:
            return {1 - called[0]: score}
        if len(rising) == 1 and not confident:
            return {rising[0]: score}
    raise OtsusegError(
        f"{sheet.path}: nothing tells which class {sheet.score_title} is the probability of; "
        "title the column p_<class>"
    )
