"""Cut the central cell out of a crop that still has its slide and neighbours around it."""

import cv2
import numpy as np

from otsuseg.images import Image, Mask
from otsuseg.images.density import log_brightness
from otsuseg.images.scene import BLACK, is_on_black

_WORKING_SIDE = 96
_MIN_DENSITY = 0.05


def isolate_cell(image: Image) -> Image:
    """Return the central cell of an (H, W, 3) RGB uint8 picture on black, in its bounding box.

    A clean cut-out, or a picture in which no cell can be told, is returned as it is.
    """
    mask = _mask(image)
    return image if mask is None else cut_out(image, mask)


def cell_mask(image: Image) -> Mask:
    """Return the (H, W) pixels that `isolate_cell` keeps, where they lie in the picture."""
    mask = _mask(image)
    return np.asarray(image.any(axis=2)) if mask is None else mask


def _mask(image: Image) -> Mask | None:
    if not is_on_black(image):
        return _mask_on_slide(image)
    return _mask_inside_smudged_edge(image) if _edge_is_smudged(image) else None


def _edge_is_smudged(image: Image) -> bool:
    """Whether JPEG or resizing has mixed a cut-out's black into its rim, where it mimics stain."""
    height = len(image)
    red, green, blue = cv2.split(image[height // 4 : height - height // 4 : max(1, height // 8)])
    rows = np.maximum(np.maximum(red, green), blue).tobytes()
    width = image.shape[1]
    darkened = []
    for start in range(0, len(rows), width):
        lit = rows[start : start + width].strip(b"\0")
        if len(lit) > 8:
            ends = ((lit[0], lit[3]), (lit[-1], lit[-4]))
            darkened += [outer <= BLACK or outer < 0.88 * inner for outer, inner in ends]
    return 2 * sum(darkened) > len(darkened)


def _mask_inside_smudged_edge(image: Image) -> Mask | None:
    brightness = np.maximum.reduce(cv2.split(image))
    lit = brightness[brightness > BLACK]
    if not lit.size:
        return None
    cell = _filled(brightness > 0.4 * np.median(lit)).view(np.uint8)
    cell = cv2.erode(cell, None, iterations=max(1, round(max(cell.shape) / 70)))
    return cell > 0 if cell.any() else None


def _mask_on_slide(image: Image) -> Mask | None:
    height, width = image.shape[:2]
    scale = _WORKING_SIDE / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    cell = _central_cell(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    if cell is None:
        return None
    smooth = cv2.GaussianBlur(cell.astype(np.uint8) * 255, (0, 0), 1)
    return cv2.resize(smooth, (width, height)) > 150


def cut_out(image: Image, mask: Mask) -> Image:
    """Return the pixels under an (H, W) mask on pure black, in their tight bounding box."""
    inside = mask.astype(np.uint8)
    x, y, width, height = cv2.boundingRect(inside)
    box = np.s_[y : y + height, x : x + width]
    # Pure black means "outside", so the darkest pigment is kept one level above it.
    return cv2.copyTo(np.maximum(image[box], 1), inside[box])


def _central_cell(image: Image) -> Mask | None:
    shade = log_brightness(cv2.GaussianBlur(image, (0, 0), 0.8)).mean(axis=2)
    density = np.percentile(shade, 98) - shade
    if (density > _MIN_DENSITY).mean() < 0.05:
        return None
    # Measured against the paler stained pixels, since a parasite is far darker than its cell.
    body = np.percentile(density[density > _MIN_DENSITY], 45)
    stained = _filled(density > max(_MIN_DENSITY, 0.45 * body))
    depth = cv2.distanceTransform(np.pad(stained, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    ys, xs = np.indices(depth.shape)
    off_centre = np.hypot(ys - depth.shape[0] / 2, xs - depth.shape[1] / 2)
    # The widest disc that fits in the stain and reaches the middle of the picture.
    merit = np.where(off_centre < depth + 4, depth - 0.5 * off_centre, -np.inf)
    y, x = np.unravel_index(merit.argmax(), merit.shape)
    if not np.isfinite(merit[y, x]) or depth[y, x] < 0.12 * min(depth.shape):
        return None
    piece = _piece_at(stained, y, x)
    # Without a notch it is one cell, however long; a neighbour would leave a notch on each side.
    if _deepest_notch(piece) < 0.2 * depth[y, x] and piece.sum() < 7 * depth[y, x] ** 2:
        return piece
    disc = np.hypot(ys - y, xs - x) < 1.2 * depth[y, x]
    # A parasite that the disc cuts through is kept whole.
    _, spots = cv2.connectedComponents((density > 2 * body).astype(np.uint8))
    parasites = np.isin(spots, spots[disc & (off_centre < 0.2 * _WORKING_SIDE)]) & (spots > 0)
    return _filled(piece & (disc | parasites))


def _deepest_notch(piece: Mask) -> float:
    hull = cv2.convexHull(cv2.findNonZero(piece.astype(np.uint8)))
    convex = cv2.fillConvexPoly(np.zeros(piece.shape, np.uint8), hull, 1)
    depth = cv2.distanceTransform(np.pad(convex, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    return float(depth[~piece].max(initial=0))


def _filled(mask: Mask) -> Mask:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, -1, 1, cv2.FILLED) > 0


def _piece_at(mask: Mask, y: np.intp, x: np.intp) -> Mask:
    _, pieces = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    return pieces == pieces[y, x]
