"""How every command locks, owns and replaces its output folder.

A result is written out of sight, and then changes places with the earlier one. A journal lets that
exchange be undone, so the folder ends with one whole result whatever fails.
"""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files.atomic import write_json
from otsuseg.files.ownership import (
    RECORD,
    Ownership,
    checksum,
    is_inside,
    read_ownership,
    write_ownership,
)
from otsuseg.files.text import read_json

PathLike = str | os.PathLike[str]

WORK = ".work"
_LOCK, _INPUTS, _JOURNAL = "lock", "inputs.json", "journal.json"
_RESUMABLE = (".checkpoint", ".outcome")
# Readers take these to mean that the rest is complete, so they go first and come last.
_FINISHED = ("summary.json", "samples.csv", "patients.csv", "metrics.json", "model.json")
_CLUTTER = ("Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class FirstFree:
    """A default folder: where it holds other results, `name-2`, `name-3`... stand in for it."""

    path: Path

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __iter__(self) -> Iterator[Path]:
        yield self.path
        yield from (self.path.with_name(f"{self.path.name}-{number}") for number in count(2))


@dataclass(frozen=True)
class Output:
    """A folder that one command holds. See `claim`."""

    path: Path
    command: str
    inputs: tuple[str, ...]
    writes: Collection[str]
    overwrite: bool

    @property
    def work(self) -> Path:
        """For scratch files. Checkpoints here outlast a failure."""
        return self.path / WORK

    @property
    def staged(self) -> Path:
        """Where the result is written before `publish`."""
        return self.work / "staged"

    def publish(self) -> None:
        """Replace the earlier result with the staged one."""
        new = sorted(visible_files(self.staged, "**/*", hidden=True), key=_order)
        if reason := self._in_the_way(new):
            raise UsageError(reason)
        files: dict[str, int | None] = {name: checksum(self.staged / name) for name in new}
        write_ownership(self.staged, Ownership(self.command, self.inputs, files))
        names = {*read_ownership(self.path).files, *self._occupied(), *new, RECORD}
        old = sorted((n for n in names if (self.path / n).is_file()), key=_order, reverse=True)
        write_json(self.work / _JOURNAL, [RECORD, *new])
        _move(old, self.path, self.work / "old")
        _move([RECORD, *new], self.staged, self.path)
        (self.work / _JOURNAL).unlink()
        for place in sorted({p for name in old for p in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # It stays if it holds anything.
                (self.path / place).rmdir()

    def roll_back(self) -> None:
        """Undo a `publish` that did not finish. It can itself be interrupted and repeated."""
        if (self.work / _JOURNAL).exists():
            new = [name for name in read_json(self.work / _JOURNAL) if is_inside(self.path, name)]
            moved = [name for name in reversed(new) if not (self.staged / name).exists()]
            _move([name for name in moved if (self.path / name).exists()], self.path, self.staged)
            old = visible_files(self.work / "old", "**/*", hidden=True)
            _move(sorted(old, key=_order), self.work / "old", self.path)
            (self.work / _JOURNAL).unlink()

    def refusal(self, *, exclusive: bool) -> str | None:
        """Why writing here would lose something, or None."""
        if self.overwrite:
            return None
        if exclusive:
            started = (self.work / _INPUTS).exists() and not (self.path / "model.json").exists()
            if visible_files(self.path, "*", folders=True) and not started:
                return f"{self.path} is not empty; choose another --out, or add --overwrite"
            return None
        return self._in_the_way(self._occupied())

    def _occupied(self) -> list[str]:
        return [name for pattern in self.writes for name in visible_files(self.path, pattern)]

    def _in_the_way(self, names: Iterable[str]) -> str | None:
        earlier = read_ownership(self.path)
        present = (name for name in {*names, *earlier.files} if (self.path / name).is_file())
        theirs = sorted(name for name in present if not earlier.owns(self.path, name))
        if self.overwrite or not theirs:
            return None
        return (
            f"{self.path} holds files that were edited, or that {self.command} did not write "
            f"({few(theirs, shown=3)}); choose another folder"
        )


@contextmanager
def claim(
    out: PathLike,
    *,
    command: str,
    inputs: Iterable[str] = (),
    writes: Collection[str] = (),
    exclusive: bool = False,
    overwrite: bool = False,
) -> Iterator[Output]:
    """Lock a folder for the block. `UsageError` if a result or a person's file would be lost.

    Args:
        out: The folder, or a `FirstFree` default.
        inputs: What the result is made from.
        writes: Glob patterns of the files to come, so that a clash is found before the work.
        exclusive: The folder must hold nothing, not even an earlier result.
        overwrite: Replace whatever is in the way.
    """
    inputs, default = tuple(sorted(inputs)), isinstance(out, FirstFree)
    for path in out if isinstance(out, FirstFree) else [Path(out)]:
        output = Output(path, command, inputs, writes, overwrite)
        with _locked(output) as busy:
            reason = busy or output.refusal(exclusive=exclusive)
            if default and (reason or _is_anothers_work(output)):
                continue
            if reason:
                raise (OtsusegError if busy else UsageError)(reason)
            write_json(output.work / _INPUTS, inputs)
            shutil.rmtree(output.staged, ignore_errors=True)
            yield output
            _clear(output.work)
            return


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


@contextmanager
def _locked(output: Output) -> Iterator[str | None]:
    """Give the reason if the folder cannot be had. Afterwards only resumable work is left."""
    if output.path.is_file():
        raise UsageError(f"{output.path} is a file; output needs a folder")
    made, lock = not output.path.exists(), FileLock(output.work / _LOCK)
    try:
        output.work.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        yield f"{output.path} is in use by another command"
        return
    except OSError as error:
        raise OtsusegError(f"cannot write {output.path}: {error.strerror}") from error
    try:
        output.roll_back()
        yield None
    finally:
        try:
            output.roll_back()
            if not _is_resumable(output.work):
                _clear(output.work)
        finally:
            lock.release()
        with suppress(OSError):
            (output.work / _LOCK).unlink(missing_ok=True)
            output.work.rmdir()
            if made:
                output.path.rmdir()


def _is_resumable(work: Path) -> bool:
    return any(path.suffix in _RESUMABLE for path in work.iterdir())


def _is_anothers_work(output: Output) -> bool:
    claimed = output.work / _INPUTS
    return _is_resumable(output.work) and tuple(read_json(claimed)) != output.inputs


def _clear(work: Path) -> None:
    for path in work.iterdir():
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != _LOCK:
            path.unlink()


def _move(names: Iterable[str], source: Path, target: Path) -> None:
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
