"""Take the results of release 0.1.0, which are tables and reports alone, into a store."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError
from otsuseg.files import read_json, read_table, write_bytes
from otsuseg.files.names import file_stems
from otsuseg.files.ownership import RECORD, Ownership, checksum, read_ownership, write_ownership
from otsuseg.files.tables import parse_number
from otsuseg.runs.info import errors_from_record
from otsuseg.samples.records import Judge, Photo, Sample
from otsuseg.samples.results import Results
from otsuseg.samples.written import Written, save_written
from otsuseg.smears import CountedCell, Field, Kind, Label
from otsuseg.smears.cells import round_cell
from otsuseg.smears.corrections import label_and_stage

EARLIER = "earlier"
"""Keeps their tables and reports as they were."""


def summaries_in(folder: Path) -> list[Path]:
    """Empty unless the folder holds a count."""
    if not (folder / "cells.csv").is_file():
        return []
    return sorted([*folder.glob("summary.json"), *folder.glob("*/summary.json")])


def take_in(results: Results, folder: Path) -> None:
    """The figures stay as they were. Cells get round outlines, and photos are not yet linked."""
    paths, rows = summaries_in(folder), defaultdict(list)
    for row in read_table(folder / "cells.csv", ["sample", "image", "x", "y", "radius", "label"]):
        rows[row["sample"], row["image"]].append(row)
    pages = [path.with_name(name) for path in paths for name in ("summary.json", "report.html")]
    texts = [
        path for path in (*pages, folder / "cells.csv", folder / "samples.csv") if path.exists()
    ]
    for path in texts:
        copy = folder / EARLIER / path.relative_to(folder)
        if not copy.exists():
            write_bytes(copy, path.read_bytes())
    chances = [
        row.get("probability") for own in rows.values() for row in own if row["label"] == "infected"
    ]
    with results.changing():
        try:
            threshold = min((parse_number(chance) for chance in chances if chance), default=0.9)
            marked = [_take_sample(results, path, rows, threshold) for path in paths]
        except (LookupError, TypeError, ValueError) as error:
            raise OtsusegError(f"{folder} holds a damaged count: {error!r}") from error
        names = (path.relative_to(folder).as_posix() for path in chain(texts, *marked))
        files = {
            n: checksum(folder / n)
            for n in (*names, *read_ownership(folder).files)
            if (folder / n).is_file()
        }
        write_ownership(folder / RECORD, Ownership("count", (), dict(files)))


def _take_sample(
    results: Results,
    path: Path,
    rows: dict[tuple[str, str], list[dict[str, str]]],
    threshold: float,
) -> list[Path]:
    """Return its marked pictures."""
    assert results.folder
    summary: dict[str, Any] = read_json(path)
    name, version = summary["sample"], f"{summary['model']} of otsuseg {summary['otsuseg_version']}"
    errors = summary["errors"] and errors_from_record({"on_crops": False} | summary["errors"])
    controlled = summary["false_positives_from"] == "control"
    results.save_judge(version, Judge(summary["model"], threshold, errors, controlled=controlled))
    blood = None if summary["red_cells_per_ul_assumed"] else summary["red_cells_per_ul"]
    sample = Sample(name, created=path.stat().st_mtime, counted_as=name, model=summary["model"])
    results.save_sample(replace(sample, red_cells_per_ul=blood))
    files, stems = {}, file_stems([listed["image"] for listed in summary["fields"]])
    for listed, stem in zip(summary["fields"], stems, strict=True):
        cells = _cells(rows[name, listed["image"]])
        diameter = listed["cell_diameter"]
        size = (
            round(max([0, *(getattr(c.cell, axis) for c in cells)]) + diameter) for axis in "xy"
        )
        width, height = size
        photo = Photo(listed["image"], refusal=None, width=width, height=height)
        (photo,) = results.add_photos(sample.id, [replace(photo, diameter=diameter, model=version)])
        results.save_photo(photo, Field(photo.name, cells=cells))
        if (picture := path.parent / "marked" / f"{stem}.jpg").is_file():
            own = picture.relative_to(results.folder).as_posix()
            files[f"marked {photo.id}"] = own, "", checksum(picture)
    results.add_photos(
        sample.id, [Photo(p["image"], refusal=p["reason"]) for p in summary["left_out"]]
    )
    save_written(results, sample.id, Written(files=files), summary={}, review=[], cells=b"")
    return [results.folder / own for own, _, _ in files.values()]


def _cells(rows: Sequence[dict[str, str]]) -> tuple[CountedCell, ...]:
    """The table leaves debris out. Specks in its place keep the numbers of the marked pictures."""
    numbered = {int(row["cell"]): row for row in rows}
    cells = []
    for number in range(1, min(max(numbered, default=0), 4 * len(rows) + 1000) + 1):
        if not (row := numbered.get(number)):
            cells.append(CountedCell(number, round_cell(-99, -99, 0, Kind.DEBRIS), Label.DEBRIS))
            continue
        label, stage = label_and_stage(row["label"])
        kind = Kind.WHITE_CELL if label is Label.WHITE_CELL else Kind.RED_CELL
        x, y, radius = (parse_number(row[key]) for key in ("x", "y", "radius"))
        chance = parse_number(row["probability"]) if row["probability"] else None
        cells.append(
            CountedCell(number, round_cell(x, y, radius, kind), label, chance, stage=stage)
        )
    return tuple(cells)
