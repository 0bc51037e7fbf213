"""Segment a picture, or a tree of them, into a folder that is ready for training."""

import os
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import csv_writer
from otsuseg.files.output import PathLike, claim
from otsuseg.images import find_images
from otsuseg.pool import map_chunks
from otsuseg.progress import log, track
from otsuseg.segmentation import METHODS
from otsuseg.workflows.segment.file import SegmentedFile, Segmenter
from otsuseg.workflows.segment.folders import TABLE, check_folders, prepare_folders
from otsuseg.workflows.segment.names import named_sources

_COLUMNS = ("file", "output", "width", "height", "regions", "mask_pixels", "status")
_CHUNK_BYTES = 2**21
_CHUNK_FILES = 64


@dataclass(frozen=True)
class SegmentResult:
    """Counts of one run. Each file's own result is in `table`.

    Attributes:
        images: Segmented, now or by an earlier run.
        with_mask: Those of `images` whose mask is not empty.
        reused: Those of `images` that an earlier run had finished.
        failed: Files that could not be segmented.
        kept: Side outputs that were left alone, since a person has made or edited them.
    """

    images: int
    with_mask: int
    reused: int
    failed: int
    kept: int
    method: str
    out: Path
    table: Path


def segment(
    source: PathLike,
    out: PathLike,
    *,
    method: str = "stain",
    masks: PathLike | None = None,
    overlays: PathLike | None = None,
    panels: PathLike | None = None,
    labelme: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
) -> SegmentResult:
    """Write each picture under `source` to `out` as a PNG, with only the parasite in colour.

    A rerun skips finished files, and replaces only those that it can make again.
    A file that cannot be read is logged and counted in `failed`; the rest are done.

    Args:
        source: A picture, or a folder that is searched for them.
        out: Mirrors `source`, and receives `segmentation.csv`.
        method: `stain`, or `global` for one Otsu threshold over the grey picture.
        masks: Folder for masks, as 0/255 PNG.
        overlays: Folder for the originals with the contours drawn on.
        panels: Folder for pictures of every step.
        labelme: Folder for LabelMe polygons.
        overwrite: Also replace or delete results whose pictures have changed or are gone.
        jobs: Worker processes; None is one for each core.

    >>> segment("in", "out").with_mask
    7
    """
    check_method(method)
    given = Path(source)
    find_images(given)  # Raises if it does not exist.
    # A file keeps its own name even if it is a link.
    source = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    wanted = {"masks": masks, "overlays": overlays, "panels": panels, "labelme": labelme}
    sides = {kind: Path(folder).resolve() for kind, folder in wanted.items() if folder is not None}
    job = Segmenter(
        source if given.is_dir() else source.parent,
        Path(out).resolve(),
        method,
        sides,
        overwrite=overwrite,
    )
    check_folders(source, job)
    first = list(islice(find_images(source), _CHUNK_FILES))
    if not first:
        raise OtsusegError(f"no pictures in {given}")
    with claim(job.out, command="segment"):
        job, staying = prepare_folders(source, job)

        total = sum(1 for _ in find_images(source))
        # Cells travel to the workers by the dozen, and large photos one by one.
        largest = max(os.path.getsize(path) if os.path.isfile(path) else 0 for path in first)
        chunk_size = min(_CHUNK_FILES, 1 + _CHUNK_BYTES // (largest + 1))
        outcomes = map_chunks(job, named_sources(source), jobs=jobs, chunk_size=chunk_size)
        with csv_writer(job.out / TABLE, _COLUMNS) as write_row:
            for stem, stamp in staying:
                write_row(_row(SegmentedFile(stamp.source, stem, stamp)))
            counts = Counter[str]()
            for outcome in track(outcomes, "Segmenting", total=total):
                _report(outcome, counts)
                if outcome.stamp or outcome.error:
                    write_row(_row(outcome))
            if not counts["images"] and not counts["failed"]:
                raise OtsusegError(f"{given} was made by `segment`; give the original pictures")
    if counts["ours"]:
        log.warning("Passed over %s pictures that `segment` had made.", f"{counts['ours']:,}")
    totals = {name: counts[name] for name in ("images", "with_mask", "reused", "failed", "kept")}
    return SegmentResult(**totals, method=method, out=Path(out), table=Path(out, TABLE))


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"unknown method {method!r}; choose one of {', '.join(METHODS)}")


def _report(outcome: SegmentedFile, counts: Counter[str]) -> None:
    if outcome.stamp:
        counts["images"] += 1
        counts["with_mask"] += outcome.stamp.mask_pixels > 0
        counts["reused"] += outcome.reused
    elif outcome.error:
        counts["failed"] += 1
        log.warning("%s: %s", outcome.source, outcome.error)
    else:
        counts["ours"] += 1
    for path in outcome.kept:
        counts["kept"] += 1
        log.warning("Kept %s: it was edited, or made from another picture.", path)


def _row(outcome: SegmentedFile) -> list[object]:
    stamp = outcome.stamp
    if stamp is None:
        return [outcome.source, "", "", "", "", "", outcome.error]
    measures = (stamp.width, stamp.height, stamp.regions, stamp.mask_pixels)
    return [outcome.source, f"{outcome.stem}.png", *measures, "ok"]
