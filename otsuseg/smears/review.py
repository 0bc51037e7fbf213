"""The cells of a sample that a person should look at, the one most worth it first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from otsuseg.smears.cells import Kind
from otsuseg.smears.fields import PARASITE_LABELS, CountedCell, Field

# About two minutes' worth, with the flagged cells of a usual sample.
_MOST_DOUBTFUL = 100
# A model can be sure and wrong in a new lab, so its likeliest misses are shown however unlikely.
_LEAST_SHARE, _FEWEST_DOUBTFUL = 0.01, 3
_MORE_FOR_EACH_MISS = 10
_DOUBTFUL_GAP = 3.3  # In log odds under the threshold: from 25% where that is 90%.


class Group(StrEnum):
    """Why a cell is shown. Correcting it never changes that."""

    FLAGGED = "flagged"
    DOUBTFUL = "doubtful"
    SET_ASIDE = "set_aside"
    MARKED = "marked"


@dataclass(frozen=True)
class Look:
    """`field` is a place among the sample's fields. Looks are sorted by `rank`, lowest first."""

    field: int
    cell: CountedCell
    group: Group
    rank: float


def cells_to_review(fields: Sequence[Field]) -> list[Look]:
    """Flagged cells, likely misses, white cells, and whatever else a person has labelled.

    The nearer a cell is to the threshold, the likelier its label is wrong, and the more a taught
    model learns from the answer. Cells that have been reviewed come last.
    """
    looks, unflagged = [], []
    for place, field in enumerate(fields):
        for cell in field.cells:
            if cell.repeat:
                continue
            if cell.flagged:
                looks.append(_look(place, field, cell, Group.FLAGGED))
            elif cell.probability is not None:
                unflagged.append((cell.probability / field.threshold, place, cell))
            elif cell.cell.kind is Kind.WHITE_CELL:
                looks.append(_look(place, field, cell, Group.SET_ASIDE))
            elif cell.reviewed:
                looks.append(_look(place, field, cell, Group.MARKED))
    unflagged.sort(key=lambda entry: -entry[0])
    close = sum(
        _gap(fields[at], cell) < _DOUBTFUL_GAP for _, at, cell in unflagged[:_MOST_DOUBTFUL]
    )
    shown = max(close, _FEWEST_DOUBTFUL, round(_LEAST_SHARE * len(unflagged)))
    for order, (_, place, cell) in enumerate(unflagged):
        if order < shown or cell.reviewed:
            group = Group.DOUBTFUL if order < shown else Group.MARKED
            looks.append(_look(place, fields[place], cell, group))
            shown += _MORE_FOR_EACH_MISS * (order < shown and cell.label in PARASITE_LABELS)
    return sorted(looks, key=lambda look: look.rank)


def _look(place: int, field: Field, cell: CountedCell, group: Group) -> Look:
    gap = 100 if cell.probability is None else _gap(field, cell)
    return Look(place, cell, group, gap + 1000 * cell.reviewed)


def _gap(field: Field, cell: CountedCell) -> float:
    own, limit = (
        math.log((p + 1e-9) / (1 + 1e-6 - p)) for p in (cell.probability or 0, field.threshold)
    )
    return abs(own - limit)
