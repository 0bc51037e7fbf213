"""The whole of `count` against the cells that people have marked."""

from otsuseg.labels.marked_cells import Spot
from otsuseg.scoring.fields import Match, match_field
from otsuseg.smears.fields import RED_LABELS, Field, Label


def match_marked(field: Field, marked: list[Spot]) -> list[Match]:
    """Pair a field's cells with the marked ones. In a refused field, all of those are missed."""
    found = [
        Spot(c.cell.x, c.cell.y, c.cell.radius, c.label, c.probability)
        for c in field.labelled(*RED_LABELS, Label.WHITE_CELL)
    ]
    return match_field(marked, found, width=field.width, height=field.height)
