"""Check the output folders of `segment`, mark them, and account for what they hold."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, groupby
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_json, write_bytes, write_json
from otsuseg.images import OUTPUT_MARKER, find_images
from otsuseg.images.stamp import Stamp, read_stamp
from otsuseg.progress import log
from otsuseg.segmentation import REVISION
from otsuseg.workflows.segment.file import LABELME, SEGMENTED, Segmenter
from otsuseg.workflows.segment.names import output_stems, pictures_in

RECORD = ".otsuseg-segmented"
TABLE = "segmentation.csv"
_FORMAT = 1


def check_folders(source: Path, job: Segmenter) -> None:
    """Refuse folders in which outputs would mix with inputs or with each other. Writes nothing."""
    pictures = {"OUT": job.out} | {f"--{k}": f for k, f in job.sides.items() if k != LABELME}
    for folder in (job.out, *job.sides.values()):
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file; outputs need a folder")
    for (first, a), (second, b) in combinations({"IN": job.root, **pictures}.items(), 2):
        if _same(a, b):
            raise UsageError(f"{second} needs a folder of its own, and {b} is that of {first}")
    for name, folder in pictures.items():
        if _must_hide(folder, source, job) and not _can_hide(folder):
            raise UsageError(
                f"{name} would be {folder}, which holds other pictures; name a new folder"
            )
    for folder in job.sides.values():
        if source.is_dir() and job.out in folder.parents:
            twin = source / folder.relative_to(job.out)
            if twin.is_dir() and not (twin / OUTPUT_MARKER).exists() and _has_pictures(twin):
                raise UsageError(f"{folder} is where the segmented images of {twin} go")
    if (job.out / TABLE).exists() and not (job.out / RECORD).exists():
        raise UsageError(f"{job.out / TABLE} is in the way; move it, or name another folder")


def prepare_folders(source: Path, job: Segmenter) -> tuple[Segmenter, list[tuple[str, Stamp]]]:
    """Make the folders ready for a run.

    Returns the job with what earlier runs left added to it, and the stems and stamps of results
    that stay although this run will not write them.
    """
    record = _read_record(job.out)
    known = [(kind, job.out / place) for kind, place in record["sides"]]
    job = replace(job, former=tuple(side for side in known if side not in job.sides.items()))
    origin = zlib.crc32(os.fsencode(job.root))
    is_anothers, staying, going = source.is_dir() and record["input"] != origin, [], []
    changed = record["way"] != (job.method, REVISION)
    for stem, stamp, is_due in _earlier_results(source, job, due_too=is_anothers or changed):
        if is_anothers and not job.may_replace(stamp):
            raise UsageError(
                f"{job.out} holds results of another input, such as {stem}.png; "
                "name another folder, or add --overwrite"
            )
        if (is_due or source.is_dir()) and job.may_replace(stamp):
            going += [stem] * (
                not is_due or (stamp.method, stamp.revision) != (job.method, REVISION)
            )
        elif (stamp.method, stamp.revision) != (job.method, REVISION):
            raise UsageError(
                f"{job.out} holds images that were segmented in another way ({stamp.method}, "
                f"revision {stamp.revision}) from pictures that are gone or changed; "
                "name another folder"
            )
        elif not is_due:
            staying.append((stem, stamp))
    for stem in going:  # All at once, so that an interruption leaves no mixture.
        _remove(job, stem)
    if staying and source.is_dir():
        log.warning(
            "Kept %s results whose pictures are gone; --overwrite deletes them.", len(staying)
        )

    for folder in (job.out, *job.sides.values()):
        if _must_hide(folder, source, job) and _can_hide(folder):
            write_bytes(folder / OUTPUT_MARKER, b"")
    inside = {(k, f) for k, f in (*known, *job.sides.items()) if f.is_relative_to(job.out)}
    record = {
        "format": _FORMAT,
        "method": job.method,
        "revision": REVISION,
        "input": origin if record["input"] == origin or source.is_dir() or not staying else None,
        "sides": sorted((kind, f.relative_to(job.out).as_posix()) for kind, f in inside),
    }
    # The table is the sign of a finished run.
    (job.out / TABLE).unlink(missing_ok=True)
    write_json(job.out / RECORD, record)
    return job, staying


def _read_record(out: Path) -> dict[str, Any]:
    with suppress(OtsusegError, LookupError, TypeError, ValueError):
        record = read_json(out / RECORD)
        sides = [(kind, Path(place)) for kind, place in record["sides"]]
        inside = [(k, p) for k, p in sides if not p.anchor and ".." not in p.parts]
        way = record["method"], record["revision"]
        return {"input": record["input"], "way": way, "sides": inside}
    return {"input": None, "way": None, "sides": []}


def _earlier_results(
    source: Path, job: Segmenter, *, due_too: bool
) -> Iterator[tuple[str, Stamp, bool]]:
    """Yield the segmented images in OUT, and whether this run is due to write each."""
    if not job.out.is_dir():
        return
    for folder, paths in groupby(find_images(job.out), key=lambda path: path.parent):
        place = folder.relative_to(job.out)
        stems = output_stems(pictures_in(job.root / place))
        due = {stem for name, stem in stems if source.is_dir() or job.root / place / name == source}
        for path in paths:
            stamp = None if path.stem in due and not due_too else read_stamp(path)
            if stamp and stamp.kind == SEGMENTED and _lies_where_written(place / path.name, stamp):
                yield (place / path.stem).as_posix(), stamp, path.stem in due


def _lies_where_written(path: Path, stamp: Stamp) -> bool:
    """Tell it from a person's copy, and from the output of a run into a subfolder."""
    source = Path(stamp.source)
    stems = (source.stem.rstrip("_"), source.name)
    return path.parent == source.parent and path.stem.rstrip("_") in stems


def _remove(job: Segmenter, stem: str) -> None:
    job.remove_outputs(stem)
    # An emptied folder would look like a class.
    with suppress(OSError):
        for place in Path(stem).parents[:-1]:
            (job.out / place).rmdir()


def _must_hide(folder: Path, source: Path, job: Segmenter) -> bool:
    return job.out in folder.parents or source in folder.parents


def _can_hide(folder: Path) -> bool:
    """Whether a marker here would hide nothing but our own output from later searches."""
    if not folder.is_dir() or (folder / OUTPUT_MARKER).exists():
        return True
    return all(map(read_stamp, find_images(folder)))


def _has_pictures(folder: Path) -> bool:
    return next(find_images(folder), None) is not None


def _same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return str(first).casefold() == str(second).casefold()
