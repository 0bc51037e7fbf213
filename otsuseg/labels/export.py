"""Write masks as LabelMe polygons that a person can open and correct."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import cv2

from otsuseg.errors import OtsusegError
from otsuseg.files import read_json, write_text
from otsuseg.images import Mask
from otsuseg.labels.labelme import CHECKED_FLAG, ORIGIN_KEY, fingerprint
from otsuseg.labels.shapes import Shape
from otsuseg.segmentation import find_contours

_TOLERANCE = 0.75  # pixels; halves the handles that a person has to drag


def write_labelme(
    path: Path, mask: Mask, *, image_path: str | os.PathLike[str], generated: bool = True
) -> None:
    """Write each object of a bool (H, W) mask as a `parasite` polygon, with any holes filled.

    Args:
        image_path: Stored as given, so it should be relative to the folder of `path`.
        generated: Adds the fingerprint by which `validate` refuses shapes that nobody has edited.
    """
    shapes = [_polygon(contour) for contour in find_contours(mask)]
    document = labelme_document(shapes, image_path, *mask.shape)
    if generated:
        document["flags"] = {CHECKED_FLAG: False}
        drawn = (Shape("", "polygon", tuple(map(tuple, shape["points"]))) for shape in shapes)
        document[ORIGIN_KEY] = {"shapes": fingerprint(drawn), "file": _checksum(document)}
    write_text(path, json.dumps(document) + "\n")


def is_untouched(path: Path) -> bool:
    """Whether the file holds just what `write_labelme` generated, so that replacing it is safe."""
    try:
        document = read_json(path)
        return document.pop(ORIGIN_KEY)["file"] == _checksum(document)
    except OtsusegError, LookupError, TypeError, AttributeError:
        return False


def _checksum(document: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(document).encode())


def labelme_document(
    shapes: list[dict[str, Any]], image_path: str | os.PathLike[str], height: int, width: int
) -> dict[str, Any]:
    return {
        "version": "5.7.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": Path(image_path).as_posix(),
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }


def _polygon(contour: Any) -> dict[str, Any]:
    corners = cv2.approxPolyDP(contour, _TOLERANCE, closed=True).reshape(-1, 2)
    return labelme_polygon(corners.astype(float).tolist(), "parasite")


def labelme_polygon(points: list[list[float]], label: str) -> dict[str, Any]:
    return {
        "label": label,
        # LabelMe wants three points even of a dot or a hairline.
        "points": points + points[-1:] * (3 - len(points)),
        "group_id": None,
        "description": "",
        "shape_type": "polygon",
        "flags": {},
        "mask": None,
    }
