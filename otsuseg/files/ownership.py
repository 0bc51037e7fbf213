"""The record by which an output folder says which command wrote which files, and from what."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path

from otsuseg.errors import OtsusegError
from otsuseg.files.atomic import write_json
from otsuseg.files.stored import StoredFormat, from_record
from otsuseg.files.text import read_json

RECORD = ".otsuseg-files.json"
FORMAT = StoredFormat()
_COUNT_LISTING_0_1 = ".count-files.json"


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
        elif record == RECORD and (folder / _COUNT_LISTING_0_1).is_file():
            names = [*read_json(folder / _COUNT_LISTING_0_1), _COUNT_LISTING_0_1]
            found = Ownership("count", ("unknown",), dict.fromkeys(names))
        else:
            return Ownership()
        files = {name: value for name, value in found.files.items() if is_inside(folder, name)}
    except (TypeError, AttributeError) as error:
        raise OtsusegError(f"{folder} has a damaged record; choose another folder") from error
    return Ownership(found.command, found.inputs, files)


def write_ownership(path: Path, ownership: Ownership) -> None:
    write_json(path, {"format_version": FORMAT.version, **vars(ownership)})


def is_inside(folder: Path, name: str) -> bool:
    """A folder from someone else must not be able to name files elsewhere."""
    return (folder / name).resolve().is_relative_to(folder.resolve())


def checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
