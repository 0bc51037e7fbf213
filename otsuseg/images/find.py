"""Walk folders for pictures, in a fixed order."""

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import write_bytes
from otsuseg.files.exchange import visible_files
from otsuseg.files.output import Output

OUTPUT_MARKER = ".otsuseg-output"
"""A folder that holds this file is our own output, and is never read as part of a larger input."""

# Formats that cannot be read are listed too, so that they are named instead of passed over.
_PICTURE_SUFFIXES = tuple(
    f".{suffix}"
    for group in (
        "png jpg jpeg jpe jfif mpo tif tiff bmp dib webp gif avif jp2 j2k ppm pgm pnm tga",
        "btf tf2 tf8 apng jpx jpf j2c pbm pfm qptiff bif ims dv ics nrrd",
        "heic heif hif jxl psd xcf ico pcx exr dcm dng cr2 cr3 nef arw orf raf rw2 raw",
        "czi nd2 lif lsm oib oir vsi svs ndpi scn mrxs zvi",
    )
    for suffix in group.split()
)
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def find_images(
    root: Path,
    *,
    exclude: Iterable[Path] = (),
    suffixes: tuple[str, ...] = _PICTURE_SUFFIXES,
    depth: float = math.inf,
) -> Iterator[Path]:
    """Yield ``root`` if it is a file, or else every picture below it, sorted within each folder.

    Hidden files, system folders, folders with ``OUTPUT_MARKER`` and the ``exclude`` folders are
    passed over. Links are followed, except to a folder above themselves. A broken link
    may be a folder on a disk that is not mounted, so it is listed, and fails when it is read.
    """
    if not root.exists():
        raise UsageError(f"{root}: no such file or folder")
    if not root.is_dir():
        return iter([root])
    return _walk(root, frozenset(map(os.path.realpath, exclude)), suffixes, depth)


def hide_pictures(output: Output) -> None:
    """Keep later searches from taking our figures for input, unless that would hide a user's."""
    if not visible_files(output.path, "*", folders=True):
        write_bytes(output.path / OUTPUT_MARKER, b"")


def _walk(
    folder: Path, closed: frozenset[str], suffixes: tuple[str, ...], depth: float
) -> Iterator[Path]:
    closed |= {os.path.realpath(folder)}
    files, folders = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                    continue
                if entry.is_dir():
                    folders.append(entry.name)
                elif entry.name.lower().endswith(suffixes) or _is_broken_link(entry):
                    files.append(entry.name)
    except OSError as error:
        raise OtsusegError(f"cannot list {folder}: {error.strerror}") from error
    for name in sorted(files):
        yield folder / name
    for name in sorted(folders) if depth else ():
        child = folder / name
        if os.path.realpath(child) not in closed and not os.path.exists(child / OUTPUT_MARKER):
            yield from _walk(child, closed, suffixes, depth - 1)


def _is_broken_link(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() and not os.path.exists(entry)
