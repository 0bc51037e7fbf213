"""Each object with its surroundings, at one scale and against the field's own red cells.

So the judge sees what a person does: that a cell is larger, grainier or of another colour than
its neighbours, whatever the stain.
"""

import cv2
import numpy as np

from otsuseg.images import Floats, Image
from otsuseg.images.density import against_red_cells, arcsinh

SIDE = 64
CELL_DIAMETER = 40

_SUBPIXEL_BITS = 4


def cell_windows(
    density: Floats, colour: Floats, centres: Floats, outlines: Floats, diameter: float
) -> Image:
    """Return (N, SIDE, SIDE, 4) uint8 around (N, 2) `centres`, for red cells `diameter` wide.

    The channels are the amount of the red cells' colour, two of any other colour, and the
    object's outline, filled with a level that tells how deep the field's stain is.
    """
    strength = float(np.linalg.norm(colour))
    amount, odd = against_red_cells(density, colour)
    parts = [(amount, 64, 40), *((part * (7 / strength**0.3), 44, 128) for part in odd)]
    planes = [cv2.add(arcsinh(part) * gain, zero, dtype=cv2.CV_8U) for part, gain, zero in parts]
    picture = cv2.merge([*planes, np.zeros_like(planes[0])])
    depth = int(np.clip(170 + 45 * np.log(strength), 50, 255))
    zoom = CELL_DIAMETER / diameter
    windows = np.empty((len(centres), SIDE, SIDE, 4), np.uint8)
    shifts = (SIDE - 1) / 2 - zoom * centres
    moves = np.dstack([np.broadcast_to(zoom * np.eye(2), (len(centres), 2, 2)), shifts])
    polygons = np.round((zoom * outlines + shifts[:, None]) * 2**_SUBPIXEL_BITS).astype(np.int32)
    for window, move, corners in zip(windows, moves, polygons, strict=True):
        cv2.warpAffine(picture, move, (SIDE, SIDE), window, borderValue=(40, 128, 128, 0))
        filled = cv2.fillPoly(
            np.zeros((SIDE, SIDE), np.uint8), [corners], depth, shift=_SUBPIXEL_BITS
        )
        window[..., 3] = filled
    return windows
