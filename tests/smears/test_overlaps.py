import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.datasets.drawn import draw_field
from otsuseg.inference import load_classifier
from otsuseg.smears import (
    Cell,
    CountedCell,
    Field,
    Kind,
    Label,
    analyse_field,
    pool_fields,
    relabel_cell,
)


def slide(seed):
    cells = draw_field(
        seed, size=(900, 900), diameter=24, cells=700, infected=0, white_cells=0
    ).cells
    return np.array([complex(cell.x, cell.y) for cell in cells])


SLIDE = slide(0)


def view(points, centre, turn=1, seed=0):
    """A field of 300 px, and which of the slide's cells it shows."""
    rng = np.random.default_rng(seed)
    moved = (points - centre) * turn + 150 + 150j + rng.normal(0, 0.4, (len(points), 2)) @ [1, 1j]
    shown = np.flatnonzero((abs(moved.real - 150) < 140) & (abs(moved.imag - 150) < 140))
    cells = (Cell(z.real, z.imag, 12, Kind.RED_CELL, False, np.zeros((3, 2))) for z in moved[shown])
    counted = tuple(CountedCell(n, cell, Label.UNINFECTED) for n, cell in enumerate(cells, 1))
    return Field("f", 300, 300, 24 * abs(turn), counted), set(shown)


def red_cells(*fields):
    return pool_fields("s", fields, errors=None).red_cells


@given(st.integers(-150, 150), st.integers(-60, 60), st.floats(0, 6.3), st.floats(0.8, 1.2))
def test_shared_cells_count_once_however_the_field_was_moved(x, y, angle, zoom):
    first, second = (
        view(SLIDE, 450 + 450j),
        view(SLIDE, complex(450 + x, 450 + y), zoom * np.exp(1j * angle), 1),
    )
    assert red_cells(first[0], second[0]) == len(first[1] | second[1])


def test_separate_fields_share_nothing():
    views = [
        view(points, complex(x, y))
        for points in (SLIDE, *map(slide, range(1, 6)))
        for x in (150, 450, 750)
        for y in (150, 450, 750)
    ]
    assert red_cells(*(field for field, _ in views)) == sum(len(shown) for _, shown in views)


def test_the_showing_that_a_person_reviewed_is_the_one_that_counts():
    first, second = view(SLIDE, 450 + 450j)[0], view(SLIDE, 450 + 450j, seed=1)[0]
    assert (
        pool_fields("s", [first, relabel_cell(second, 9, "infected")], errors=None).infected_cells
        == 1
    )


def test_a_burst_of_photos_counts_once():
    image, classifier = draw_field(1).image, load_classifier()
    shots = [image[:, 15 * n : 15 * n - 100] for n in range(3)] + [
        cv2.resize(image[30:-30, 30:-130], None, fx=0.8, fy=0.8)
    ]
    burst = [analyse_field(np.ascontiguousarray(shot), classifier) for shot in shots]
    assert red_cells(*burst) == pytest.approx(
        red_cells(analyse_field(image[:, :-70], classifier)), abs=1
    )
