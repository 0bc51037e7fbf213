"""What a picture shows and at what scale, told from the picture alone."""

import cv2
import numpy as np

from otsuseg.images.ranks import quantile
from otsuseg.segmentation.otsu import otsu_threshold

_BLACK = (24, 24, 24)  # not 0, because JPEG leaves noise in a black surround
_CUT_OUT_SURROUND = 0.03  # a disc leaves 21% of its box black; a cell at a field's edge, less
_FIELD_MIN_SIDE = 300
_FIELD_MIN_RADII = 9  # a picture this many cell radii across shows more than one cell
_SURVEY_SIDE = 640
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def shrink(image: np.ndarray, factor: int) -> np.ndarray:
    """Average `factor` x `factor` blocks of pixels, dropping the rows and columns left over."""
    height, width = image.shape[0] // factor, image.shape[1] // factor
    whole_blocks = image[: height * factor, : width * factor]
    return cv2.resize(whole_blocks, (width, height), interpolation=cv2.INTER_AREA)


def lit_region(image: np.ndarray) -> np.ndarray:
    """Return `uint8` (H, W): 255 inside the black surround, if there is one, and 0 on it.

    Black spots within the region belong to it: malaria pigment can be as dark as the surround.
    """
    lit = cv2.bitwise_not(cv2.inRange(image, (0, 0, 0), _BLACK))
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    # The outermost pixels are mixed with black.
    return cv2.erode(cv2.drawContours(lit, outlines, -1, 255, cv2.FILLED), _NEIGHBOURS)


def is_cut_out(image: np.ndarray, lit: np.ndarray) -> bool:
    """Tell one cell on black from cells on glass, which an eyepiece may also ring with black.

    `lit` is the `lit_region` of the image, at any size.
    """
    # Measured within the region's own box, so that a black frame is not taken for a surround.
    x, y, width, height = cv2.boundingRect(lit)
    if cv2.countNonZero(lit) >= (1 - _CUT_OUT_SURROUND) * width * height:
        return False
    rows, columns = (y, y + height - 1), (x, x + width - 1)
    if sum(lit.item(row, column) > 0 for row in rows for column in columns) > 2:
        return False
    side = min(image.shape[:2])
    return side < _FIELD_MIN_SIDE or not _shows_many_cells(image)


def cell_radius(image: np.ndarray) -> float:
    """Estimate the radius in pixels of cells on glass, to within a factor of about 1.5."""
    cells, _, factor = _survey(image)
    return _radius(cells) * factor


def _shows_many_cells(image: np.ndarray) -> bool:
    cells, lit, _ = _survey(image)
    # Parasites in one enlarged cell are small dark bodies too, but they cover little of it.
    area, covered = int(lit.sum()), int(cells.sum())
    return covered > 0.15 * area and area > (_FIELD_MIN_RADII * _radius(cells)) ** 2


def _survey(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return a small copy's dark bodies and lit region, and the factor by which it is smaller."""
    factor = max(1, round(min(image.shape[:2]) / _SURVEY_SIDE))
    small = shrink(image, factor)
    lit = lit_region(small) > 0
    green = cv2.GaussianBlur(small[..., 1], (0, 0), 1.5)
    if lit.any():
        # Without this, Otsu would part a large parasite from its cell, not cells from glass.
        green = np.maximum(green, int(quantile(green[lit].astype(np.float32), 0.2)))
    return (green <= otsu_threshold(green, region=lit)) & lit, lit, factor


def _radius(bodies: np.ndarray) -> float:
    if not bodies.any():
        return 0.0
    framed = cv2.copyMakeBorder(bodies.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = cv2.distanceTransform(framed, cv2.DIST_L2, 3)
    # 95% of a disc lies within 0.78 radii of its edge.
    return float(quantile(depth[framed.view(bool)], 0.95)) / 0.78
