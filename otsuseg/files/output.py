"""How every command locks, owns and replaces its output folder.

A result is written out of sight, and then changes places with the earlier one.
"""

import glob
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files.atomic import write_bytes, write_json
from otsuseg.files.exchange import STAGED, clear, exchange, is_resumable, locked, visible_files
from otsuseg.files.ownership import (
    RECORD,
    Ownership,
    checksum,
    read_ownership,
    write_ownership,
)
from otsuseg.files.stored import fingerprint
from otsuseg.files.text import name_key, read_json
from otsuseg.progress import log

PathLike = str | os.PathLike[str]

WORK = ".work"
EDITED = "edited"
_INPUTS = "inputs.json"


class BusyError(OtsusegError):
    """Another command holds the folder."""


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
        return self.work / STAGED

    @property
    def _record(self) -> str:
        return f".{self.part}{RECORD}" if self.part else RECORD

    def publish(self) -> None:
        """Replace the earlier result with the staged one, or else keep both."""
        new = visible_files(self.staged, "**/*", hidden=True)
        old = [*read_ownership(self.path, self._record).files, *self._occupied(), self._record]
        reason = None if self.exclusive else self._in_the_way(new)
        if not self.exclusive:  # Such a result is only ever replaced on request.
            files: dict[str, int | None] = {name: checksum(self.staged / name) for name in new}
            write_ownership(self.staged / self._record, Ownership(self.command, self.inputs, files))
        try:
            if reason:
                raise OtsusegError(reason)
            exchange(self.path, self.work, old)
        except OtsusegError as error:
            rescue = next(p for p in FirstFree(self.path / "new-result") if not p.exists())
            self.staged.rename(rescue)
            raise OtsusegError(f"{error}. Nothing was replaced; see {rescue}") from error

    def amend(self, kept: Collection[str]) -> None:
        """As `publish`, for a result that lasts: its `kept` files stay as they are.

        A file in the way that a person has edited is first copied into `edited`.
        """
        earlier = read_ownership(self.path)
        new = {
            n: checksum(self.staged / n) for n in visible_files(self.staged, "**/*", hidden=True)
        }
        stays = {name: value for name, value in earlier.files.items() if name in kept}
        old = earlier.files.keys() - stays
        written = {name_key(name): earlier.files[name] for name in old}
        for name in () if self.overwrite else sorted({*old, *new}):
            ours = (earlier.files.get(name, written.get(name_key(name))), new.get(name))
            if (file := self.path / name).is_file() and checksum(file) not in ours:
                copy = next(
                    p / name for p in FirstFree(self.path / EDITED) if not (p / name).exists()
                )
                write_bytes(copy, file.read_bytes())
                log.warning("%s was edited, and is kept as %s.", file, copy)
        files = dict(sorted((stays | new).items()))
        write_ownership(self.staged / RECORD, Ownership(self.command, (), files))
        try:
            exchange(self.path, self.work, old)
        except OtsusegError as error:
            raise OtsusegError(f"{error}. Nothing is lost: close it, and try again") from error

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
    refusal: Callable[[Output], str | None] | None = None,
    wait: float = 0,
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
        refusal: Takes the place of `Output.refusal`, for a result that is added to.
        wait: Seconds to wait for another command to let go.
    """
    inputs, default = tuple(sorted(set(inputs))), isinstance(out, FirstFree)
    passed_over = None
    for path in out if isinstance(out, FirstFree) else [Path(out)]:
        output = Output(path, command, inputs, writes, part, exclusive, overwrite)
        with locked(path, output.work, wait=wait) as free:
            busy = None if free else f"{path / (part or '')} is in use by another command"
            reason = busy or (refusal or Output.refusal)(output)
            if default and (reason or _is_anothers_work(output)):
                passed_over = passed_over or reason
                continue
            if busy:
                raise BusyError(busy)
            if reason:
                raise UsageError(f"{reason}; choose another {option}, or add --overwrite")
            if passed_over:
                log.warning("Writing to %s, since %s.", path, passed_over)
            write_json(output.work / _INPUTS, inputs)
            yield output
            clear(output.work)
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


def _is_anothers_work(output: Output) -> bool:
    claimed = output.work / _INPUTS
    return is_resumable(output.work) and tuple(read_json(claimed)) != output.inputs
