"""Outline every object in a photo of a thin film, and cut out the judge's windows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Floats, Image, resized
from otsuseg.inference.session import Session
from otsuseg.smears.lighting import Lighting
from otsuseg.smears.outlines import (
    DETAIL,
    clip_to_view,
    red_cell_colour,
    separate_outlines,
    sight_cells,
)
from otsuseg.smears.sightings import WORKING_DIAMETER, Sightings
from otsuseg.smears.windows import cell_windows

# A cell with more of its outline on the edge of the view (6% of its area lost) is not judged.
_CUT = 0.25


@dataclass(frozen=True)
class Survey:
    """The N objects of a field's lit part, on maps where a red cell is about 48 px wide.

    Attributes:
        seen: In pixels of the finder, which are `DETAIL` times larger.
        outlines: (N, corners, 2), with no part shared.
        radii: (N,) before the edge of the view or a neighbour has cut anything off.
        cut: (N,) whether the edge of the view cuts too much off.
        diameter: Of a typical red cell.
        colour: (3,) optical density of a typical red cell.
        shade: (H, W) amount of stain, 1 in a typical red cell.
        view: (H, W) uint8, 255 inside the eyepiece's circle.
    """

    seen: Sightings
    centres: Floats
    outlines: Floats
    radii: Floats
    cut: NDArray[np.bool_]
    diameter: float
    colour: Floats
    density: Floats
    shade: Floats
    view: Image

    def windows(self) -> Image:
        return cell_windows(self.density, self.colour, self.centres, self.outlines, self.diameter)


def survey_field(pixels: Image, lighting: Lighting, diameter: float, finder: Session) -> Survey:
    """`pixels` are those of the lighting's box, in which a red cell is about `diameter` wide."""
    fine = resized(pixels, DETAIL * WORKING_DIAMETER / diameter, multiple=DETAIL)
    density, view = lighting.density(fine), lighting.view_at(fine.shape[1::-1])
    seen = sight_cells(density, lighting, finder)
    radii, colour = DETAIL * seen.radii, red_cell_colour(seen, density, lighting.cell_density)
    seen, on_edge = clip_to_view(seen, view)
    whole = ~seen.is_debris & (on_edge <= _CUT)
    typical = 2 * float(np.median(radii[whole])) if whole.any() else DETAIL * WORKING_DIAMETER
    centres, outlines = (
        ((points + 0.5) * DETAIL - 0.5).astype(np.float32)
        for points in (seen.centres, separate_outlines(seen))
    )
    shade = lighting.shade(density)
    cut = on_edge > _CUT
    return Survey(seen, centres, outlines, radii, cut, typical, colour, density, shade, view)
