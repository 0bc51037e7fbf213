"""A field with its cells marked, and close-ups of single cells."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from otsuseg.images import Image, encode_jpeg, resized
from otsuseg.images.stamp import stamp_jpeg
from otsuseg.smears import Cell, CountedCell, Field, Label

_MARKED_DIAMETER = 64
_CLOSE_UP_SIDE = 144
_BLACK, _WHITE, _YELLOW, _BLUE = (0, 0, 0), (255, 255, 255), (255, 221, 0), (110, 200, 255)
_LIT = (24, 24, 24)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
# Each label has a shape of its own, so the marks read without colour and on paper.
_LEGEND = "box: infected   G: gametocyte   outline: uninfected   W: white cell   x: debris"


def marked_jpeg(image: Image, field: Field) -> bytes:
    return stamp_jpeg(encode_jpeg(mark_field(image, field)))


def mark_field(image: Image, field: Field) -> Image:
    """Return the photo's lit part, reduced to cells of about 64 px, with marks and a legend."""
    scale = 0.5 ** max(0, round(math.log2(field.diameter / _MARKED_DIAMETER)))  # Halving is quick.
    picture = resized(image, scale).copy()
    outlines = [np.round(c.cell.outline * scale).astype(np.int32) for c in field.cells]
    plain = [outlines[c.number - 1][::2].copy() for c in field.labelled(Label.UNINFECTED)]
    cv2.polylines(picture, plain, True, (60, 60, 60), 2)
    cv2.polylines(picture, plain, True, _WHITE, 1, cv2.LINE_AA)
    for counted in field.cells:
        x, y, reach = (
            round(v * scale) for v in (counted.cell.x, counted.cell.y, counted.cell.radius)
        )
        reach += 6
        for colour, width in ((_BLACK, 4), (_BLUE, 2)):
            if counted.label is Label.DEBRIS:
                cv2.drawMarker(picture, (x, y), colour, cv2.MARKER_TILTED_CROSS, 9, width - 1)
            elif counted.label is Label.WHITE_CELL:
                cv2.circle(picture, (x, y), reach, colour, width, cv2.LINE_AA)
        if counted.label in (Label.INFECTED, Label.GAMETOCYTE):
            for colour, width in ((_BLACK, 5), (_YELLOW, 2)):
                corners = (x - reach, y - reach), (x + reach, y + reach)
                cv2.rectangle(picture, *corners, colour, width)
        prefixes = {Label.INFECTED: "", Label.GAMETOCYTE: "G ", Label.WHITE_CELL: "W "}
        if counted.label in prefixes:
            _tag(picture, f"{prefixes[counted.label]}{counted.number}", x - reach, y - reach)
    x, y, width, height = cv2.boundingRect(cv2.inRange(picture, _LIT, _WHITE))
    picture = picture[y : y + height, x : x + width] if width else picture
    legend = np.full((28, picture.shape[1], 3), 255, np.uint8)
    size = min(0.55, picture.shape[1] / 1400)
    cv2.putText(legend, _LEGEND, (8, 19), _FONT, size, _BLACK, 1, cv2.LINE_AA)
    return np.vstack([picture, legend])


def close_up(image: Image, field: Field, counted: CountedCell) -> Image:
    """Return a square around one cell with its surroundings, which a reviewer needs to see."""
    cell = counted.cell
    side = round(max(1.7 * field.diameter, 2.6 * cell.radius))
    square = cv2.getRectSubPix(image, (side, side), (cell.x, cell.y))
    picture = resized(square, _CLOSE_UP_SIDE / side)
    zoom = _CLOSE_UP_SIDE / side
    # Set off from the cell, so that the line hides no parasite at the rim.
    outline = (cell.outline - (cell.x, cell.y)) * zoom * 1.12 + _CLOSE_UP_SIDE / 2
    for x, y in np.round(outline[::2]).astype(int).tolist():
        cv2.circle(picture, (x, y), 1, _BLACK, -1, cv2.LINE_AA)
    return picture


def close_ups(image: Image, field: Field, cells: Iterable[CountedCell]) -> dict[Cell, bytes]:
    return {counted.cell: encode_jpeg(close_up(image, field, counted)) for counted in cells}


def _tag(picture: Image, text: str, x: int, y: int) -> None:
    (width, height), _ = cv2.getTextSize(text, _FONT, 0.5, 1)
    x, y = max(x, 0), max(y, height + 6)
    cv2.rectangle(picture, (x, y - height - 6), (x + width + 6, y), _BLACK, cv2.FILLED)
    cv2.putText(picture, text, (x + 3, y - 4), _FONT, 0.5, _WHITE, 1, cv2.LINE_AA)
