"""One analysed field, and a person's corrections to it. Each correction returns a new field."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from otsuseg.errors import UsageError
from otsuseg.images import Image
from otsuseg.inference import Classifier
from otsuseg.inference.field_model import built_in_field_model
from otsuseg.smears.cells import Cell, Kind, crop_cell
from otsuseg.smears.finder import find_cells


class Label(StrEnum):
    """What an object counts as. Only a person calls a gametocyte."""

    INFECTED = "infected"
    UNINFECTED = "uninfected"
    GAMETOCYTE = "gametocyte"
    WHITE_CELL = "white_cell"
    DEBRIS = "debris"


RED_LABELS = (Label.INFECTED, Label.UNINFECTED, Label.GAMETOCYTE)


@dataclass(frozen=True)
class CountedCell:
    """An object and its verdict.

    Attributes:
        number: Its place in the field's cells, from 1. Corrections never change it.
        cell: Where it is.
        label: What it counts as now.
        probability: The model's probability of infection; None if the model never saw it.
        reviewed: Whether a person gave or confirmed the label.
        flagged: Whether the model called it infected, whatever a person said later.
        repeat: Whether another photo of the sample shows it too, and it is counted there.
    """

    number: int
    cell: Cell
    label: Label
    probability: float | None = None
    reviewed: bool = False
    flagged: bool = False
    repeat: bool = False


@dataclass(frozen=True)
class Field:
    """One photo's result. It holds no pixels.

    Attributes:
        name: How the photo is called in tables and reports.
        width, height: Of the upright picture.
        diameter: Typical red-cell diameter in pixels.
        cells: Its objects, without those that the edge cuts too much to judge.
        refusal: Why the photo is left out, in which case it has no cells.
        confirmed: Whether a person has accepted its flagged cells as a whole.
        model: The version of all that found and judged the cells.
        drawn: Whether the classifier learned from drawn cells alone.
    """

    name: str
    width: int = 0
    height: int = 0
    diameter: float = 0
    cells: tuple[CountedCell, ...] = ()
    refusal: str | None = None
    confirmed: bool = False
    model: str = ""
    drawn: bool = False

    def labelled(self, *labels: Label) -> list[CountedCell]:
        """Return the cells that have one of these labels."""
        return [cell for cell in self.cells if cell.label in labels]

    def counted(self, *labels: Label) -> list[CountedCell]:
        """Likewise, without those that are counted in another photo."""
        return [cell for cell in self.labelled(*labels) if not cell.repeat]


def analyse_field(
    image: Image, classifier: Classifier, *, name: str = "field", diameter: float | None = None
) -> Field:
    """Find and classify the cells of an upright (H, W, 3) RGB uint8 photo of a thin film."""
    info = classifier.info
    if not info.parasite_classes:
        raise UsageError(f"{classifier.name} has no infected class; train it with --positive")
    found = find_cells(image, diameter=diameter)
    version = built_in_field_model().version
    if not classifier.built_in:
        version += f"+{classifier.name}-{classifier.session.checksum:08x}"
    size = image.shape[1], image.shape[0]
    field = Field(name, *size, found.diameter, (), found.refusal, model=version, drawn=info.drawn)
    if found.refusal:
        return field
    whole = [cell for cell in found.cells if not cell.cut_by_edge]
    red = [cell for cell in whole if cell.kind is Kind.RED_CELL]
    if classifier.built_in:
        probabilities = iter([cell.probability or 0.0 for cell in red])
    else:
        crops = [crop_cell(image, cell) for cell in red]
        probabilities = iter(classifier.positive_probability(crops).tolist())
    cells = []
    for number, cell in enumerate(whole, 1):
        if cell.kind is Kind.RED_CELL:
            flagged = (probability := next(probabilities)) >= info.field_threshold
            label = Label.INFECTED if flagged else Label.UNINFECTED
            cells.append(CountedCell(number, cell, label, probability, flagged=flagged))
        else:
            cells.append(CountedCell(number, cell, Label(cell.kind.value)))
    return replace(field, cells=tuple(cells))


def relabel_cell(field: Field, number: int, label: Label | str) -> Field:
    """Give one cell a person's label. `debris` takes a wrongly found cell out of the count."""
    if not 1 <= number <= len(field.cells):
        raise UsageError(f"{field.name} has no cell {number}")
    cells = list(field.cells)
    cells[number - 1] = replace(cells[number - 1], label=_label(label), reviewed=True)
    return replace(field, cells=tuple(cells))


def add_cell(field: Field, x: float, y: float, label: Label | str = Label.INFECTED) -> Field:
    """Add a missed cell of typical size as the field's last cell.

    A point in the middle of a known cell relabels that one, so no cell is counted twice.
    """
    if field.refusal:
        raise UsageError(f"{field.name} is left out: {field.refusal}")
    if not (0 <= x < field.width and 0 <= y < field.height):
        raise UsageError(f"the point ({x}, {y}) is outside {field.name}")
    for known in field.cells:
        if np.hypot(known.cell.x - x, known.cell.y - y) < known.cell.radius / 2:
            return relabel_cell(field, known.number, label)
    radius, turns = field.diameter / 2, np.linspace(0, 2 * np.pi, 48, endpoint=False)
    outline = np.stack([x + radius * np.cos(turns), y + radius * np.sin(turns)], axis=1)
    cell = Cell(x, y, radius, Kind.RED_CELL, False, outline.astype(np.float32))
    added = CountedCell(len(field.cells) + 1, cell, _label(label), reviewed=True)
    return replace(field, cells=(*field.cells, added))


def confirm_flagged(field: Field) -> Field:
    """Record that a person agrees with every cell that is now labelled infected."""
    cells = (replace(c, reviewed=True) if c.label is Label.INFECTED else c for c in field.cells)
    return replace(field, cells=tuple(cells), confirmed=True)


def _label(label: Label | str) -> Label:
    try:
        return Label(label)
    except ValueError:
        raise UsageError(f"unknown label {label!r}; use one of {', '.join(Label)}") from None
