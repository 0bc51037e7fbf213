"""Stain contrast: how far each pixel's colour lies from the red cells' own, towards Giemsa's.

All of it is in optical density, the negative logarithm of brightness. There, exposure and white
balance are offsets, and a thick or overlapped cell is a multiple of one colour. That colour is
measured in each picture. Results are in units of the contrast floor: above 1 is surely stain.
"""

import cv2
import numpy as np

from otsuseg.images import is_gray
from otsuseg.segmentation.otsu import otsu_threshold

# Adding 16 levels keeps sensor noise in dark pixels from growing into large densities.
_DENSITY = -np.log(np.arange(256, dtype=np.float32) + 16)
# From R, G, B densities to purple (chromatin), blue (cytoplasm) and darkness.
_OPPONENTS = np.array([[-0.5, 1, -0.5], [0.5, 0, -0.5], [1 / 3, 1 / 3, 1 / 3]], np.float32)

_FLOOR_ON_BLACK = 0.165
_FLOOR_ON_GLASS = 0.11  # lower, because the glass tells how much of a colour is mere thickness
_FLOOR_OF_DARKNESS = 0.17
_FLOOR_OF_SPOTS = 0.3
_SPOT = np.ones((21, 21), np.uint8)
_SAMPLES = 4000
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def contrast_on_black(image: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Return the `float32` (H, W) contrast of one cell, whose pixels are non-zero in `lit`."""
    purple, blue, darkness = cv2.split(cv2.transform(cv2.LUT(image, _DENSITY), _OPPONENTS))
    sample = lit.ravel()[::5].nonzero()[0] * 5
    if sample.size == 0:
        return np.zeros_like(darkness)
    if is_gray(image):
        excess = np.maximum(darkness - _median(darkness.take(sample)), 0) / _FLOOR_OF_DARKNESS
        # In grey, only its place tells the cell's dark rim from stain.
        return cv2.copyTo(excess, cv2.erode(lit, _NEIGHBOURS))
    purple -= _median(purple.take(sample))
    blue -= _median(blue.take(sample))
    floor = max(_FLOOR_ON_BLACK, 4 * _median(np.abs(purple.take(sample))))
    return cv2.copyTo(_towards_stain(purple, blue), lit) / floor


def contrast_on_glass(image: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Return the `float32` (H, W) contrast of cells, about 55 px across, on their background."""
    smooth = cv2.GaussianBlur(image, (0, 0), 0.5)
    glass, inside = _bare_glass(smooth, lit)
    density = cv2.LUT(smooth, _DENSITY) - glass
    purple, blue, darkness = cv2.split(cv2.transform(density, _OPPONENTS))
    cells = np.flatnonzero((darkness > _palest_cell(darkness, inside)) & inside)
    if cells.size == 0:
        return np.zeros_like(darkness)
    sample = cells[:: 1 + cells.size // _SAMPLES]
    thickness = darkness.take(sample)

    def typical(values: np.ndarray) -> float:
        # Pale pixels count for more, so that a large parasite cannot pass for the cell colour.
        return float(np.quantile(values, 0.5, weights=1 / thickness, method="inverted_cdf"))

    level = typical(thickness)
    dark_floor = _FLOOR_OF_DARKNESS + 0.4 * level + 2 * typical(np.abs(thickness - level))
    dark = np.maximum(darkness - level, 0) / dark_floor
    if is_gray(image):
        return dark * inside

    thickest = 1.5 * float(np.quantile(thickness, 0.75))

    def excess(hue: np.ndarray) -> np.ndarray:
        slope = typical(hue.take(sample) / thickness)
        # Where cells share the stain's hue, only its strength tells it from an overlap.
        hue = hue - np.minimum(darkness * slope, thickest * abs(slope))
        # Heavily or unevenly stained cells differ more among themselves.
        return hue / (max(_FLOOR_ON_GLASS, 0.3 * level) + 3 * typical(np.abs(hue.take(sample))))

    # Blue is evidence among pink cells, and none among cells that are blue themselves.
    blue_weight = min(1.0, max(0.0, 0.55 - 3 * typical(blue.take(sample) / thickness)))
    # Stain absorbs red light, or darkens the cell. The colour fringes of a lens do neither.
    absorbs = np.clip(np.maximum(density[..., 0] / 1.5, darkness - level) / level, 0, 1)
    colored = _towards_stain(excess(purple), excess(blue) * blue_weight) * absorbs
    # Darkness may be pigment or only an overlap, so it can extend a body but not start one,
    # unless it is also a compact spot, much darker than the cell around it.
    spot = cv2.morphologyEx(np.maximum(darkness, level), cv2.MORPH_TOPHAT, _SPOT)
    spot /= _FLOOR_OF_SPOTS + 6 * np.quantile(spot.take(sample), 0.6)  # higher among ridged cells
    return np.maximum(colored, np.minimum(dark, np.maximum(spot, 1))) * inside


def _towards_stain(purple: np.ndarray, blue: np.ndarray) -> np.ndarray:
    return cv2.magnitude(np.maximum(purple, 0), np.maximum(blue, 0))


def _palest_cell(darkness: np.ndarray, inside: np.ndarray) -> float:
    """Return the darkness that parts cells from glass: about 0.15, and less in a faint smear."""
    hundredths = (np.clip(darkness, 0, 0.3) * 100).astype(np.uint8)
    return max(0.05, otsu_threshold(hundredths, region=inside) / 100)


def _median(values: np.ndarray) -> float:
    middle = values.size // 2
    values.partition(middle)  # several times quicker than np.median
    return float(values[middle])


def _bare_glass(image: np.ndarray, lit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the glass's density (H, W, 3), which follows uneven light, and where it is lit."""
    height, width = lit.shape
    size = (max(1, width // 4), max(1, height // 4))
    coarse = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    brightness = coarse.max(axis=2)
    bright = brightness > brightness.max() / 2
    in_eyepiece = min(size) > 40 and not bright[[0, 0, -1, -1], [0, -1, 0, -1]].any()
    # A closing four cells wide wipes out the cells. Darkness beyond the frame keeps it from
    # wiping out an eyepiece's dark ring as well.
    frame = 31 if in_eyepiece else 0
    framed = np.pad(coarse, ((frame, frame), (frame, frame), (0, 0)))
    bare = cv2.morphologyEx(framed, cv2.MORPH_CLOSE, np.ones((61, 61), np.uint8))
    bare = bare[frame : frame + size[1], frame : frame + size[0]]
    if in_eyepiece and bright.any():
        hull = cv2.convexHull(cv2.findNonZero(bright.view(np.uint8)))
        field = cv2.fillConvexPoly(np.zeros_like(brightness), hull, 255)
        # The ring's edge is blurred and tinted, so stay half a cell's radius away from it.
        field = cv2.erode(field, _NEIGHBOURS, iterations=4)
        lit = lit & cv2.resize(field, (width, height), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(cv2.LUT(bare, _DENSITY), (width, height)), lit > 0
