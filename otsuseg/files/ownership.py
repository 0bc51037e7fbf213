"""The record by which an output folder says which command wrote which files, and from what."""

import os
import zlib
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

from otsuseg.errors import OtsusegError
from otsuseg.files.atomic import write_json
from otsuseg.files.stored import StoredFormat, from_record
from otsuseg.files.text import read_json

RECORD = ".otsuseg-files.json"
FORMAT = StoredFormat()
COUNT_LISTING_0_1 = ".count-files.json"


@dataclass(frozen=True)
class Ownership:
    """`files` maps each name, relative to the folder, to its checksum as it was written."""

    command: str = ""
    inputs: tuple[str, ...] = ()
    files: dict[str, int | None] = field(default_factory=dict)

    def owns(self, folder: Path, name: str) -> bool:
        """Whether the file is as the command wrote it."""
        return name in self.files and self.files[name] == checksum(folder / name)


def read_ownership(folder: Path, record: str = RECORD) -> Ownership:
    """Empty for a folder that no command has finished."""
    try:
        if (folder / record).is_file():
            found = from_record(Ownership, FORMAT.upgraded(read_json(folder / record)))
        elif record == RECORD and (folder / COUNT_LISTING_0_1).is_file():
            names = [*read_json(folder / COUNT_LISTING_0_1), COUNT_LISTING_0_1]
            found = Ownership("count", ("unknown",), dict.fromkeys(names))
        else:
            return Ownership()
        parents = {name: os.path.dirname(name) for name in found.files}
        inside = {parent for parent in set(parents.values()) if is_inside(folder, parent)}
        files = {
            name: value
            for name, value in found.files.items()
            if parents[name] in inside and not os.path.islink(f"{folder}/{name}")
        }
    except (TypeError, AttributeError) as error:
        raise OtsusegError(f"{folder} has a damaged record; choose another folder") from error
    return Ownership(found.command, found.inputs, files)


def write_ownership(path: Path, ownership: Ownership) -> None:
    write_json(path, {"format_version": FORMAT.version, **vars(ownership)})


def is_inside(folder: Path, name: str) -> bool:
    """A folder from someone else must not be able to name files elsewhere."""
    return (folder / name).resolve().is_relative_to(folder.resolve())


def checksum(path: Path) -> int:
    with open(path, "rb") as file:
        pieces = iter(lambda: file.read(2**20), b"")
        return reduce(lambda so_far, piece: zlib.crc32(piece, so_far), pieces, 0)
