"""Whole fields of a thin film: their cells, and a sample's parasitaemia."""

from otsuseg.datasets.classes import Stage
from otsuseg.smears.cells import Cell, FoundCells, Kind, crop_cell
from otsuseg.smears.corrections import add_cell, confirm_flagged, relabel_cell
from otsuseg.smears.fields import (
    PARASITE_LABELS,
    RED_LABELS,
    CountedCell,
    Field,
    Label,
    analyse_field,
)
from otsuseg.smears.finder import find_cells
from otsuseg.smears.pooling import Finding, SampleCount, pool_fields

__all__ = [
    "PARASITE_LABELS",
    "RED_LABELS",
    "Cell",
    "CountedCell",
    "Field",
    "Finding",
    "FoundCells",
    "Kind",
    "Label",
    "SampleCount",
    "Stage",
    "add_cell",
    "analyse_field",
    "confirm_flagged",
    "crop_cell",
    "find_cells",
    "pool_fields",
    "relabel_cell",
]
