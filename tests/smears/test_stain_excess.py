import cv2
import numpy as np
import pytest

from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.inference import load_classifier
from otsuseg.smears import Label, analyse_field
from otsuseg.smears.stain_excess import weighed_by_field


def field(infected, healthy):
    """Cells under one lamp, since every drawing of its own has another."""
    cells = [draw_cell(n, infected=n < infected).image for n in range(infected + healthy)]
    return [(c / np.median(c[c.any(axis=2)], axis=0) * (200, 140, 150)).astype("u1") for c in cells]


@pytest.mark.parametrize("infected", [1, 40])
def test_only_a_suspect_without_stain_is_doubted(infected):
    before = np.array([0.95] * (infected + 1) + [0.01] * 14)
    after = weighed_by_field(before, field(infected, 15))
    assert after[:infected] == pytest.approx(0.95)
    assert after[infected] < 0.7


def test_too_few_healthy_cells_change_nothing():
    before = np.array([0.95, 0.01, 0.01])
    assert np.array_equal(weighed_by_field(before, field(0, 3)), before)


def test_a_washed_out_field_gives_the_same_count():
    image, classifier = draw_field(3).image, load_classifier()
    for photo in (image, cv2.convertScaleAbs(image, alpha=0.3, beta=160)):
        assert len(analyse_field(photo, classifier).labelled(Label.INFECTED)) == 4
