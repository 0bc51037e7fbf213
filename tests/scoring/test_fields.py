import pytest

from otsuseg.labels.marked_cells import Spot
from otsuseg.scoring.fields import field_scores, match_cells, match_field


def spots(*rows):
    return [Spot(x, 100, 10, label) for x, label in rows]


def test_matching_is_one_to_one_and_nearest_first():
    labelled = spots((50, "ring"), (58, "ring"))
    assert match_cells(labelled, spots((55, "infected"), (69, "infected"))) == {1: 0}


def test_edges_white_cells_difficult_cells_and_extra_cells():
    labelled = spots(
        (5, "ring"), (50, "ring"), (80, "ring"), (110, "white_cell"), (140, "uninfected")
    ) + spots((170, "ring"), (250, "difficult"))
    found = spots(
        (50, "infected"), (80, "white_cell"), (110, "infected"), (140, "infected")
    ) + spots((220, "infected"), (250, "infected"), (295, "infected"))
    scores = field_scores(match_field(labelled, found, width=300, height=200))
    assert scores.detection_f1 == pytest.approx(2 * 2 / (2 * 2 + 2 + 1))
    assert (scores.true_positives, scores.positives) == (1, 3)
    assert (scores.false_positives, scores.negatives) == (2, 1)
