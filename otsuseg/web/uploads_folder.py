"""A private temporary folder that goes with the server, even one that was killed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX, _LOCK, _READY = "otsuseg-uploads-", "running.lock", "ready"


@contextmanager
def uploads_folder() -> Iterator[Path]:
    """Also deletes the folders of servers that ended without clearing up."""
    for ready in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_READY}"):
        with suppress(OSError):  # Its server still holds the lock, or is another user's.
            with FileLock(ready.with_name(_LOCK), timeout=0):
                pass
            shutil.rmtree(ready.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK)),
    ):
        # Only now may a server that starts beside this one look at the folder.
        Path(folder, _READY).touch()
        yield Path(folder)
