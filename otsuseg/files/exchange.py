"""Let staged files change places with a folder's earlier ones, all or none.

A journal lets the exchange be undone, so the folder ends with one whole result whatever fails.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files.atomic import write_json
from otsuseg.files.ownership import is_inside
from otsuseg.files.text import read_json

STAGED, _OLD, _LOCK, _JOURNAL = "staged", "old", "lock", "journal.json"
_RESUMABLE = (".checkpoint", ".outcome")
# Readers take these to mean that the rest is complete, so they go first and come last.
_FINISHED = ("summary.json", "samples.csv", "patients.csv", "metrics.json", "model.json")
_CLUTTER = ("Thumbs.db", "desktop.ini")


def exchange(folder: Path, work: Path, old: Iterable[str]) -> None:
    """Replace the `old` files of `folder`, and any namesakes, with all that `work` has staged."""
    new = sorted(visible_files(work / STAGED, "**/*", hidden=True), key=_order)
    present = sorted((n for n in {*old, *new} if (folder / n).is_file()), key=_order, reverse=True)
    write_json(work / _JOURNAL, new)
    try:
        # Asked again one by one, since two spellings are one file where case is ignored.
        move((name for name in present if (folder / name).is_file()), folder, work / _OLD)
        move(new, work / STAGED, folder)
    except OtsusegError:  # On Windows, a spreadsheet holds its file.
        roll_back(folder, work)
        raise
    (work / _JOURNAL).unlink()
    for place in sorted({p for name in present for p in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # It stays if it holds anything.
            (folder / place).rmdir()


def roll_back(folder: Path, work: Path) -> None:
    """Undo an exchange that did not finish. It can itself be interrupted and repeated."""
    if (work / _JOURNAL).exists():
        new = [name for name in read_json(work / _JOURNAL) if is_inside(folder, name)]
        moved = [name for name in reversed(new) if not (work / STAGED / name).exists()]
        move([name for name in moved if (folder / name).exists()], folder, work / STAGED)
        old = visible_files(work / _OLD, "**/*", hidden=True)
        move(sorted(old, key=_order), work / _OLD, folder)
        (work / _JOURNAL).unlink()


@contextmanager
def locked(folder: Path, work: Path, *, wait: float = 0) -> Iterator[bool]:
    """Give whether the folder could be had. Afterwards only resumable work is left."""
    from filelock import FileLock, Timeout

    if folder.is_file():
        raise UsageError(f"{folder} is a file; output needs a folder")
    made, lock = not folder.exists(), FileLock(work / _LOCK)
    try:
        work.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=wait)
    except Timeout:
        yield False
        return
    except OSError as error:
        raise OtsusegError(f"cannot write {folder}: {error.strerror}") from error
    try:
        roll_back(folder, work)
        for leftover in (STAGED, _OLD):
            shutil.rmtree(work / leftover, ignore_errors=True)
        yield True
    finally:
        try:
            roll_back(folder, work)
            if not is_resumable(work):
                clear(work)
        finally:
            with suppress(OSError):  # While it is held, so that it is never the next holder's.
                (work / _LOCK).unlink()
            lock.release()
        with suppress(OSError):
            work.rmdir()
            if made:
                folder.rmdir()


def is_resumable(work: Path) -> bool:
    return any(path.suffix in _RESUMABLE for path in work.iterdir())


def clear(work: Path) -> None:
    for path in work.iterdir():
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != _LOCK:
            path.unlink()


def visible_files(
    folder: Path, pattern: str, *, hidden: bool = False, folders: bool = False
) -> list[str]:
    """Names relative to `folder`, without what a file manager leaves behind."""
    paths = (p.relative_to(folder) for p in folder.glob(pattern) if folders or p.is_file())
    return [
        path.as_posix()
        for path in paths
        if hidden or not (path.name in _CLUTTER or any(p.startswith(".") for p in path.parts))
    ]


def move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        try:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(source / name, target / name)
        except OSError as error:
            raise OtsusegError(f"cannot move {source / name}: {error.strerror}") from error


def _order(name: str) -> tuple[int, bool]:
    # Hidden markers are in place before any picture is, so that none is ever taken for input.
    name = name.rpartition("/")[2]
    return _FINISHED.index(name) if name in _FINISHED else -1, not name.startswith(".")
