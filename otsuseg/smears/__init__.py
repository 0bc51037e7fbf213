"""Whole fields of a thin film: their cells, and a sample's parasitaemia."""

from otsuseg.smears.cells import Cell, FoundCells, Kind, crop_cell
from otsuseg.smears.fields import (
    RED_LABELS,
    CountedCell,
    Field,
    Label,
    add_cell,
    analyse_field,
    confirm_flagged,
    relabel_cell,
)
from otsuseg.smears.finder import find_cells
from otsuseg.smears.pooling import Finding, SampleCount, pool_fields
from otsuseg.smears.repeats import shows_same_cells

__all__ = [
    "RED_LABELS",
    "Cell",
    "CountedCell",
    "Field",
    "Finding",
    "FoundCells",
    "Kind",
    "Label",
    "SampleCount",
    "add_cell",
    "analyse_field",
    "confirm_flagged",
    "crop_cell",
    "find_cells",
    "pool_fields",
    "relabel_cell",
    "shows_same_cells",
]
