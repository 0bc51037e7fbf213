"""The files behind photos. `count` leaves them where they are; uploads are kept in the folder."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from otsuseg.errors import ImageError
from otsuseg.files import atomic_file, write_bytes
from otsuseg.files.ownership import is_inside
from otsuseg.images import OUTPUT_MARKER, Image, decode_image, read_file
from otsuseg.samples.records import Photo

UPLOADS = "uploads"
EARLIER = "earlier"
"""Keeps the tables and reports of an earlier release as they were."""


class MissingPhotoError(ImageError):
    def __init__(self, photo: Photo) -> None:
        super().__init__(f"the photo {photo.name} is no longer where it was, or has changed")


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def paths_to(file: Path, folder: Path | None) -> tuple[str, ...]:
    """Both hold if the photos move with the results, and one if the results move alone."""
    absolute = os.path.abspath(file)
    with suppress(ValueError):  # On Windows, no path leads to another drive.
        return Path(os.path.relpath(absolute, os.path.abspath(folder or ""))).as_posix(), absolute
    return (absolute,)


def places_of(photo: Photo, folder: Path | None) -> list[Path]:
    """Where there is a file that may be the photo."""
    places = (Path(os.path.abspath(Path(folder or "", path))) for path in photo.paths)
    return [place for place in dict.fromkeys(places) if os.path.isfile(place)]


def read_content(photo: Photo, folder: Path | None) -> bytes:
    for place in places_of(photo, folder):
        with suppress(ImageError):
            if file_digest(content := read_file(place)) == photo.digest:
                return content
    raise MissingPhotoError(photo)


def read_photo(photo: Photo, folder: Path | None) -> Image:
    return decode_image(read_content(photo, folder))


def keep_upload(content: bytes, name: str, folder: Path) -> str:
    """Return its path in the folder. Call it in the transaction that stores the photo."""
    suffix = PurePosixPath(name).suffix.lower()
    path = f"{UPLOADS}/{secrets.token_hex(12)}{suffix * bool(re.fullmatch(r'.[a-z0-9]+', suffix))}"
    write_bytes(folder / UPLOADS / OUTPUT_MARKER, b"")
    with atomic_file(folder / path) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return path


def remove_own_files(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if (
            is_inside(folder, name)
            and name.startswith((f"{UPLOADS}/", f"{EARLIER}/"))
            and ".." not in name.split("/")
        ):
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # It stays if it holds anything.
                (folder / name).parent.rmdir()
