"""Recognise what `segment` wrote, so that it is never segmented twice.

The answer comes from the stamp inside each picture. It holds for files that were copied or
moved, and is not misled by raw images that someone keeps in the same folder.
"""

import os
from pathlib import Path

from otsuseg.images import OUTPUT_MARKER
from otsuseg.images.stamp import Stamp, read_stamp


def segmented_stamp(path: Path) -> Stamp | None:
    """Return the stamp (method, revision, source) of a segmented image, else None.

    A folder answers for its first PNG file. To catch a mixed folder, ask for each file.
    """
    file = _first_png(path) if path.is_dir() else path
    stamp = read_stamp(file) if file else None
    return stamp if stamp and stamp.kind == "segmented" else None


def segmented_with(path: Path) -> str | None:
    """Return the method with which `segment` wrote this file or folder, or None if it did not."""
    stamp = segmented_stamp(path)
    return stamp.method if stamp else None


def original_name(path: Path) -> str:
    """Return the name that a file had before `segment` made a PNG of it; else its own name."""
    stamp = segmented_stamp(path)
    return stamp.source.rpartition("/")[2] if stamp else path.name


def _first_png(root: Path) -> Path | None:
    for folder, subfolders, names in os.walk(root):
        visible = [name for name in names if name.endswith(".png") and not name.startswith(".")]
        if visible:
            return Path(folder, min(visible))
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and not Path(folder, name, OUTPUT_MARKER).exists()
        )
    return None
