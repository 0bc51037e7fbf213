"""Signs of a parasite in cells on glass, each measured against the picture's own red cells.

Sizes are in working pixels, of which a cell is about 44 across.
"""

import math
from collections.abc import Callable
from functools import reduce

import cv2
import numpy as np

from otsuseg.images import Floats, Image, resized
from otsuseg.images.density import against_red_cells, log_brightness
from otsuseg.images.ranks import quantile, weighted_medians
from otsuseg.images.scene import is_gray, lit_area
from otsuseg.segmentation.otsu import otsu_threshold

CELL_RADIUS = 22
FAINTEST = 0.35
"""The least contrast that is part of a parasite."""
Window = tuple[slice, slice]

_RIM, _TINTED_RIM = 4, 6
_PALEST = 0.35  # Of a red cell. In a deep stain, a parasite is much paler than its neighbours.
# From R, G, B densities to purple (chromatin), blue (cytoplasm) and darkness.
_OPPONENTS = np.array([[-0.6, 1.2, -0.6], [1, 0, -1], [1 / 3, 1 / 3, 1 / 3]], np.float32)
_SAMPLES = 4000
_FIELD = 9 * CELL_RADIUS  # A smaller picture shows only a few cells.
_BLACK_INK, _COLOURED_INK, _EDGE_OF_INK = 20, 170, 110


def signs_on_glass(image: Image, scale: float) -> tuple[Image, Callable[[Window], Floats]]:
    """Return the seeds at `scale`, and a way to the contrast that outlines them in a window."""
    density = _against_glass(resized(image, scale))
    colour = _red_cell_colour(density)
    seeds = _evidence(density, colour, gray=is_gray(image)) > 1

    def contrast(window: Window) -> Floats:
        stain = _contrast(density[window], colour)
        whole = tuple(slice(int(s.start / scale), math.ceil(s.stop / scale)) for s in window)
        # A late stage may be no darker or bluer than a red cell; its grain then outlines it.
        grainy = seeds[window] * np.float32(FAINTEST)
        return np.maximum(stain, grainy) * ~_near_ink(image[whole], stain.shape)

    return seeds.view(np.uint8), contrast


def _evidence(density: Floats, colour: Floats, *, gray: bool) -> Floats:
    """The strongest of three signs, each in units of what healthy cells reach."""
    depth = float(np.linalg.norm(colour))
    # Among a few cells, a large parasite must not pass for what is usual.
    few = min(density.shape[:2]) < _FIELD
    amount, odd = against_red_cells(density, colour, thickest=1.65 if few else 2)
    within, darkness = _depth_in_cells(amount), amount * depth
    inside = within > _RIM
    spot, grain = _spots(darkness), _grain(darkness, inside)
    tint = _towards_stain(*(cv2.GaussianBlur(hue, (7, 7), 1.5) for hue in odd))
    if gray:  # Only darkness is left to tell stain by.
        tint = (0.2 * (darkness - depth)).astype(np.float32)
    usual = _sample(spot, inside)
    roughness = max(0, float(quantile(usual, 0.9))) if usual.size else 0
    local = np.maximum(
        tint / (0.2 * depth + 2 * (min(roughness, 0.02) if few else roughness)),
        spot / (0.04 / depth**0.5 + 7.5 * roughness),
    )
    return np.maximum(local * (within > _TINTED_RIM), grain / (0.031 + 0.1 * roughness / depth))


def _contrast(density: Floats, colour: Floats) -> Floats:
    """How much more purple, blue or dark than a red cell."""
    depth = float(np.linalg.norm(colour))
    *hues, darkness = cv2.split(cv2.transform(density, _OPPONENTS))
    *usual_hues, usual_darkness = (_OPPONENTS @ colour).tolist()
    thickness = darkness / usual_darkness
    # Where cells share the stain's hue, only its strength tells it from an overlap.
    cells = np.minimum(thickness, 1.5)
    tint = _towards_stain(*(h - cells * u for h, u in zip(hues, usual_hues, strict=True)))
    excess = np.maximum(thickness - 1, 0)
    # Stain absorbs red light, or darkens the cell. The colour fringes of a lens do neither.
    absorbs = np.maximum(density[..., 0] / (1.5 * depth), excess).clip(max=1)
    return np.maximum(tint * absorbs, 0.45 * depth * excess) / (0.26 * (1 + depth))


def _towards_stain(purple: Floats, blue: Floats) -> Floats:
    return cv2.magnitude(np.maximum(purple, 0), np.maximum(blue, 0))


def _against_glass(image: Image) -> Floats:
    """Optical density (H, W, 3), which is 0 outside an eyepiece's circle."""
    height, width = image.shape[:2]
    coarse = resized(image, 1 / 4)
    # A closing four cells wide wipes out the cells, and follows uneven light.
    glass = cv2.blur(cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8)), (9, 9))
    density = cv2.resize(log_brightness(glass), (width, height))
    density -= log_brightness(image)
    if min(height, width) > _FIELD and not (view := lit_area(coarse)).all():
        view = cv2.erode(view, np.ones((7, 7), np.uint8))  # The ring's edge is blurred and tinted.
        density[cv2.resize(view, (width, height), interpolation=cv2.INTER_NEAREST) == 0] = 0
    return density


def _red_cell_colour(density: Floats) -> Floats:
    pixels = density.reshape(-1, 3)[:: max(1, density.size // (8 * _SAMPLES)) | 1]
    darkness = (pixels[:, 0] + pixels[:, 1] + pixels[:, 2]) / 3
    hundredths = (darkness.clip(0, 0.3) * 100).astype(np.uint8)[None]
    cells = darkness > max(0.05, otsu_threshold(hundredths, region=hundredths > 0) / 100)
    if not cells.any():
        return np.full(3, 0.1, np.float32)
    # Pale pixels count for more, so that a large parasite cannot pass for the cells' colour.
    colour = weighted_medians(pixels.compress(cells, axis=0), 1 / darkness[cells])
    return np.maximum(colour, 0.01, dtype=np.float32)


def _depth_in_cells(amount: Floats) -> Floats:
    """Each pixel's distance from the glass, or from the picture's edge."""
    cells = (cv2.GaussianBlur(amount, (3, 3), 0.8) > _PALEST).view(np.uint8)
    cells = cv2.copyMakeBorder(cells, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return cv2.distanceTransform(cells, cv2.DIST_L2, 3)[1:-1, 1:-1]


def _curvatures(darkness: Floats, sigma: float) -> list[Floats]:
    smooth = cv2.GaussianBlur(darkness, (7, 7), sigma)
    return [
        cv2.Sobel(smooth, cv2.CV_32F, *order, scale=sigma**2 / 4)
        for order in ((2, 0), (0, 2), (1, 1))
    ]


def _spots(darkness: Floats) -> Floats:
    """How much darker than its surroundings in every direction: chromatin is, an overlap is not."""
    xx, yy, xy = _curvatures(darkness, 1.3)
    return -(xx + yy) / 2 - cv2.magnitude((xx - yy) / 2, xy)


def _grain(darkness: Floats, inside: np.ndarray) -> Floats:
    """Stippling and pigment for the amount of stain, which tell a pale late stage."""
    xx, yy, xy = _curvatures(darkness, 0.9)
    weight = inside.astype(np.float32)
    total, stain = (
        cv2.blur(cv2.blur(part * weight, (11, 11)), (13, 13))
        for part in (cv2.sqrt(np.abs(xx * yy - xy * xy)), darkness)
    )
    return cv2.erode(total / (stain + 0.1) * weight, np.ones((5, 5), np.uint8))


def _sample(values: Floats, where: np.ndarray) -> Floats:
    step = max(1, values.size // (4 * _SAMPLES)) | 1
    return values.ravel()[::step][where.ravel()[::step]]


def _near_ink(image: Image, shape: tuple[int, ...]) -> np.ndarray:
    """Lettering and scale bars are blacker or purer in colour than any stain."""
    channels = cv2.split(image)
    most, least = reduce(cv2.max, channels), reduce(cv2.min, channels)
    inky = (most < _BLACK_INK) | (most - least > _COLOURED_INK)
    if not inky.any():
        return np.zeros(shape, bool)
    # Pigment can be as black and cytoplasm as blue, but no lens gives them so sharp an edge.
    step = cv2.morphologyEx(least, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    ink = (inky & (step > _EDGE_OF_INK)).view(np.uint8)
    ink = cv2.resize(ink * 255, shape[::-1], interpolation=cv2.INTER_AREA)
    return cv2.dilate(ink, np.ones((29, 29), np.uint8)) > 0  # As far as its grain spreads.
