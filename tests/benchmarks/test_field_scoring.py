import runpy
from pathlib import Path

RULES = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "field_scoring.py")


def spots(*rows):
    return [RULES["Spot"](x, 100, 10, label) for x, label in rows]


def test_matching_is_one_to_one_and_nearest_first():
    labelled = spots((50, "ring"), (58, "ring"))
    assert RULES["match_cells"](labelled, spots((55, "infected"), (69, "infected"))) == {1: 0}


def test_edges_white_cells_and_extra_cells():
    labelled = spots(
        (5, "ring"), (50, "ring"), (80, "ring"), (110, "white_cell"), (140, "uninfected")
    ) + spots((170, "ring"))
    found = spots(
        (50, "infected"), (80, "white_cell"), (110, "infected"), (140, "infected")
    ) + spots((220, "infected"), (295, "infected"))
    counts = RULES["score_field"](labelled, found, width=300, height=200)
    assert (counts["matched"], counts["missed"], counts["extra"]) == (2, 2, 1)
    assert (counts["flagged", "ring"], counts["labelled", "ring"]) == (1, 3)
    assert (counts["flagged", "uninfected"], counts["labelled", "uninfected"]) == (2, 1)
