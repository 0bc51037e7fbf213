"""Claim a run folder, keep resumable work in it, and publish a run that is whole or absent."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import write_text
from otsuseg.runs.info import INFO_FILE, KERAS_FILE

_WORK, _REQUEST, _STAGED = ".work", "request", "staged"
_OPTIONAL_FILES = (KERAS_FILE, "trials.csv")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / _WORK
        self.staged = self.work / _STAGED
        """Where the run's files are written before ``publish``."""

    def publish(self) -> None:
        """``model.json`` marks a finished run, so the old one goes first and the new one last."""
        for name in (INFO_FILE, *_OPTIONAL_FILES):
            (self.path / name).unlink(missing_ok=True)
        for file in sorted(self.staged.iterdir(), key=lambda file: file.name == INFO_FILE):
            file.replace(self.path / file.name)


@contextmanager
def claim(out: Path | None, *, name: str, request: str, overwrite: bool) -> Iterator[RunFolder]:
    """Hold ``out``, or the first free ``runs/NAME``; an interrupted ``request`` gets its own."""
    if out:
        _check_usable(out, overwrite)
    numbered = (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1))
    for path in [out] if out else (path for path in numbered if _is_free(path, request)):
        run = RunFolder(path)
        try:
            run.work.mkdir(parents=True, exist_ok=True)
            lock = FileLock(run.work / "lock")
            lock.acquire(blocking=False)
        except Timeout:
            continue
        except OSError as error:
            raise OtsusegError(f"cannot write {path}: {error.strerror}") from error
        done = False
        try:
            write_text(run.work / _REQUEST, request)
            shutil.rmtree(run.staged, ignore_errors=True)
            yield run
            done = True
        finally:
            lock.release()
            if done or (
                not any(run.work.glob("*.checkpoint")) and not any(run.work.glob("*.outcome"))
            ):
                shutil.rmtree(run.work, ignore_errors=True)
                if not any(path.iterdir()):
                    path.rmdir()
        return
    raise OtsusegError(f"{out} is in use by another training")


def _check_usable(out: Path, overwrite: bool) -> None:
    if (out / INFO_FILE).exists():
        if not overwrite:
            raise UsageError(
                f"{out} holds a finished run; choose another --out, or add --overwrite"
            )
    elif out.is_file() or (_has_files(out) and not (out / _WORK).exists() and not overwrite):
        raise UsageError(f"{out} is not empty and not a run; choose another --out")


def _is_free(path: Path, request: str) -> bool:
    claimed = path / _WORK / _REQUEST
    if claimed.exists() and not (path / INFO_FILE).exists():
        return claimed.read_text() == request
    return not _has_files(path)


def _has_files(folder: Path) -> bool:
    return any(not entry.name.startswith(".") for entry in folder.glob("*"))
