"""The one way in which a stored format grows.

A new entry gets a default in its dataclass, which says what older files meant. Any other change
appends a migration, and so raises the version.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from otsuseg.errors import OtsusegError

Record = dict[str, Any]


@dataclass(frozen=True)
class StoredFormat:
    """The first of `migrations` turns a record of version 1 into one of version 2, and so on."""

    migrations: tuple[Callable[[Record], Record], ...] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def upgraded(self, record: Record) -> Record:
        """Return the record as today's code would have written it."""
        version = record.get("format_version", 1)
        if version > self.version:
            raise OtsusegError("it was written by a newer otsuseg; upgrade to open it")
        for migrate in self.migrations[max(version, 1) - 1 :]:
            record = migrate(record)
        return record


def from_record[Stored](kind: type[Stored], record: Mapping[str, Any]) -> Stored:
    """Fill a dataclass. Unknown entries are passed over; `TypeError` names a missing one."""
    known = (field.name for field in fields(kind))  # type: ignore[arg-type]
    values = {name: record[name] for name in known if name in record}
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in values.items()})


def fingerprint(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:20]
