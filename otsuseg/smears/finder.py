"""Find the red cells, white cells and debris in a photo of a thin film."""

import cv2
import numpy as np

from otsuseg.errors import UsageError
from otsuseg.images import Image, resized
from otsuseg.smears import quality
from otsuseg.smears.cells import Cell, FoundCells, Kind
from otsuseg.smears.lighting import measure_lighting, stain_channels
from otsuseg.smears.outlines import DETAIL, clip_to_view, distinct, separate_outlines, snap_to_edges
from otsuseg.smears.scale import SMALLEST_DIAMETER, estimate_diameter
from otsuseg.smears.sightings import WORKING_DIAMETER, sight_objects
from otsuseg.smears.white_cells import is_white_cell

# A cell with more of its outline on the edge of the view (6% of its area lost) is not judged.
_CUT = 0.25
# Glare or weak stain fades parasites along with their cells, until the classifier misses them.
_PALEST_USUAL_CELL, _MOST_CONTRAST = 0.28, 3.0


def find_cells(image: Image, *, diameter: float | None = None) -> FoundCells:
    """Find every object in an upright (H, W, 3) RGB uint8 field.

    `diameter` is a red cell's width in pixels, and is estimated by default. A picture that should
    not be counted gives a result with a `refusal`, beside whatever was seen in it.
    """
    check_diameter(diameter)
    if reason := quality.picture_refusal(image):
        return FoundCells(0, (), reason)
    lighting = measure_lighting(image)
    if reason := quality.colour_refusal(lighting.cell_density):
        return FoundCells(0, (), reason)
    left, top, right, bottom = lighting.box
    pixels = image[top:bottom, left:right]
    diameter = diameter or estimate_diameter(pixels, lighting)
    if diameter is None:
        return FoundCells(0, (), quality.NO_RED_CELLS)
    if reason := quality.size_refusal(pixels, diameter):
        return FoundCells(diameter, (), reason)

    fine = resized(pixels, DETAIL * WORKING_DIAMETER / diameter, multiple=DETAIL)
    density = lighting.density(fine)
    coarse = cv2.resize(density, None, fx=1 / DETAIL, fy=1 / DETAIL, interpolation=cv2.INTER_AREA)
    shade = lighting.shade(density)
    seen = distinct(sight_objects(stain_channels(coarse, lighting.cell_density)))
    seen = snap_to_edges(seen, shade)
    radii = seen.radii
    view = lighting.view_at(fine.shape[1::-1])
    seen, on_edge = clip_to_view(seen, view)
    outlines = separate_outlines(seen)
    whole = ~seen.is_debris & (on_edge <= _CUT)
    typical = 2 * float(np.median(radii[whole])) if whole.any() else WORKING_DIAMETER
    detailed = ((outlines + 0.5) * DETAIL - 0.5).astype(np.float32)

    def kind(n: int) -> Kind:
        if seen.is_debris[n]:
            return Kind.DEBRIS
        white = is_white_cell(density, lighting.cell_density, detailed[n], DETAIL * typical)
        return Kind.WHITE_CELL if white else Kind.RED_CELL

    zoom = np.array(pixels.shape[1::-1]) / coarse.shape[1::-1]
    origin = np.array([left, top]) + (zoom - 1) / 2
    contrast = min(float(_PALEST_USUAL_CELL / lighting.cell_density.max()), _MOST_CONTRAST)
    contrast = max(contrast, 1.0)
    cells = tuple(
        Cell(
            x=x,
            y=y,
            radius=float(radii[n] * zoom.mean()),
            kind=kind(n),
            cut_by_edge=bool(on_edge[n] > _CUT),
            outline=(outlines[n] * zoom + origin).astype(np.float32),
            contrast=contrast,
        )
        for n, (x, y) in enumerate((seen.centres * zoom + origin).tolist())
    )
    reason = quality.film_refusal(seen.only(whole), detailed[~seen.is_debris], shade, view)
    return FoundCells(float(typical * zoom.mean()), cells, reason)


def check_diameter(diameter: float | None) -> None:
    """Refuse a diameter that no usable photo has."""
    if diameter is not None and not SMALLEST_DIAMETER <= diameter <= 5000:
        raise UsageError(f"the diameter must be from {SMALLEST_DIAMETER} to 5000 pixels")
