"""One analysed field."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from otsuseg.datasets.classes import Stage
from otsuseg.errors import UsageError
from otsuseg.images import Image
from otsuseg.inference import Classifier
from otsuseg.inference.field_model import built_in_field_model
from otsuseg.smears.cells import Cell, Kind, crop_cell
from otsuseg.smears.finder import find_cells


class Label(StrEnum):
    """What an object counts as. Only a person sets a gametocyte apart from the infected cells."""

    INFECTED = "infected"
    UNINFECTED = "uninfected"
    GAMETOCYTE = "gametocyte"
    WHITE_CELL = "white_cell"
    DEBRIS = "debris"


PARASITE_LABELS = (Label.INFECTED, Label.GAMETOCYTE)
RED_LABELS = (*PARASITE_LABELS, Label.UNINFECTED)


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
        stage: Of its parasite, where a person or the model has named one.
        stage_reviewed: Whether that was a person.
    """

    number: int
    cell: Cell
    label: Label
    probability: float | None = None
    reviewed: bool = False
    flagged: bool = False
    repeat: bool = False
    stage: Stage | None = None
    stage_reviewed: bool = False


@dataclass(frozen=True)
class Field:
    """One photo's result. It holds no pixels.

    Attributes:
        name: How the photo is called in tables and reports.
        width, height: Of the upright picture.
        diameter: Typical red-cell diameter in pixels.
        cells: Its objects, without those that the edge cuts too much to judge.
        refusal: Why the photo is left out, in which case it has no cells.
        confirmed: Whether a person has accepted its cells as a whole.
        model: The version of all that found and judged the cells.
        drawn: Whether the classifier learned from drawn cells alone.
        threshold: The probability from which that model flags a cell.
        stages: Those that it can name.
    """

    name: str
    width: int = 0
    height: int = 0
    diameter: float = 0
    cells: tuple[CountedCell, ...] = field(default=(), repr=False)
    refusal: str | None = None
    confirmed: bool = False
    model: str = ""
    drawn: bool = False
    threshold: float = 0.5
    stages: tuple[Stage, ...] = ()

    def labelled(self, *labels: Label) -> list[CountedCell]:
        """Return the cells that have one of these labels."""
        return [cell for cell in self.cells if cell.label in labels]

    def counted(self, *labels: Label) -> list[CountedCell]:
        """Likewise, without those that are counted in another photo."""
        return [cell for cell in self.cells if cell.label in labels and not cell.repeat]

    @property
    def is_reviewed(self) -> bool:
        """Whether a person has confirmed it and each infected cell, or has labelled every cell."""
        needed = (Label.INFECTED,) if self.confirmed else RED_LABELS
        return all(cell.reviewed for cell in self.counted(*needed))

    def left_out(self, reason: str) -> Field:
        return replace(self, cells=(), refusal=reason)


def analyse_field(
    image: Image, classifier: Classifier, *, name: str = "field", diameter: float | None = None
) -> Field:
    """Find and classify the cells of an upright (H, W, 3) RGB uint8 photo of a thin film."""
    found = find_cells(image, diameter=diameter)
    empty = Field(name, image.shape[1], image.shape[0], found.diameter, (), found.refusal)
    whole = [cell for cell in found.cells if not (cell.cut_by_edge or found.refusal)]
    return judged_field(empty, whole, classifier, image)


def judged_field(
    field: Field, cells: list[Cell], classifier: Classifier, image: Image | None = None
) -> Field:
    """The field with a verdict on each of `cells`. Only a user's own network needs the `image`."""
    red = [cell for cell in cells if cell.kind is Kind.RED_CELL]
    verdicts = zip(*_verdicts(red, classifier, image), strict=True)
    threshold, counted = classifier.info.field_threshold, []
    for number, cell in enumerate(cells, 1):
        if cell.kind is not Kind.RED_CELL:
            counted.append(CountedCell(number, cell, Label(cell.kind.value)))
            continue
        probability, stage = next(verdicts)
        flagged = probability >= threshold
        label, stage = (Label.INFECTED, stage) if flagged else (Label.UNINFECTED, None)
        counted.append(CountedCell(number, cell, label, probability, flagged=flagged, stage=stage))
    return replace(
        field,
        cells=tuple(counted),
        model=model_version(classifier),
        drawn=classifier.info.drawn,
        threshold=threshold,
        stages=classifier.stages,
    )


def model_version(classifier: Classifier) -> str:
    """Names all that decides a count. `UsageError` if the classifier cannot count."""
    if not classifier.info.parasite_classes:
        raise UsageError(f"{classifier.name} has no infected class; train it with --positive")
    version = built_in_field_model().version
    if classifier.taught:
        return f"{version}+{classifier.name}-{classifier.taught.version}"
    if classifier.built_in:
        return version
    return f"{version}+{classifier.name}-{classifier.session.checksum:08x}"


def _verdicts(
    red: list[Cell], classifier: Classifier, image: Image | None
) -> tuple[list[float], list[Stage | None]]:
    built_in = [cell.probability or 0.0 for cell in red]
    if not classifier.built_in:
        assert image is not None
        own, stages = classifier.judged([crop_cell(image, cell) for cell in red])
        return classifier.info.in_field(own, built_in).tolist(), stages
    if not (classifier.taught and red):
        return built_in, [None] * len(red)
    features = np.array([cell.features for cell in red])
    taught = classifier.taught.probabilities(features, np.array(built_in))
    return taught.tolist(), classifier.taught.stage_of(features)
