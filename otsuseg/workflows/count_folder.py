"""An output folder that is filled out of sight, and then replaces the earlier result at once."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from otsuseg.datasets.labelled import few
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_json, write_json

_STAGE, _LISTING = ".count.part", ".count-files.json"
# Readers take these to mean that the rest is complete, so they go first and come last.
_LAST = ("summary.json", "samples.csv", "patients.csv")


def own_files(folder: Path) -> set[Path]:
    """Return the files that an earlier count wrote in `folder`."""
    if not (folder / _LISTING).is_file():
        return set()
    names = read_json(folder / _LISTING)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise OtsusegError(f"{folder / _LISTING} is damaged; choose another output folder")
    paths = (folder / name for name in names)
    return {path for path in paths if path.resolve().is_relative_to(folder.resolve())}


def refuse_to_overwrite(folder: Path, paths: Iterable[Path]) -> None:
    """Fail if any of `paths` exists and was not written by an earlier count in `folder`."""
    own = own_files(folder)
    if foreign := sorted(str(path) for path in paths if path.is_file() and path not in own):
        raise UsageError(
            f"{folder} holds files that count did not put there ({few(foreign, shown=3)}); "
            "choose another folder"
        )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Give a hidden folder to fill. If the block ends well, its files replace the last count's."""
    stage = folder / _STAGE
    try:
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir(parents=True)
        yield stage
        _publish(stage, folder)
    except OSError as error:
        raise OtsusegError(f"cannot write to {folder}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _publish(stage: Path, folder: Path) -> None:
    old = own_files(folder)
    new = {folder / path.relative_to(stage) for path in stage.rglob("*") if path.is_file()}
    refuse_to_overwrite(folder, new)
    # Listed before anything moves, so that a rerun can clear up after a kill at any point.
    _write_listing(folder, old | new)
    for path in sorted(old, key=_order, reverse=True):
        path.unlink(missing_ok=True)
    for parent in sorted({p for path in old for p in path.parents if folder in p.parents})[::-1]:
        with suppress(OSError):  # It stays if the user keeps something there.
            parent.rmdir()
    for path in sorted(new, key=_order):
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(stage / path.relative_to(folder), path)
    _write_listing(folder, new)


def _order(path: Path) -> tuple[bool, bool]:
    # Hidden markers are in place before any picture is, so that none is ever taken for input.
    return path.name in _LAST, not path.name.startswith(".")


def _write_listing(folder: Path, paths: set[Path]) -> None:
    write_json(folder / _LISTING, sorted(path.relative_to(folder).as_posix() for path in paths))
