"""LabelMe's shapes, checked once and drawn to the same pixels as LabelMe's own export."""

import base64
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw

from otsuseg.errors import ImageError
from otsuseg.images import Mask, decode_image

MAX_SHAPE_POINTS = 20_000
MAX_COORDINATE = 100_000

BACKGROUND = "_background_"
"""LabelMe's label for a shape that cuts a hole in those drawn before it."""

_LINE_WIDTH, _POINT_RADIUS = 10, 5
# The fewest and the most points of each type.
_POINTS = {
    "polygon": (3, MAX_SHAPE_POINTS),
    "linestrip": (1, MAX_SHAPE_POINTS),
    "points": (1, MAX_SHAPE_POINTS),
    "point": (1, 1),
    "line": (2, 2),
    "circle": (2, 2),
    "rectangle": (2, 2),
    "mask": (2, 2),
    "oriented_rectangle": (4, 4),
}


@dataclass(frozen=True)
class Shape:
    """One drawn shape. Points are x, y in the upright picture."""

    label: str
    kind: str
    points: tuple[tuple[float, float], ...]
    patch: str | None = None
    """For the kind `mask`: a base64 PNG that fills the box between the two points."""

    @property
    def middle(self) -> complex:
        """x and y of the centre of its area, or of its points if it has none."""
        points = np.array(self.points[:1] if self.kind == "circle" else self.points) @ (1, 1j)
        following = np.roll(points, -1)
        areas = (points.conj() * following).imag
        if abs(areas.sum()) < 1:
            return complex(points.mean())
        return complex(((points + following) * areas).sum() / (3 * areas.sum()))


def parse_shape(record: Any) -> Shape:
    """Check one entry of a file's `shapes`. `ValueError` gives the cause."""
    if not isinstance(record, dict) or not isinstance(record.get("label"), str):
        raise ValueError("it has no label")
    kind, points = record.get("shape_type") or "polygon", record.get("points")
    if kind == "rotation":
        kind = "oriented_rectangle"  # X-AnyLabeling's name for it.
    if not isinstance(kind, str) or kind not in _POINTS:
        raise ValueError(f"the shape type {kind!r:.40} is none of {', '.join(_POINTS)}")
    if not isinstance(points, list) or not all(map(_is_point, points)):
        raise ValueError(f"its points are not [x, y] numbers within ±{MAX_COORDINATE:,}")
    if kind == "rectangle" and len(points) == 4:
        kind = "polygon"  # X-AnyLabeling saves all four corners.
    fewest, most = _POINTS[kind]
    if not fewest <= len(points) <= most:
        wanted = fewest if fewest == most else f"{fewest} to {most:,}"
        raise ValueError(f"a {kind} needs {wanted} points, and this has {len(points):,}")
    patch = record.get("mask") if kind == "mask" else None
    if kind == "mask" and not isinstance(patch, str):
        raise ValueError("it is a mask shape without mask data")
    return Shape(record["label"], kind, tuple((float(x), float(y)) for x, y in points), patch)


def rasterize(shapes: Iterable[Shape], size: tuple[int, int]) -> Mask:
    """Return the union of the shapes as a bool mask of `size` (height, width).

    `ValueError` names a mask shape whose data is damaged.
    """
    canvas = PIL.Image.new("L", size[::-1])
    pen = PIL.ImageDraw.Draw(canvas)
    for shape in shapes:
        _draw(pen, shape, ink=int(shape.label != BACKGROUND))
    return np.asarray(canvas) > 0


def _is_point(point: Any) -> bool:
    return (
        isinstance(point, list)
        and len(point) == 2
        and all(type(value) in (int, float) and abs(value) <= MAX_COORDINATE for value in point)
    )


def _draw(pen: PIL.ImageDraw.ImageDraw, shape: Shape, *, ink: int) -> None:
    points = shape.points
    match shape.kind:
        case "polygon" | "oriented_rectangle":
            pen.polygon(points, fill=ink)
        case "rectangle":
            xs, ys = zip(*points, strict=True)
            pen.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=ink)
        case "line" | "linestrip":
            pen.line(points, fill=ink, width=_LINE_WIDTH)
        case "circle":
            pen.circle(points[0], math.dist(*points), fill=ink)
        case "point" | "points":
            for point in points:
                pen.circle(point, _POINT_RADIUS, fill=ink)
        case "mask":
            corner = (round(points[0][0]), round(points[0][1]))
            pen.bitmap(corner, PIL.Image.fromarray(_patch(shape)), fill=ink)


def _patch(shape: Shape) -> Mask:
    try:
        return decode_image(base64.b64decode(shape.patch or "")).max(axis=2) > 0
    except (ValueError, ImageError) as error:
        raise ValueError(f"the mask shape {shape.label!r:.40} has bad data: {error}") from error
