import cv2
import numpy as np
import pytest

from otsuseg.explanations.facts import Facts, find_peak, is_doubtful, plain_text, regions_in_cell


def disc(x, y, radius):
    return cv2.circle(np.zeros((140, 140), np.uint8), (x, y), radius, 1, -1) > 0


CELL = disc(60, 60, 50)


def test_regions_are_counted_sized_and_placed_and_a_neighbours_are_left_out():
    stain = disc(60, 60, 5) | disc(42, 42, 10) | disc(102, 60, 3) | disc(125, 125, 12)
    kept, regions = regions_in_cell(stain, CELL)
    assert not kept[125, 125]
    places = ["towards the upper left", "at the centre", "near the right rim"]
    assert [region.place for region in regions] == places
    assert regions[0].percent_of_cell == pytest.approx(4, abs=0.1)
    text = plain_text(Facts("Parasitized", "Parasitized", 0.97, 0.5, regions, None))
    assert text == (
        "The model calls this cell Parasitized. The probability of infection is 97.0%, against a "
        "threshold of 50%. Otsu segmentation finds 3 stained regions, covering 4.0% of the cell "
        "towards the upper left, 1.0% of the cell at the centre and 0.4% of the cell near the "
        "right rim."
    )


@pytest.mark.parametrize(("x", "relation"), [(42, "on"), (55, "beside"), (90, "away")])
def test_the_peak_is_the_middle_of_the_hottest_patch(x, relation):
    peak = find_peak(disc(x, 42, 6).astype(np.float32), disc(42, 42, 10), CELL)
    assert (peak.x, peak.y, peak.stain) == (x, 42, relation)


def test_an_empty_map_has_no_peak():
    assert find_peak(np.zeros(CELL.shape, np.float32), CELL, CELL) is None


def test_stain_in_a_cell_called_healthy_and_a_close_call_are_both_said():
    _, regions = regions_in_cell(disc(60, 60, 5), CELL)
    text = plain_text(Facts("Uninfected", "Parasitized", 0.4, 0.5, regions, None))
    assert "close call" in text
    assert "does not take that stain for a parasite" in text


def test_doubt_follows_the_threshold():
    assert [is_doubtful(p, 0.5) for p in (0, 0.09, 0.11, 0.89, 0.91, 1)] == [0, 0, 1, 1, 0, 0]
    assert [is_doubtful(p, 0.9) for p in (0.4, 0.6, 0.98, 0.99)] == [0, 1, 1, 0]
