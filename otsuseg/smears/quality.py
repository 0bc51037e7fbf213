"""Tell whether a picture is a thin film that can be counted, and if not, why."""

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Floats, Image, is_gray
from otsuseg.inference import screening
from otsuseg.inference.field_model import HEALTHY, INFECTED, WHITE
from otsuseg.smears.outlines import DETAIL, edge_widths
from otsuseg.smears.sightings import WORKING_DIAMETER
from otsuseg.smears.survey import Survey

BLANK = "blank: nothing stained is in view"
GREY = "a grey picture: parasites are told by their colour"
BLURRED = "too blurred to show parasites; focus and take it again"
NO_RED_CELLS = "no separate red cells: a thick film, far out of focus, or not a blood smear"
NOT_STAINED = "not a stained blood smear: its colours are those of something else"
SMALL_CELLS = "red cells only {} px wide cannot show a ring; magnify more, or keep the full size"
SCREENSHOT = "a screenshot in which the photo cannot be told from the rest; give the photo itself"
ONE_CELL = "a single cell, or too few red cells for a field"

WRONG_DIAMETER = "the cell diameter was set to {:g} px, but these cells are about {:.0f} px wide"

# The least optical density of a stained cell. Below it there is only noise and uneven light.
_FAINTEST_CELL = 0.04
_SMALLEST_SIDE, _LARGEST_CROP = 64, 400
_MOST_DIAMETERS_SQUARED = 10_000
_FEWEST_CELLS = 4
# The share of the stain that lies in cells, and the network's confidence in the clearer cells.
_LEAST_EXPLAINED, _LEAST_CONFIDENCE = 0.65, 0.64
_LEAST_CONFIDENCE_IN_A_FEW = 0.81
_LEAST_AMONG_PARASITES = 0.85  # The nuclei of a thick film can pass for infected cells.
# As a share of the cell's diameter. A ring's chromatin dot is about this wide.
_WIDEST_EDGE = 0.12
_SMALLEST_CELL = 28
_INK = 3  # Lettering is darker than this many red cells.


def picture_refusal(image: Image) -> str | None:
    """Judge what needs no cells."""
    if min(image.shape[:2]) < _SMALLEST_SIDE:
        return ONE_CELL
    step = max(1, min(image.shape[:2]) // 200)
    if cv2.meanStdDev(image[::step, ::step])[1].max() < 1:
        return BLANK
    if _ruled_lines(image) > 4:
        return SCREENSHOT
    return GREY if is_gray(image) else None


def _ruled_lines(image: Image) -> int:
    """Rows where one exact colour meets another over a third of the width, as between panels."""
    green = image[:, :: max(1, image.shape[1] // 100), 1].astype(np.int16)
    level = green[:, 1:] == green[:, :-1]
    ruled = level[1:] & level[:-1] & (abs(np.diff(green[:, 1:], axis=0)) > 12)
    return int((ruled.mean(axis=1) > 1 / 3).sum())


def is_one_cell(image: Image) -> bool:
    return max(image.shape) <= _LARGEST_CROP and not is_gray(image) and not screening.refusal(image)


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


def film_refusal(survey: Survey, chances: Floats, diameter: float) -> str | None:
    """Judge the outlined objects, given the judge's (N, 4) probabilities."""
    likeliest = chances.argmax(axis=1)
    red = np.isin(likeliest, (HEALTHY, INFECTED))
    whole = survey.seen.only(red & ~survey.cut)
    if red.sum() < _FEWEST_CELLS or len(whole.scores) < 2:
        return NO_RED_CELLS
    least = _LEAST_EXPLAINED if np.mean(likeliest == HEALTHY) > 1 / 3 else _LEAST_AMONG_PARASITES
    needed = _LEAST_CONFIDENCE if len(whole.scores) >= 8 else _LEAST_CONFIDENCE_IN_A_FEW
    unsure = np.percentile(whole.scores, 70) < needed
    if unsure or _explained(survey, red, likeliest == WHITE) < least:
        return NO_RED_CELLS
    if diameter < _SMALLEST_CELL:
        return SMALL_CELLS.format(round(diameter))
    blur = np.percentile(edge_widths(whole, survey.shade), 30) / np.median(2 * whole.radii)
    return BLURRED if blur > _WIDEST_EDGE else None


def _explained(survey: Survey, red: NDArray[np.bool_], white: NDArray[np.bool_]) -> float:
    """The share of the stain outside white cells that lies in red cells."""
    owner = np.zeros(survey.shade.shape, np.uint8)
    for value, chosen in ((1, red), (2, white)):
        for outline in np.round(survey.outlines[chosen]).astype(np.int32):
            cv2.fillPoly(owner, [outline], value)
    # The light fades towards the edge of an eyepiece, and that is no stain.
    view = cv2.erode(survey.view, np.ones((DETAIL * WORKING_DIAMETER + 1,) * 2, np.uint8))
    stained = (survey.shade > 0.5) & (survey.shade < _INK) & (view > 0)
    outside, inside, _ = np.bincount(owner[stained], minlength=3).tolist()
    return inside / max(inside + outside, 1)
