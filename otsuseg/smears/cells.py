"""The objects found in a field, and how to cut one out."""

from dataclasses import dataclass, field
from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.cells.isolation import cut_out
from otsuseg.images import Floats, Image

CORNERS = 48
_SUBPIXEL_BITS = 4


class Kind(StrEnum):
    """What an object is. An infected red cell is a red cell."""

    RED_CELL = "red_cell"
    WHITE_CELL = "white_cell"
    DEBRIS = "debris"


@dataclass(frozen=True)
class Cell:
    """One object, in pixels of the upright full-size picture.

    Attributes:
        x, y: The centre.
        radius: Radius of the circle that has the object's area.
        kind: Red cell, white cell or debris (platelets included).
        cut_by_edge: Whether part of it lies outside the picture or the eyepiece's circle.
        outline: (CORNERS, 2) float32 as x, y. Overlapping cells share out their common part.
        probability: That it is an infected red cell, by the built-in judge.
        features: float16, what the judge saw in it and how it looks. `teach` learns from these.
    """

    x: float
    y: float
    radius: float
    kind: Kind
    cut_by_edge: bool
    outline: Floats = field(repr=False, compare=False)
    probability: float | None = None
    features: NDArray[np.float16] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class FoundCells:
    """Everything found in one field.

    Attributes:
        diameter: Typical red-cell diameter in pixels, or 0 when no cell was seen.
        cells: The objects, from top to bottom.
        refusal: Why the field cannot be counted, or None when it can.
    """

    diameter: float
    cells: tuple[Cell, ...]
    refusal: str | None = None


def crop_cell(image: Image, cell: Cell) -> Image:
    """Return the cell on pure black in its tight bounding box, as (h, w, 3) RGB uint8."""
    corners = np.clip(cell.outline, 0, np.array(image.shape[1::-1]) - 1)
    left, top = np.floor(corners.min(axis=0)).astype(int)
    right, bottom = np.ceil(corners.max(axis=0)).astype(int) + 1
    mask = np.zeros((bottom - top, right - left), np.uint8)
    polygon = np.round((corners - (left, top)) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(mask, [polygon], 1, shift=_SUBPIXEL_BITS)
    return cut_out(image[top:bottom, left:right], mask)


def round_cell(x: float, y: float, radius: float, kind: Kind = Kind.RED_CELL) -> Cell:
    """A cell whose outline is not known."""
    turns = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    outline = np.stack([x + radius * np.cos(turns), y + radius * np.sin(turns)], axis=1)
    return Cell(x, y, radius, kind, False, outline.astype(np.float32))
