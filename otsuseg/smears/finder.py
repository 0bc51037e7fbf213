"""Find the red cells, white cells and debris in a photo of a thin film."""

import numpy as np

from otsuseg.errors import UsageError
from otsuseg.images import Image
from otsuseg.images.scene import photo_box
from otsuseg.inference.field_model import HEALTHY, built_in_field_model
from otsuseg.smears import quality
from otsuseg.smears.appearance import appearance
from otsuseg.smears.cells import Cell, FoundCells, Kind
from otsuseg.smears.lighting import measure_lighting, without_haze
from otsuseg.smears.reference import infection_probabilities
from otsuseg.smears.scale import SMALLEST_DIAMETER, estimate_diameter
from otsuseg.smears.survey import survey_field

# In the order of the judge's classes.
_KINDS = (Kind.RED_CELL, Kind.RED_CELL, Kind.WHITE_CELL, Kind.DEBRIS)


def find_cells(image: Image, *, diameter: float | None = None) -> FoundCells:
    """Find every object in an upright (H, W, 3) RGB uint8 field, and tell its kind.

    `diameter` is a red cell's width in pixels, and is estimated by default. A picture that should
    not be counted gives a result with a `refusal`, beside whatever was seen in it.
    """
    check_diameter(diameter)
    x, y, width, height = photo_box(image)
    photo = image[y : y + height, x : x + width]
    found = _find(photo, (x, y), diameter)
    if diameter and (found.refusal or not _is_near(found.diameter, diameter)):
        estimated = _find(photo, (x, y), None)
        if not estimated.refusal and not _is_near(estimated.diameter, diameter):
            return FoundCells(0, (), quality.WRONG_DIAMETER.format(diameter, estimated.diameter))
    if found.refusal and quality.is_one_cell(photo):
        return FoundCells(0, (), quality.ONE_CELL)
    return found


def _is_near(measured: float, given: float) -> bool:
    """Whether the finder still works at that scale."""
    return 0.7 < measured / given < 1.4


def _find(photo: Image, corner: tuple[int, int], diameter: float | None) -> FoundCells:
    if reason := quality.picture_refusal(photo):
        return FoundCells(0, (), reason)
    photo = without_haze(photo)
    lighting = measure_lighting(photo)
    if reason := quality.colour_refusal(lighting.cell_density):
        return FoundCells(0, (), reason)
    model = built_in_field_model()
    left, top, right, bottom = lighting.box
    pixels = photo[top:bottom, left:right]
    diameter = diameter or estimate_diameter(pixels, lighting, model.finder)
    if diameter is None:
        return FoundCells(0, (), quality.NO_RED_CELLS)
    if reason := quality.size_refusal(pixels, diameter):
        return FoundCells(diameter, (), reason)

    survey = survey_field(pixels, lighting, diameter, model.finder)
    windows = survey.windows()
    chances, seen = model.judged(windows)
    features = np.hstack([seen, appearance(windows, chances.argmax(axis=1) == HEALTHY)])
    features = features.astype(np.float16)
    infection = infection_probabilities(windows, chances)
    zoom = np.array(pixels.shape[1::-1]) / survey.shade.shape[::-1]
    origin = np.add(corner, (left, top)) + (zoom - 1) / 2
    radii, kinds = (survey.radii * zoom.mean()).tolist(), chances.argmax(axis=1).tolist()
    outlines = (survey.outlines * zoom + origin).astype(np.float32)
    cells = tuple(
        Cell(
            x=x,
            y=y,
            radius=radii[n],
            kind=_KINDS[kinds[n]],
            cut_by_edge=bool(survey.cut[n]),
            outline=outlines[n],
            probability=float(infection[n]),
            features=features[n],
        )
        for n, (x, y) in enumerate((survey.centres * zoom + origin).tolist())
    )
    diameter = float(survey.diameter * zoom.mean())
    return FoundCells(diameter, cells, quality.film_refusal(survey, chances, diameter))


def check_diameter(diameter: float | None) -> None:
    """Refuse a diameter that no usable photo has."""
    if diameter is not None and not SMALLEST_DIAMETER <= diameter <= 5000:
        raise UsageError(f"the diameter must be from {SMALLEST_DIAMETER} to 5000 pixels")
