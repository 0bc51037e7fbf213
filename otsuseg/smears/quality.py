"""Tell whether a picture is a thin film that can be counted, and if not, why."""

import cv2
import numpy as np

from otsuseg.cells import screening
from otsuseg.images import Floats, Image, is_gray
from otsuseg.smears.outlines import DETAIL, edge_widths
from otsuseg.smears.sightings import WORKING_DIAMETER, Sightings

BLANK = "blank: nothing stained is in view"
GREY = "a grey picture: parasites are told by their colour"
BLURRED = "too blurred to show parasites; focus and take it again"
NO_RED_CELLS = "no separate red cells: a thick film, far out of focus, or not a blood smear"
NOT_STAINED = "not a stained blood smear: its colours are those of something else"
ONE_CELL = "too few red cells for a field; for single cells, use `otsuseg predict`"

# The least optical density of a stained cell. Below it there is only noise and uneven light.
_FAINTEST_CELL = 0.04
_SMALLEST_SIDE, _LARGEST_CROP = 64, 400
_MOST_DIAMETERS_SQUARED = 10_000
_FEWEST_CELLS = 3
# The share of the stain that lies in cells, and the network's confidence in the clearer cells.
_LEAST_EXPLAINED, _LEAST_CONFIDENCE = 0.55, 0.76
# As a share of the cell's diameter. A ring's chromatin dot is about this wide.
_WIDEST_EDGE = 0.12
_SPARSE = 0.12


def picture_refusal(image: Image) -> str | None:
    """Judge what needs no cells."""
    if min(image.shape[:2]) < _SMALLEST_SIDE:
        return ONE_CELL
    step = max(1, min(image.shape[:2]) // 200)
    if cv2.meanStdDev(image[::step, ::step])[1].max() < 1:
        return BLANK
    if is_gray(image):
        return GREY
    return ONE_CELL if max(image.shape) <= _LARGEST_CROP and not screening.refusal(image) else None


def colour_refusal(cell_density: Floats) -> str | None:
    """Judge the typical optical density of what is in view. Pink or blue, a cell absorbs green."""
    if cell_density.max() < _FAINTEST_CELL:
        return BLANK
    return NOT_STAINED if cell_density[1] < 0.3 * cell_density.max() else None


def size_refusal(pixels: Image, diameter: float) -> str | None:
    """Judge the lit part's size against its cells, before memory is spent on it."""
    if pixels.shape[0] * pixels.shape[1] > _MOST_DIAMETERS_SQUARED * diameter**2:
        return "over the limit of 100 by 100 cell diameters; cut the picture into smaller fields"
    return ONE_CELL if min(pixels.shape[:2]) < 1.5 * diameter else None


def film_refusal(whole: Sightings, outlines: Floats, shade: Floats, view: Image) -> str | None:
    """Judge the red cells that are wholly in view, and how well all cells' `outlines` fit."""
    if len(whole.scores) < _FEWEST_CELLS:
        return NO_RED_CELLS
    covered = np.zeros(shade.shape, np.uint8)
    for outline in np.round(outlines).astype(np.int32):
        cv2.fillPoly(covered, [outline], 1)
    # The light fades towards the edge of an eyepiece, and that is no stain.
    view = cv2.erode(view, np.ones((DETAIL * WORKING_DIAMETER + 1,) * 2, np.uint8))
    stained = (shade > 0.5) & (view > 0)
    explained = covered[stained].mean() if stained.any() else 0
    if explained < _LEAST_EXPLAINED or np.percentile(whole.scores, 70) < _LEAST_CONFIDENCE:
        return NO_RED_CELLS
    if _is_thick_film(covered, shade, view, cells=len(outlines)):
        return NO_RED_CELLS
    blur = np.percentile(edge_widths(whole, shade), 30) / np.median(2 * whole.radii)
    return BLURRED if blur > _WIDEST_EDGE else None


def _is_thick_film(covered: Image, shade: Floats, view: Image, *, cells: int) -> bool:
    """Bare nuclei can pass for red cells, but they are sparse and lie in a mottled residue."""
    if cv2.countNonZero(covered) > _SPARSE * cv2.countNonZero(view):
        return False
    between = cv2.erode(view * (covered == 0), np.ones((15, 15), np.uint8)) > 0
    if not between.any():
        return False
    mottle = np.abs(cv2.blur(shade, (5, 5)) - cv2.blur(shade, (31, 31)))[between]
    specks = cv2.connectedComponents(((shade > 0.5) & between).astype(np.uint8))[0] - 1
    return bool(specks > 1.5 * cells or np.median(mottle) > 0.015)
