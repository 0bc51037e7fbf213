"""How every command locks, owns and replaces its output folder.

A result is written out of sight, and then changes places with the earlier one. A journal lets that
exchange be undone, so the folder ends with one whole result whatever fails.
"""

import glob
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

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
from otsuseg.files.stored import fingerprint
from otsuseg.files.text import read_json
from otsuseg.progress import log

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
    part: str | None
    exclusive: bool
    overwrite: bool

    @property
    def work(self) -> Path:
        """For scratch files. Checkpoints here outlast a failure."""
        return self.path / (f".{self.part}{WORK}" if self.part else WORK)

    @property
    def staged(self) -> Path:
        """Where the result is written before `publish`."""
        return self.work / "staged"

    @property
    def _record(self) -> str:
        return f".{self.part}{RECORD}" if self.part else RECORD

    def publish(self) -> None:
        """Replace the earlier result with the staged one, or else keep both."""
        new = sorted(visible_files(self.staged, "**/*", hidden=True), key=_order)
        old = {
            *read_ownership(self.path, self._record).files,
            *self._occupied(),
            *new,
            self._record,
        }
        reason = None if self.exclusive else self._in_the_way(new)
        if not self.exclusive:  # Such a result is only ever replaced on request.
            files: dict[str, int | None] = {name: checksum(self.staged / name) for name in new}
            write_ownership(self.staged / self._record, Ownership(self.command, self.inputs, files))
            new.insert(0, self._record)
        present = sorted((n for n in old if (self.path / n).is_file()), key=_order, reverse=True)
        write_json(self.work / _JOURNAL, new)
        try:
            if reason:
                raise OtsusegError(reason)
            _move(present, self.path, self.work / "old")
            _move(new, self.staged, self.path)
        except OtsusegError as error:  # On Windows, a spreadsheet holds its file.
            self.roll_back()
            rescue = next(p for p in FirstFree(self.path / "new-result") if not p.exists())
            self.staged.rename(rescue)
            raise OtsusegError(f"{error}. Nothing was replaced; see {rescue}") from error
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

    def refusal(self) -> str | None:
        """Why writing here would lose something, or None."""
        if not self.exclusive:
            return self._in_the_way(())
        started = (self.work / _INPUTS).exists() and not (self.path / "model.json").exists()
        taken = self._occupied() if self.part else visible_files(self.path, "*", folders=True)
        if self.overwrite or started or not taken:
            return None
        return f"{self.path / self.part} exists" if self.part else f"{self.path} is not empty"

    def _occupied(self) -> list[str]:
        return [name for pattern in self.writes for name in visible_files(self.path, pattern)]

    def _in_the_way(self, names: Iterable[str]) -> str | None:
        if self.overwrite:
            return None
        earlier = read_ownership(self.path, self._record)
        present = [
            n for n in {*names, *self._occupied(), *earlier.files} if (self.path / n).is_file()
        ]
        if any(name in earlier.files and "/." not in f"/{name}" for name in present):
            if earlier.command != self.command:
                return f"{self.path / (self.part or '')} holds a result of {earlier.command}"
            if not set(earlier.inputs) <= set(self.inputs):
                return f"{self.path / (self.part or '')} holds the result of other inputs"
        theirs = sorted(
            n for n in present if "/." not in f"/{n}" and not earlier.owns(self.path, n)
        )
        if not theirs:
            return None
        return (
            f"{self.path} holds files that were edited, or that {self.command} did not write "
            f"({few(theirs, shown=3)})"
        )


@contextmanager
def claim(
    out: PathLike,
    *,
    command: str,
    inputs: Iterable[str] = (),
    writes: Collection[str] = (),
    part: str | None = None,
    exclusive: bool = False,
    overwrite: bool = False,
    option: str = "--out",
) -> Iterator[Output]:
    """Lock a folder for the block. `UsageError` if a result or a person's file would be lost.

    Args:
        out: The folder, or a `FirstFree` default.
        inputs: What the result is made from. It replaces one that was made from some of these.
        writes: Glob patterns of the files to come, so that a clash is found before the work.
        part: A name, for a result of a file or two that shares its folder with others.
        exclusive: Not even the result of the same inputs is replaced.
        overwrite: Replace whatever is in the way.
        option: How the user names `out`.
    """
    inputs, default = tuple(sorted(set(inputs))), isinstance(out, FirstFree)
    passed_over = None
    for path in out if isinstance(out, FirstFree) else [Path(out)]:
        output = Output(path, command, inputs, writes, part, exclusive, overwrite)
        with _locked(output) as busy:
            reason = busy or output.refusal()
            if default and (reason or _is_anothers_work(output)):
                passed_over = passed_over or reason
                continue
            if busy:
                raise OtsusegError(busy)
            if reason:
                raise UsageError(f"{reason}; choose another {option}, or add --overwrite")
            if passed_over:
                log.warning("Writing to %s, since %s.", path, passed_over)
            write_json(output.work / _INPUTS, inputs)
            for leftover in (output.staged, output.work / "old"):
                shutil.rmtree(leftover, ignore_errors=True)
            yield output
            _clear(output.work)
            return


def claim_file(path: Path, *, command: str, **options: Any) -> AbstractContextManager[Output]:
    """As `claim`, for one file. It is written as `staged / path.name`."""
    writes = [glob.escape(path.name)]
    return claim(path.parent, command=command, writes=writes, part=path.name[-100:], **options)


def places(*paths: PathLike | None) -> list[str]:
    """`inputs` that stay the same when their content is edited. No path is stored."""
    return [fingerprint(Path(path).resolve()) for path in paths if path is not None]


def contents(paths: Iterable[Path]) -> list[str]:
    """`inputs` that stay the same when moved. A photo's size and two pieces tell it apart."""
    found = []
    for path in paths:
        if path.is_file():
            with suppress(OSError), open(path, "rb") as file:
                start, size = file.read(2**13), file.seek(0, os.SEEK_END)
                file.seek(size // 2)
                found.append(fingerprint(size, start, file.read(2**13)))
    return found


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
    from filelock import FileLock, Timeout

    if output.path.is_file():
        raise UsageError(f"{output.path} is a file; output needs a folder")
    made, lock = not output.path.exists(), FileLock(output.work / _LOCK)
    try:
        output.work.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        yield f"{output.path / (output.part or '')} is in use by another command"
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
