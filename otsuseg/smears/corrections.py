"""A person's corrections to a field. Each returns a new field.

They are stored by place, not by number, so they still hold when a photo is counted again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import cv2

from otsuseg.datasets.classes import Stage, is_parasite, meaning, stage_named
from otsuseg.errors import UsageError
from otsuseg.files.stored import fingerprint
from otsuseg.smears.cells import round_cell
from otsuseg.smears.fields import PARASITE_LABELS, CountedCell, Field, Label

_OTHER_WORDS = {
    Label.UNINFECTED: r"rbc|red(blood)?cell|erythrocyte",
    Label.WHITE_CELL: r"wbc|white((blood)?cell)?|leu[ck]ocyte",
    Label.DEBRIS: r"debris|platelets?|art[ei]fact|notacell",
}


class Act(StrEnum):
    LABEL = "label"
    CONFIRM = "confirm"
    WITHDRAW = "withdraw"
    REMOVE = "remove"
    RESTORE = "restore"


@dataclass(frozen=True)
class Correction:
    """One thing that a person did to a field."""

    act: Act
    places: Sequence[Sequence[float]] = ()
    """The x and y of the cell that was labelled, or of each infected cell that was confirmed."""
    label: str = Label.INFECTED
    stage: str | None = None
    seen: str = ""
    """The `labels_digest` of what was confirmed."""


def relabel_cell(
    field: Field, number: int, label: Label | Stage | str, stage: Stage | str | None = None
) -> Field:
    """Give one cell a person's label. A stage means infected at that stage.

    `debris` takes a wrongly found cell out of the count.
    """
    if not 1 <= number <= len(field.cells):
        raise UsageError(f"{field.name} has no cell {number}")
    cell, (label, stage) = field.cells[number - 1], label_and_stage(label, stage)
    if stage or label is not cell.label:
        cell = replace(cell, label=label, stage=stage, stage_reviewed=stage is not None)
    cells = (*field.cells[: number - 1], replace(cell, reviewed=True), *field.cells[number:])
    return replace(field, cells=cells)


def add_cell(
    field: Field,
    x: float,
    y: float,
    label: Label | Stage | str = Label.INFECTED,
    stage: Stage | str | None = None,
) -> Field:
    """Add a missed cell of typical size as the field's last cell.

    A point within a known cell's outline relabels that one, so no cell is counted twice.
    """
    check_place(field, x, y)
    if known := cell_at(field, x, y):
        return relabel_cell(field, known.number, label, stage)
    added = CountedCell(len(field.cells) + 1, round_cell(x, y, field.diameter / 2), Label.DEBRIS)
    return relabel_cell(replace(field, cells=(*field.cells, added)), added.number, label, stage)


def confirm_flagged(field: Field) -> Field:
    """Record that a person agrees with the field, and with each cell that it counts as infected."""
    return corrected(field, [confirmation(field)])


def labelling(field: Field, x: float, y: float, label: str, stage: str | None = None) -> Correction:
    """What `add_cell` does, for storing."""
    check_place(field, x, y)
    known = cell_at(field, x, y)
    place = (known.cell.x, known.cell.y) if known else (x, y)
    return Correction(Act.LABEL, [place], *label_and_stage(label, stage))


def confirmation(field: Field) -> Correction:
    """What `confirm_flagged` does, for storing."""
    places = [(c.cell.x, c.cell.y) for c in field.counted(Label.INFECTED)]
    return Correction(Act.CONFIRM, places, seen=labels_digest(field))


def corrected(field: Field, corrections: Sequence[Correction]) -> Field:
    """Apply them in order. A confirmation holds only if the field is again as the person saw it."""
    withdrawn = max((n for n, c in enumerate(corrections) if c.act == Act.WITHDRAW), default=-1)
    for order, correction in enumerate(() if field.refusal else corrections):
        if correction.act != Act.LABEL and order <= withdrawn:
            continue
        for x, y in correction.places:
            if correction.label != Label.DEBRIS or cell_at(field, x, y):
                field = add_cell(field, x, y, correction.label, correction.stage)
        if correction.act == Act.CONFIRM:
            field = replace(field, confirmed=correction.seen == labels_digest(field))
    return field


def labels_digest(field: Field) -> str:
    return fingerprint([(round(c.cell.x), round(c.cell.y), c.label.value) for c in field.cells])


def cell_at(field: Field, x: float, y: float) -> CountedCell | None:
    """The cell whose outline holds the point; of several, the one with the nearest centre."""
    near = sorted(
        (distance, counted.number)
        for counted in field.cells
        if (distance := abs(complex(counted.cell.x - x, counted.cell.y - y)))
        < 4 * counted.cell.radius
    )
    for distance, number in near:
        cell = field.cells[number - 1].cell
        outline = cell.outline.astype("float32")
        if distance < cell.radius / 4 or cv2.pointPolygonTest(outline, (x, y), False) >= 0:
            return field.cells[number - 1]
    return None


def check_place(field: Field, x: float, y: float) -> None:
    if field.refusal:
        raise UsageError(f"{field.name} is left out: {field.refusal}")
    if not (0 <= x < field.width and 0 <= y < field.height):
        raise UsageError(f"the point ({x:g}, {y:g}) is outside {field.name}")


def label_and_stage(label: str, stage: str | None = None) -> tuple[Label, Stage | None]:
    """Read a label, and perhaps a stage, as people write them."""
    in_label, given = stage_named(label), stage_named(stage) if stage else None
    if stage and not given:
        raise UsageError(f"unknown stage {stage!r}; use one of {', '.join(Stage)}")
    found = _label(label)
    if given and (found not in PARASITE_LABELS or in_label not in (None, given)):
        raise UsageError(f"a cell cannot be {label} and also at the stage {stage}")
    named = given or in_label
    return Label.GAMETOCYTE if named is Stage.GAMETOCYTE else found, named


def _label(text: str) -> Label:
    if is_parasite(text):
        return Label.INFECTED
    for label, words in _OTHER_WORDS.items():
        if meaning(text) == label or re.fullmatch(words, re.sub(r"[\W_]", "", text.casefold())):
            return label
    known = ", ".join(dict.fromkeys([*Label, *Stage]))
    raise UsageError(f"unknown label {text!r}; use one of {known}")
