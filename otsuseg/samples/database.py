"""The SQLite file of a results folder. A change is on the disk once its transaction has ended."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError

FILE = "results.sqlite"
VERSION = 1
_SECONDS_TO_WAIT = 60

# Each `record` is the JSON of a dataclass, which grows by entries with defaults.
_TABLES = """
samples (id TEXT UNIQUE, owner TEXT, revision INTEGER, expires REAL, record TEXT,
    place INTEGER PRIMARY KEY);
photos (id INTEGER PRIMARY KEY AUTOINCREMENT, sample TEXT REFERENCES samples (id) ON DELETE CASCADE,
    pixels TEXT, record TEXT);
cells (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, cells BLOB, features BLOB);
close_ups (photo INTEGER REFERENCES photos ON DELETE CASCADE, place TEXT, jpeg BLOB,
    UNIQUE (photo, place));
corrections (id INTEGER PRIMARY KEY AUTOINCREMENT,
    photo INTEGER REFERENCES photos ON DELETE CASCADE, step INTEGER, record TEXT);
written (sample TEXT PRIMARY KEY REFERENCES samples (id) ON DELETE CASCADE, record TEXT,
    summary TEXT, review BLOB, cells BLOB);
notes (name TEXT PRIMARY KEY, record TEXT)
"""
_INDEXES = ("samples (owner)", "photos (sample)", "photos (pixels)", "corrections (photo)")
# A rollback journal, unlike a log, leaves one whole file to copy, and works on a shared drive.
# Deleted rows are overwritten, and a file from someone else cannot call functions.
_SETTINGS = ("foreign_keys=1", "synchronous=EXTRA", "secure_delete=1", "trusted_schema=0")


class Database:
    """One connection, for any number of threads. Without a folder it is in memory."""

    def __init__(self, folder: Path | None) -> None:
        self._name, self._lock = folder / FILE if folder else ":memory:", threading.RLock()
        with self._named_errors():
            self._connection = sqlite3.connect(
                self._name, timeout=_SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False
            )
        for setting in _SETTINGS:
            self.run(f"PRAGMA {setting}")
        if not self.run("PRAGMA user_version")[0][0]:
            self.run("PRAGMA auto_vacuum=FULL")
            with self.changing():
                for table in _TABLES.split(";"):
                    self.run(f"CREATE TABLE IF NOT EXISTS {table}")
                for number, index in enumerate(_INDEXES):
                    self.run(f"CREATE INDEX IF NOT EXISTS index_{number} ON {index}")
                self.run(f"PRAGMA user_version={VERSION}")
        if self.run("PRAGMA user_version")[0][0] > VERSION:
            raise OtsusegError(f"{folder} was written by a newer otsuseg; upgrade to open it")

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._named_errors():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def changing(self, *, writes: bool = True) -> Iterator[None]:
        """All or none of the block is stored, and nobody else changes anything meanwhile."""
        with self._lock, self._named_errors():
            if self._connection.in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE" if writes else "BEGIN")
            with self._connection:
                yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise OtsusegError(f"cannot use {self._name}: {error}") from error
