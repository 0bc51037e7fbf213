"""Read LabelMe's JSON files, of any version."""

import base64
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from otsuseg.errors import ImageError, OtsusegError
from otsuseg.files import read_json, read_text
from otsuseg.files.text import name_key
from otsuseg.images import Image, Mask, decode_image
from otsuseg.labels.shapes import BACKGROUND, Shape, parse_shape, rasterize

MAX_FILE_BYTES = 64 * 2**20
MAX_FILE_POINTS = 200_000

ORIGIN_KEY = "otsuseg"
"""Marks a file that otsuseg wrote. LabelMe keeps keys that it does not know."""

CHECKED_FLAG = "checked"
"""A tick box in LabelMe, for a person who finds generated shapes right as they are."""


@dataclass(frozen=True)
class Annotation:
    """One LabelMe file."""

    path: Path
    shapes: tuple[Shape, ...]
    image_path: str
    """As the file states it, with forward slashes."""
    image_data: str | None = field(repr=False)
    height: int | None
    width: int | None
    unedited: bool
    """Whether `segment` wrote these very shapes and nobody has checked them."""
    checked: bool = False
    origin: dict[str, Any] = field(default_factory=dict, repr=False)
    """What otsuseg noted in it."""

    @property
    def labels(self) -> set[str]:
        """The labels in use, in lower case."""
        return {plain_label(shape.label) for shape in self.shapes if shape.label != BACKGROUND}

    def embedded_image(self) -> Image:
        """Decode the picture that is stored in the file."""
        try:
            return decode_image(base64.b64decode(self.image_data or ""))
        except (ValueError, ImageError) as error:
            raise OtsusegError(f"{self.path}: its imageData is not usable: {error}") from error

    def mask(self, size: tuple[int, int], *, labels: Collection[str]) -> Mask:
        """Draw the shapes that have one of `labels`, for a picture of `size` (height, width)."""
        stated = (self.height or size[0], self.width or size[1])
        if stated != size:
            raise OtsusegError(
                f"{self.path}: drawn on a picture of {stated[1]}x{stated[0]} pixels, "
                f"but its image has {size[1]}x{size[0]}"
            )
        wanted = {BACKGROUND, *map(plain_label, labels)}
        try:
            return rasterize((s for s in self.shapes if plain_label(s.label) in wanted), size)
        except ValueError as error:
            raise OtsusegError(f"{self.path}: {error}") from error


def plain_label(label: str) -> str:
    """`Parasite ` and `parasite` are one label, typed twice."""
    return name_key(label.strip())


def read_labelme(path: Path) -> Annotation:
    """Read and check a LabelMe file. Errors name the file, and the shape if one is at fault."""
    document = _read_document(path)
    shapes = []
    for number, record in enumerate(document["shapes"], 1):
        try:
            shapes.append(parse_shape(record))
        except ValueError as error:
            label = f" ({record.get('label')!r:.40})" if isinstance(record, dict) else ""
            raise OtsusegError(f"{path}: shape {number}{label}: {error}") from error

    def entry(key: str, *kinds: type) -> Any:
        value = document.get(key)
        if value is not None and type(value) not in kinds:
            raise OtsusegError(f"{path}: {key} cannot be {value!r:.40}")
        return value

    origin, flags = entry(ORIGIN_KEY, dict) or {}, entry("flags", dict) or {}
    return Annotation(
        path=path,
        shapes=tuple(shapes),
        image_path=(entry("imagePath", str) or "").replace("\\", "/"),
        image_data=entry("imageData", str) or None,
        height=entry("imageHeight", int, float),
        width=entry("imageWidth", int, float),
        unedited=origin.get("shapes") == fingerprint(shapes) and not flags.get(CHECKED_FLAG),
        checked=bool(flags.get(CHECKED_FLAG)),
        origin=origin,
    )


def _read_document(path: Path) -> dict[str, Any]:
    """Parse a LabelMe file within the limits, without looking into its shapes."""
    # Counted first, since parsed points take twenty times the room of their text.
    text = read_text(path, max_bytes=MAX_FILE_BYTES)
    if text.count("[") + text.count("{") > MAX_FILE_POINTS or text.count(",") > 4 * MAX_FILE_POINTS:
        raise OtsusegError(f"{path}: over the limit of {MAX_FILE_POINTS:,} points in a file")
    document = read_json(path, max_bytes=MAX_FILE_BYTES)
    if not isinstance(document, dict) or not isinstance(document.get("shapes"), list):
        raise OtsusegError(f"{path}: not a LabelMe file, since it has no list of shapes")
    return document


def fingerprint(shapes: Iterable[Shape]) -> int:
    """A checksum of the geometry alone: saving again, renaming or reordering does not change it."""
    return zlib.crc32(repr(sorted((shape.kind, shape.points) for shape in shapes)).encode())
