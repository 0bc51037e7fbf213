"""Learn a laboratory from reviewed cells, and check the lesson on fields that were held back.

The head only adds to the judge's log odds and is drawn towards zero, so few answers change little.
Cells were chosen for review by their odds alone, which does not bias a model that is given those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.inference.field_model import JUDGE_FEATURES, built_in_field_model
from otsuseg.inference.taught import Numbers, Taught, linear, log_odds
from otsuseg.smears.fields import PARASITE_LABELS, Field
from otsuseg.smears.interval import exact_interval
from otsuseg.smears.lessons import Lesson, StageCheck, Tally

FEWEST_OF_EACH, FEWEST_OF_A_STAGE, FEWEST_STAGED = 5, 3, 12

Flags = NDArray[np.bool_]

_FOLDS = 5
_SUSPECT = -3  # Log odds under the threshold, above which cells set the features' scale.
_APPEARANCE_WEIGHT = 2
# How far, in log odds, the head is expected to move one cell, and all cells alike.
_REACH, _SHIFT = 4, 0.5
_SLIPS = 0.1  # The share of answers that are taken to be wrong.
# A miss costs as much as this many false flags, which a review removes sooner.
_MISS_COST = 1.6
_UNSEEN_HEALTHY = 300
_CHANCE, _CLEAR_GAIN = 0.5, 1
# In log odds. A verdict that the judge is sure of is overturned only if that clearly pays.
_CAUTIOUS, _BOLD = 1.5, 20.0


@dataclass(frozen=True)
class _Cells:
    """N red cells. `odds` are the judge's log odds over its threshold."""

    features: NDArray[Any]
    odds: Numbers
    answered: Flags
    infected: Flags
    stages: NDArray[np.str_]
    """Those that a person gave, or else empty."""
    folds: NDArray[np.int_]

    def only(self, chosen: Flags) -> _Cells:
        return _Cells(*(values[chosen] for values in vars(self).values()))


def learn(samples: Sequence[Sequence[Field]]) -> tuple[Taught, Lesson]:
    """From each sample's fields, whose cells have features. Without a gain it changes nothing."""
    model, (cells, by_sample) = built_in_field_model(), _gathered(samples)
    weights, most_change = np.zeros(cells.features.shape[1] + 1), _CAUTIOUS
    before = after = _tally(cells, cells.odds >= 0)
    enough = min(before.infected, before.uninfected) >= FEWEST_OF_EACH
    if enough := enough and len(set(cells.folds[cells.answered])) > 1:
        change = np.zeros(len(cells.odds))
        for fold in set(cells.folds):
            held = cells.folds == fold
            change[held] = linear(cells.features[held], _infection_head(cells.only(~held)))
        after, bold = (
            _tally(cells, cells.odds + change.clip(-n, n) >= 0) for n in (_CAUTIOUS, _BOLD)
        )
        if _loss(bold, after) > _CLEAR_GAIN:
            after, most_change = bold, _BOLD
    if learned := enough and _loss(before, after) <= _CHANCE:
        weights = _infection_head(cells)
    errors = model.settings.errors
    if errors and errors.between_labs and learned:
        # The answers are no random sample, so they can widen the limits but never narrow them.
        more = after.false_flags + after.new_flags - before.false_flags
        most = errors.between_labs.most_false_positives
        most += exact_interval(more, int((~cells.infected).sum()))[1] if more > 0 else 0
        errors = replace(
            errors, between_labs=replace(errors.between_labs, most_false_positives=most)
        )
    stage_weights, stages = _stages(cells)
    taught = Taught(
        model.weights_version, tuple(weights.tolist()), most_change, stage_weights, errors
    )
    return taught, Lesson(enough, learned, by_sample, before, after, stages)


def _gathered(samples: Sequence[Sequence[Field]]) -> tuple[_Cells, bool]:
    """Also whether there are enough reviewed samples to hold back whole ones."""
    reviewed = sum(any(c.reviewed for field in each for c in field.cells) for each in samples)
    by_sample = reviewed >= _FOLDS
    groups = samples if by_sample else [[field] for sample in samples for field in sample]
    # Dealt out in the order of their answers, so that every fold gets its share.
    groups = sorted(groups, key=lambda own: -sum(c.reviewed for f in own for c in f.cells))
    rows = [
        (cell, place % _FOLDS)
        for place, fields in enumerate(groups)
        for field in fields
        for cell in field.cells
        if cell.probability is not None and not cell.repeat
    ]
    odds = log_odds([c.cell.probability for c, _ in rows])
    return _Cells(
        features=np.array([c.cell.features for c, _ in rows]),
        odds=odds - log_odds(built_in_field_model().settings.threshold),
        answered=np.array([c.reviewed for c, _ in rows]),
        infected=np.array([c.reviewed and c.label in PARASITE_LABELS for c, _ in rows]),
        stages=np.array([c.stage if c.stage_reviewed else "" for c, _ in rows], str),
        folds=np.array([fold for _, fold in rows]),
    ), by_sample


def _infection_head(cells: _Cells) -> Numbers:
    from scipy.optimize import minimize
    from scipy.special import expit

    # Nobody reviews the plainly healthy cells, and without some the head would drift there.
    unseen = np.flatnonzero(~cells.answered & (cells.odds < 0))
    some = np.random.default_rng(0).permutation(unseen)[:_UNSEEN_HEALTHY]
    rows = np.concatenate([np.flatnonzero(cells.answered), some])
    suspects = cells.features[cells.answered | (cells.odds > _SUSPECT)]
    middle, scale = _standard(suspects)
    scale *= _REACH / np.sqrt((((suspects - middle) * scale) ** 2).sum(axis=1).mean() + 1e-9)
    inputs = np.column_stack([(cells.features[rows] - middle) * scale, np.full(len(rows), _SHIFT)])
    signs, odds = np.where(cells.infected[rows], 1, -1), cells.odds[rows]

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        right = expit(signs * (odds + inputs @ weights))
        given = _SLIPS + (1 - 2 * _SLIPS) * right
        slope = signs * (1 - 2 * _SLIPS) * right * (1 - right) / given
        return weights @ weights / 2 - np.log(given).sum(), weights - slope @ inputs

    found = minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
    return _on_raw_features(found[:-1], found[-1] * _SHIFT + np.log(_MISS_COST), middle, scale)


def _stages(cells: _Cells) -> tuple[dict[str, list[float]], StageCheck | None]:
    staged = cells.only(cells.stages != "")
    if not len(staged.stages):
        return {}, None
    weights, right = _stage_head(staged), 0
    for fold in set(staged.folds) if weights else ():
        held = staged.only(staged.folds == fold)
        if own := _stage_head(staged.only(staged.folds != fold)):
            best = linear(held.features, np.array(list(own.values())).T).argmax(axis=1)
            right += int((np.array(list(own))[best] == held.stages).sum())
    commonest = int(np.unique(staged.stages, return_counts=True)[1].max())
    weights = weights if right > commonest else {}
    return weights, StageCheck(len(staged.stages), right, commonest, tuple(weights))


def _stage_head(cells: _Cells) -> dict[str, list[float]]:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    names, counts = np.unique(cells.stages, return_counts=True)
    known = names[counts >= FEWEST_OF_A_STAGE]
    cells = cells.only(np.isin(cells.stages, known))
    if len(known) < 2 or len(cells.stages) < FEWEST_STAGED * (1 - 1 / _FOLDS):
        return {}
    middle, scale = _standard(cells.features)
    fitted = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)
    fitted.fit((cells.features - middle) * scale, cells.stages)
    pairs = zip(fitted.coef_, fitted.intercept_, strict=True)
    heads = [_on_raw_features(weights, constant, middle, scale) for weights, constant in pairs]
    heads = [0 * heads[0], *heads] if len(known) == 2 else heads  # Two classes share one score.
    return {str(name): head.tolist() for name, head in zip(known, heads, strict=True)}


def _standard(features: NDArray[Any]) -> tuple[Numbers, Numbers]:
    """What to subtract from each feature, and then to multiply it by."""
    middle, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    judge, looks = np.split(spread, [JUDGE_FEATURES])
    parts = (
        1 / (judge + judge.mean() / 10 + 1e-9),
        _APPEARANCE_WEIGHT / (looks + looks.mean() / 10 + 1e-9),
    )
    return middle, np.concatenate(parts)


def _on_raw_features(weights: Numbers, constant: float, middle: Numbers, scale: Numbers) -> Numbers:
    return np.append(weights * scale, constant - (weights * scale) @ middle)


def _tally(cells: _Cells, flags: Flags) -> Tally:
    healthy = cells.answered & ~cells.infected
    return Tally(
        infected=int(cells.infected.sum()),
        found=int((flags & cells.infected).sum()),
        uninfected=int(healthy.sum()),
        false_flags=int((flags & healthy).sum()),
        new_flags=int((flags & ~cells.answered & (cells.odds < 0)).sum()),
        lost_flags=int((~flags & ~cells.answered & (cells.odds >= 0)).sum()),
    )


def _loss(before: Tally, after: Tally) -> float:
    """How much worse, in standard deviations of a count. An unseen new flag is taken as false."""
    first, second = (
        _MISS_COST * (t.infected - t.found) + t.false_flags + t.new_flags for t in (before, after)
    )
    return float((second - first) / np.sqrt(1 + min(first, second)))
