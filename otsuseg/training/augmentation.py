"""Random changes to prepared training pictures, made with OpenCV outside the network's graph."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from otsuseg.cells.square import NEUTRAL
from otsuseg.images import Image
from otsuseg.runs.recipe import Augmentation, Recipe

_GREY = np.full((3, 3), 1 / 3)
_AROUND_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)


def augment(batch: NDArray[Any], recipe: Recipe, rng: Generator) -> NDArray[Any]:
    """A changed copy of (N, size, size, 3) ``uint8``.

    Geometry and colour change in every picture, and each kind of damage in half of them.
    """
    limits, size = recipe.augmentation, recipe.input.size
    if limits == Augmentation():
        return batch
    relative = recipe.input.normalization == "cell"
    fill = NEUTRAL if relative else 0
    recolours = limits.brightness or limits.contrast or limits.saturation or limits.hue
    result = np.empty_like(batch)
    for index, (image, warp) in enumerate(
        zip(batch, _warps(len(batch), size, limits, rng), strict=True)
    ):
        if limits.perspective:
            warp = _perspective(size, limits.perspective, rng) @ warp
            image = cv2.warpPerspective(image, warp, (size, size), borderValue=(fill,) * 3)
        else:
            image = cv2.warpAffine(image, warp[:2], (size, size), borderValue=(fill,) * 3)
        if recolours:
            image = _recolour(image, limits, NEUTRAL if relative else image.mean(), rng)
        if limits.channel_shuffle and rng.random() < limits.channel_shuffle:
            image = image.take(rng.permutation(3), axis=2)
        for name, damage in _DAMAGE.items():
            if (limit := getattr(limits, name)) and rng.random() < 0.5:
                image = damage(image, limit, fill, rng)
        result[index] = image
    return result


def _warps(count: int, size: int, limits: Augmentation, rng: Generator) -> NDArray[Any]:
    """(count, 3, 3) affine maps about the centre."""
    angle, shear = np.radians([[limits.rotation], [limits.shear]]) * rng.uniform(-1, 1, (2, count))
    flips = np.where(rng.random((count, 2)) < 0.5, -1, 1) ** np.array(
        [limits.flip_horizontal, limits.flip_vertical], int
    )
    scales = flips * rng.uniform(1 - limits.zoom, 1 + limits.zoom, (count, 1))
    turn = np.array(
        [[np.cos(angle), -np.sin(angle + shear)], [np.sin(angle), np.cos(angle + shear)]]
    )
    linear = turn.transpose(2, 0, 1) * scales[:, None, :]
    centre = (size - 1) / 2
    warps = np.tile(np.eye(3), (count, 1, 1))
    warps[:, :2, :2] = linear
    warps[:, :2, 2] = centre - centre * linear.sum(axis=2)
    warps[:, :2, 2] += size * rng.uniform(-limits.shift, limits.shift, (count, 2))
    return warps


def _perspective(size: int, limit: float, rng: Generator) -> NDArray[Any]:
    corners = np.array([[0, 0], [size, 0], [size, size], [0, size]], np.float32)
    moved = corners + (size * rng.uniform(-limit, limit, (4, 2))).astype(np.float32)
    return cv2.getPerspectiveTransform(corners, moved)


def _recolour(image: Image, limits: Augmentation, pivot: float, rng: Generator) -> Image:
    reach = np.array([limits.brightness, limits.contrast, limits.saturation])
    brightness, contrast, saturation = rng.uniform(1 - reach, 1 + reach)
    hue = np.radians(rng.uniform(-limits.hue, limits.hue))
    colour = _GREY + saturation * (np.cos(hue) * (np.eye(3) - _GREY) + np.sin(hue) * _AROUND_GREY)
    offset = np.full((3, 1), (1 - contrast) * pivot)
    return cv2.transform(image, brightness * np.hstack([contrast * colour, offset]))


def _elastic(image: Image, limit: float, fill: int, rng: Generator) -> Image:
    size = len(image)
    coarse = (size * limit * rng.standard_normal((12, 12, 2))).astype(np.float32)
    positions = np.indices((size, size), np.float32)[::-1].transpose(1, 2, 0)
    positions = positions + cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)
    return cv2.remap(image, positions, None, cv2.INTER_LINEAR, borderValue=(fill,) * 3)


def _blur(image: Image, limit: float, fill: int, rng: Generator) -> Image:
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.1 * limit, limit))


def _sharpen(image: Image, limit: float, fill: int, rng: Generator) -> Image:
    strength = rng.uniform(0, limit)
    return cv2.addWeighted(image, 1 + strength, cv2.GaussianBlur(image, (5, 5), 1), -strength, 0)


def _noise(image: Image, limit: float, fill: int, rng: Generator) -> Image:
    # OpenCV's generator is several times quicker; it is seeded from ours, for this thread alone.
    cv2.setRNGSeed(int(rng.integers(2**31)))
    grain = cv2.randn(np.empty(image.shape, np.int16), (0,) * 3, (rng.uniform(0, limit),) * 3)
    return cv2.add(image, grain, dtype=cv2.CV_8U)


def _pixel_dropout(image: Image, limit: float, fill: int, rng: Generator) -> Image:
    dropped = rng.random(image.shape[:2], np.float32) < rng.uniform(0, limit)
    return np.where(dropped[..., None], np.uint8(fill), image)


def _jpeg(image: Image, limit: float, fill: int, rng: Generator) -> Image:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(limit, 100))]
    return cv2.imdecode(cv2.imencode(".jpg", image[..., ::-1], quality)[1], cv2.IMREAD_COLOR_RGB)


_DAMAGE = {
    "elastic": _elastic,
    "blur": _blur,
    "sharpen": _sharpen,
    "noise": _noise,
    "pixel_dropout": _pixel_dropout,
    "jpeg": _jpeg,
}
