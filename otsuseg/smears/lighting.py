"""Take the microscope out of a picture: its dark surround, its light and its stain colour."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Floats, Image, resized
from otsuseg.images.density import arcsinh, log_brightness
from otsuseg.images.scene import lit_area

_THUMBNAIL_SIDE = 480
_LIGHT_DEGREE = 4
_CLEAR, _EMPTY = 0.45, 0.88  # The darkest place, as a share of the glass.


@dataclass(frozen=True)
class Lighting:
    """How one field was lit and stained.

    Attributes:
        box: (left, top, right, bottom) of the lit part of the picture.
        view: (h, w) uint8 thumbnail of the box, 255 inside the eyepiece's circle.
        light: (h, w, 3) float32 thumbnail, the logarithm of the empty slide's brightness.
        cell_density: (3,) float32, optical density of a typical red cell in R, G and B.
    """

    box: tuple[int, int, int, int]
    view: NDArray[np.uint8]
    light: Floats
    cell_density: Floats

    def density(self, pixels: Image) -> Floats:
        """Return the optical density of the box, given at any scale; 0 outside the view."""
        size = pixels.shape[1::-1]
        density = cv2.resize(self.light, size) - log_brightness(pixels)
        return cv2.copyTo(density, self.view_at(size))

    def view_at(self, size: tuple[int, ...]) -> NDArray[np.uint8]:
        """Return the view as a 0 or 255 mask of this (width, height)."""
        return cv2.compare(cv2.resize(self.view, size), 200, cv2.CMP_GT)

    def shade(self, density: Floats) -> Floats:
        """Return (H, W) amounts of stain: 0 for the slide, 1 for a typical red cell."""
        return cv2.transform(density, self.cell_density[None] / (self.cell_density**2).sum())


def without_haze(image: Image) -> Image:
    """Take off the even light that washes a photo out; a clear one has something dark in it."""
    step = max(1, min(image.shape[:2]) // 350)
    sample = cv2.blur(image[::step, ::step], (2, 2))
    glass = np.percentile(sample[::4, ::4], 95, axis=(0, 1)).clip(1)
    darkest = min(cv2.minMaxLoc(c)[0] / g for c, g in zip(cv2.split(sample), glass, strict=True))
    if not _CLEAR < darkest < _EMPTY:
        return image
    wanted = np.interp(darkest, (_CLEAR, 0.6), (_CLEAR, 0.35))
    haze = (darkest - wanted) / (1 - wanted) * glass
    levels = (np.arange(256)[:, None] - haze) / (glass - haze) * glass
    return cv2.LUT(image, levels.clip(0, 255).astype(np.uint8)[None])


def measure_lighting(image: Image) -> Lighting:
    """Measure the lit area, the light and the red cells' colour of an (H, W, 3) RGB field."""
    height, width = image.shape[:2]
    thumbnail = resized(image, min(1, _THUMBNAIL_SIDE / max(height, width)))
    view = lit_area(thumbnail)
    x, y, w, h = cv2.boundingRect(view)
    across, down = width / view.shape[1], height / view.shape[0]
    left, top = int(x * across), int(y * down)
    box = left, top, max(left + 1, round((x + w) * across)), max(top + 1, round((y + h) * down))
    view, logs = view[y : y + h, x : x + w], log_brightness(thumbnail[y : y + h, x : x + w])
    light = _fit_light(logs, view)
    lit = (light - logs).reshape(-1, 3).compress(view.ravel(), axis=0)
    return Lighting(box, view, light, typical_density(lit))


def typical_density(densities: Floats) -> Floats:
    """Return the median of the stained rows of (N, 3) optical densities."""
    sample = densities[:: max(1, len(densities) // 4000)]
    shade = sample.mean(axis=1)
    # Capped, so that dark nuclei do not pull Otsu's threshold above pale red cells.
    ceiling = max(float(np.percentile(shade, 98)), 0.02)
    if (visible := shade > np.clip(0.1 * ceiling, 0.04, 0.06)).any():
        ceiling = min(ceiling, 2 * float(np.median(shade[visible])))
    levels = (np.clip(shade / ceiling, 0, 1) * 255).astype(np.uint8)
    threshold, _ = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)
    stained = sample[levels > threshold] if levels.max() > threshold else sample
    return np.asarray(np.maximum(np.median(stained, axis=0), 0.01), np.float32)


def stain_channels(density: Floats, cell_density: Floats) -> Floats:
    """Describe (H, W, 3) optical density without reference to the stain's colour.

    Returns (H, W, 2) float32: how much of the red cells' own colour a pixel holds, and how much
    of any other colour. A typical red cell is about (0.9, 0) and the empty slide (0, 0).
    """
    strength = float(np.linalg.norm(cell_density))
    axes = np.linalg.svd(cell_density[None])[2]
    axes[0] = cell_density / strength
    own, *others = cv2.split(cv2.transform(density, axes / strength))
    return arcsinh(cv2.merge([own, 2 * cv2.magnitude(*others)]))


def _fit_light(logs: Floats, view: NDArray[np.uint8]) -> Floats:
    """Fit a smooth surface to the brightest pixels, which needs no knowledge of the cell size."""
    height, width = view.shape
    rows = np.polynomial.legendre.legvander(np.linspace(-1, 1, height), _LIGHT_DEGREE)
    columns = np.polynomial.legendre.legvander(np.linspace(-1, 1, width), _LIGHT_DEGREE)
    ys, xs = np.nonzero(view)
    step = max(1, len(ys) // 3000) | 1
    ys, xs = ys[::step], xs[::step]
    down, across = np.nonzero(np.add.outer(*[np.arange(_LIGHT_DEGREE + 1)] * 2) <= _LIGHT_DEGREE)
    rows, columns = rows[:, down].T, columns[:, across].T
    terms = np.ascontiguousarray(rows[:, ys] * columns[:, xs])
    # Stiffness keeps the surface from sagging into a crowd of cells.
    stiffness = np.diag(2e-4 * (down + across) ** 2)
    # Capped, so that a white scale bar or a glint does not lift the surface.
    values = np.minimum(logs[ys, xs], np.percentile(logs[ys, xs], 98, axis=0)).T.copy()
    weights = np.ones(len(ys))
    # einsum keeps clear of BLAS, whose threads stall on small products when the cores are busy.
    for _ in range(10):
        weighted = terms * (weights / weights.sum())
        normal = np.einsum("in,jn->ij", weighted, terms) + stiffness
        fit = np.linalg.solve(normal, np.einsum("in,cn->ic", weighted, values))
        darkness = np.einsum("i,in->n", fit.mean(axis=1), terms) - values.mean(axis=0)
        tolerance = 0.01 + 0.1 * np.abs(darkness).mean()
        weights = 1e-4 + 1 / (1 + (np.maximum(darkness, 0) / tolerance) ** 4)
    profiles = (fit[:, None] * columns[..., None]).astype(np.float32, order="C")
    return np.einsum("iy,ixc->yxc", rows.astype(np.float32), profiles, order="C")
