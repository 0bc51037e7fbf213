"""Cells that several photos of a sample show, however the slide was moved or turned between them.

A cell and its nearest neighbours make a pattern that no shift, turn or zoom changes. Equal patterns
in two photos propose where one lies in the other, and the other cells then confirm it or not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from otsuseg.smears.cells import Kind
from otsuseg.smears.fields import Field

_NEIGHBOURS = 4
_PATTERN_STEP = 0.25
_FEWEST_CELLS = 8
# In cell diameters. By chance, about one cell in ten has another so near.
_NEAR, _SAME_CELL = 0.15, 0.4
_LEAST_AGREEING = 0.6

Points = NDArray[np.complex128]
Place = tuple[int, int]
"""Of a field in its sample, and of a cell in that field."""


def with_repeats_marked(fields: Sequence[Field]) -> list[Field]:
    """Mark all showings of a cell but one: the first that a person reviewed, else the first."""
    showings = _showings(tuple(map(_layout, fields)))
    repeats = set()
    for original, others in showings.items():
        kept = max([original, *others], key=lambda at: fields[at[0]].cells[at[1]].reviewed)
        repeats |= {original, *others} - {kept}
    return [
        replace(
            field,
            cells=tuple(
                cell
                if cell.repeat == ((n, m) in repeats)
                else replace(cell, repeat=not cell.repeat)
                for m, cell in enumerate(field.cells)
            ),
        )
        for n, field in enumerate(fields)
    ]


class _Layout(NamedTuple):
    places: tuple[complex, ...]
    is_cell: tuple[bool, ...]
    diameter: float


def _layout(field: Field) -> _Layout:
    places = tuple(complex(c.cell.x, c.cell.y) for c in field.cells)
    return _Layout(
        places, tuple(c.cell.kind is not Kind.DEBRIS for c in field.cells), field.diameter
    )


@lru_cache(4)  # A sample is pooled again after each label, which moves no cell.
def _showings(fields: tuple[_Layout, ...]) -> dict[Place, list[Place]]:
    """The later showings of each cell that has any, under its first."""
    points = [np.array(field.places, complex) for field in fields]
    first: dict[Place, Place] = {}
    known: dict[bytes, list[tuple[int, Points]]] = defaultdict(list)
    for later, field in enumerate(fields):
        patterns, placed = _patterns(field, points[later]), set()
        for key, own in patterns.items():
            for earlier, theirs in known[key]:
                if earlier not in placed:
                    pairs = list(
                        _shared(fields[earlier], points[earlier], theirs, points[later], own)
                    )
                    placed |= {earlier} if pairs else set()
                    for old, new in pairs:
                        first.setdefault((later, new), first.get((earlier, old), (earlier, old)))
            known[key].append((later, own))

    showings = defaultdict(list)
    for place, original in first.items():
        showings[original].append(place)
    return showings


def _patterns(field: _Layout, points: Points) -> dict[bytes, Points]:
    """Each cell with its neighbours, under their places relative to the line to the nearest."""
    from scipy.spatial import KDTree

    points = points[np.array(field.is_cell, bool)]
    if len(points) < _FEWEST_CELLS:
        return {}
    places = np.column_stack([points.real, points.imag])
    groups = points[KDTree(places).query(places, _NEIGHBOURS + 1)[1]]
    shapes = (groups[:, 2:] - groups[:, :1]) / (groups[:, 1:2] - groups[:, :1] + 1e-9)
    keys = [row.tobytes() for row in np.round(shapes.view(float) / _PATTERN_STEP).astype(int)]
    # A pattern that a photo holds twice, or that is a straight row, proves nothing.
    uses, bent = Counter(keys), shapes.imag.any(axis=1)
    return {k: group for k, group, b in zip(keys, groups, bent, strict=True) if b and uses[k] == 1}


def _shared(
    field: _Layout, points: Points, pattern: Points, others: Points, other_pattern: Points
) -> Iterator[tuple[Any, Any]]:
    """Yield each cell's places in `points` and `others`, if the patterns are the same cells."""
    source, target = other_pattern, pattern
    for _ in range(3):  # Each round reaches further from the pattern.
        centred = source - source.mean()
        turn = np.vdot(centred, target) / np.vdot(centred, centred)
        moved = (others - source.mean()) * turn + target.mean()
        distances = np.abs(moved[:, None] - points) / field.diameter
        nearest, gap = distances.argmin(axis=1), distances.min(axis=1)
        if (agree := gap < _NEAR).sum() < _FEWEST_CELLS:
            return
        source, target = others[agree], points[nearest[agree]]
    # Only where both photos have cells can they disagree.
    in_view = (gap < 0.7).sum() + (distances.min(axis=0) < 0.7).sum()
    if 2 * agree.sum() >= _LEAST_AGREEING * in_view:
        mutual = distances.argmin(axis=0)[nearest] == np.arange(len(others))
        same = np.flatnonzero(mutual & (gap < _SAME_CELL))
        yield from zip(nearest[same].tolist(), same.tolist(), strict=True)
