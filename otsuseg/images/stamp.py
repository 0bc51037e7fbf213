"""A stamp inside each PNG that `segment` writes, saying what the picture is and what it came from.

The stamp is the file's last text chunk and holds a checksum of the bytes before it. So a file
proves by itself, wherever it is copied, that it is ours and that nobody has edited it, and there
is no separate journal for a crash to leave out of step.
"""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

from otsuseg.files.stored import from_record

_TAG = b"tEXtotsuseg\0"
_END = b"\0\0\0\0IEND\xaeB`\x82"
_TAIL_BYTES = 16384  # more than the stamp of the longest path


@dataclass(frozen=True)
class Stamp:
    """What a written picture shows, and how it was made."""

    kind: str  # "segmented", "masks", "overlays" or "panels"
    method: str
    revision: int
    source: str  # relative to the input folder, with forward slashes
    source_checksum: int
    width: int
    height: int
    regions: int
    mask_pixels: int

    @property
    def made_by(self) -> str:
        return method_name(self.method, self.revision)

    @property
    def origin(self) -> tuple[str, int, str, int]:
        """All that decides the picture's pixels."""
        return self.method, self.revision, self.source, self.source_checksum


def method_name(method: str, revision: int) -> str:
    """Today's name for a method of that revision. Masks of two revisions must never be mixed."""
    return "stain-1" if (method, revision) == ("stain", 1) else method


def add_stamp(png: bytes, stamp: Stamp) -> bytes:
    """Return the PNG file `png` with `stamp` in it."""
    picture = png[: -len(_END)]
    record = vars(stamp) | {"checksum": zlib.crc32(picture)}
    chunk = _TAG + json.dumps(record, separators=(",", ":")).encode()
    return picture + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + _END


def stamp_in(data: bytes) -> Stamp | None:
    """Return the stamp in a file's bytes, or None if there is none or the file was changed."""
    start = data.rfind(_TAG, -_TAIL_BYTES)
    if start < 0 or not data.endswith(_END):
        return None
    try:
        record = json.loads(data[start + len(_TAG) : -len(_END) - 4])
        intact = record["checksum"] == zlib.crc32(data[: start - 4])
        return from_record(Stamp, record) if intact else None
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        return None


def read_stamp(path: Path) -> Stamp | None:
    """Return the stamp of the file at `path`; None if it has none or cannot be read."""
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        return None
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES))
            if _TAG not in file.read():
                return None
            file.seek(0)
            return stamp_in(file.read())
    except OSError:
        return None


def segmented_with(path: Path) -> str | None:
    """Return the method if the file is a segmented image, which is never segmented twice."""
    stamp = read_stamp(path)
    return stamp.made_by if stamp and stamp.kind == "segmented" else None


_JPEG_COMMENT = b"\xff\xfe\x00\x10otsuseg marked"


def stamp_jpeg(jpeg: bytes) -> bytes:
    """Say in a JPEG file that marks have been drawn on it."""
    return jpeg[:-2] + _JPEG_COMMENT + jpeg[-2:]


def is_our_output(data: bytes) -> bool:
    """Whether `segment` or `count` drew this picture, edited since or not."""
    return data[:-2].endswith(_JPEG_COMMENT) or _TAG in data[-_TAIL_BYTES:]
