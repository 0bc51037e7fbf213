"""A field's cell outlines with their labels, in the formats of other tools."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from otsuseg.images import Floats, encode_png
from otsuseg.labels.export import labelme_document, labelme_polygon
from otsuseg.labels.labelme import CHECKED_FLAG, ORIGIN_KEY
from otsuseg.labels.shapes import parse_shape

_COLOURS = {"uninfected": (0, 114, 178), "white_cell": (86, 180, 233)}
_PARASITE_COLOUR = (230, 159, 0)
_SUBPIXEL_BITS = 4
_TOLERANCE = 0.02  # Of a cell's radius; leaves few enough handles to drag.


@dataclass(frozen=True)
class Outline:
    """`corners` are (N, 2) x and y, where the first pixel's middle is at 0, 0."""

    number: int
    label: str
    x: float
    y: float
    corners: Floats
    probability: float | None

    @property
    def colour(self) -> tuple[int, int, int]:
        return _COLOURS.get(self.label, _PARASITE_COLOUR)


@dataclass(frozen=True)
class OutlinedField:
    """`image_path` leads from the exported file to the photo."""

    sample: str
    image: str
    image_path: str
    width: int
    height: int
    outlines: Sequence[Outline]

    def from_corner(self, outline: Outline) -> Floats:
        """For the tools that measure from the first pixel's corner."""
        return np.clip(outline.corners + 0.5, 0, (self.width, self.height)).astype(np.float32)


def as_geojson(field: OutlinedField) -> bytes:
    """QuPath's annotations. The rings are closed and wound as RFC 7946 asks."""
    features = []
    for outline in field.outlines:
        ring = field.from_corner(outline).astype(float).round(2).tolist()
        measured = {} if outline.probability is None else {"probability": outline.probability}
        properties = {
            "objectType": "annotation",
            "name": str(outline.number),
            "classification": {"name": outline.label, "color": outline.colour},
            "measurements": measured,
        }
        geometry = {"type": "Polygon", "coordinates": [ring + ring[:1]]}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def as_imagej(field: OutlinedField) -> bytes:
    """A set for the ROI Manager, with names such as `12-infected`."""
    import roifile

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for outline in field.outlines:
            name = f"{outline.number}-{outline.label}"
            region = roifile.ImagejRoi.frompoints(field.from_corner(outline), name=name)
            region.roitype = roifile.ROI_TYPE.POLYGON
            region.stroke_color = bytes((255, *outline.colour))
            archive.writestr(zipfile.ZipInfo(f"{name}.roi"), region.tobytes())
    return content.getvalue()


def as_labelme(field: OutlinedField) -> bytes:
    """It also lists each label with its cell's centre and its shape's, to tell edits by."""
    shapes, written = [], []
    for outline in field.outlines:
        corners = field.from_corner(outline)
        slack = _TOLERANCE * cv2.arcLength(corners, True) / (2 * np.pi)
        few = cv2.approxPolyDP(corners, slack, True).reshape(-1, 2).astype(float)
        shapes.append(labelme_polygon(few.round(1).tolist(), outline.label))
        middle = parse_shape(shapes[-1]).middle
        numbers = (round(value, 1) for value in (outline.x, outline.y, middle.real, middle.imag))
        written.append((outline.label, *numbers))
    document = labelme_document(shapes, field.image_path, field.height, field.width)
    origin = {"sample": field.sample, "image": field.image, "cells": written}
    return json.dumps(document | {"flags": {CHECKED_FLAG: False}, ORIGIN_KEY: origin}).encode()


def as_label_image(field: OutlinedField) -> bytes:
    """A 16-bit PNG in which each cell's pixels hold its number."""
    numbers = np.zeros((field.height, field.width), np.uint16)
    for outline in field.outlines:
        polygon = np.round(outline.corners * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(numbers, [polygon], outline.number, shift=_SUBPIXEL_BITS)
    return encode_png(numbers)


EXPORTS = {
    "geojson": (".geojson", as_geojson),
    "imagej": (".zip", as_imagej),
    "labelme": (".json", as_labelme),
    "labels": (".png", as_label_image),
}
