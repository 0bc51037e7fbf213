"""Tell white cells from red cells, large parasites included, by their nucleus.

A nucleus is large, evenly dense, and of another colour than the red cells. A schizont or a
gametocyte can be as large and as dark, but it is grainy with chromatin and pigment.
"""

import cv2
import numpy as np

from otsuseg.images import Floats

# Sizes are in red-cell areas, and densities in red-cell densities.
_DENSE, _VERY_DENSE = 1.6, 3.5
_SMALL_NUCLEUS, _NUCLEUS, _LARGER_THAN_ANY_PARASITE = 0.3, 0.42, 0.9
_EVEN, _FAIRLY_EVEN = 0.2, 0.3
# A stack of red cells is as dense and as even, but keeps their colour to within this angle.
_SAME_COLOUR = np.cos(np.radians(4))


def is_white_cell(density: Floats, cell_density: Floats, outline: Floats, diameter: float) -> bool:
    """Judge one (N, 2) outline in (H, W, 3) optical density, where red cells are `diameter` wide.

    A parasite called white is lost from the count, so a doubtful cell stays a red cell.
    """
    corners = np.round(outline).astype(np.int32).clip(0, np.array(density.shape[1::-1]) - 1)
    x, y, width, height = cv2.boundingRect(corners)
    patch = density[y : y + height, x : x + width]
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [corners - (x, y)], 1)
    # The azure dyes of a nucleus absorb red and green light.
    depth = (patch[..., 0] + patch[..., 1]) / cell_density[:2].sum()
    nucleus = inside * (depth > _DENSE)
    red_cell_area = np.pi / 4 * diameter**2
    if cv2.countNonZero(nucleus) < _SMALL_NUCLEUS * red_cell_area:
        return False
    level = np.percentile(depth[nucleus > 0], 75)
    nucleus *= depth > 0.7 * level
    area = cv2.countNonZero(nucleus) / red_cell_area
    closed = cv2.morphologyEx(nucleus, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    core = patch[cv2.erode(closed, np.ones((5, 5), np.uint8), borderValue=0) > 0]
    if area < (_SMALL_NUCLEUS if level > _VERY_DENSE else _NUCLEUS) or not len(core):
        return False
    colour = np.median(core, axis=0)
    strength = np.linalg.norm(colour)
    likeness = colour @ cell_density / (strength * np.linalg.norm(cell_density))
    if likeness > _SAME_COLOUR and level < _VERY_DENSE:
        return False
    unevenness = np.percentile(np.linalg.norm(core - colour, axis=1), 90) / strength
    return bool(unevenness < (_FAIRLY_EVEN if area > _LARGER_THAN_ANY_PARASITE else _EVEN))
