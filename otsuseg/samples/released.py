"""Take the results of release 0.1.0, which are tables and reports alone, into a store."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError
from otsuseg.files import read_json, read_table, write_bytes
from otsuseg.files.names import file_stems
from otsuseg.files.ownership import RECORD, Ownership, checksum, read_ownership, write_ownership
from otsuseg.files.tables import csv_content, parse_number
from otsuseg.runs.info import errors_from_record
from otsuseg.samples.photo_files import EARLIER
from otsuseg.samples.records import Judge, Photo, Sample
from otsuseg.samples.results import Results
from otsuseg.samples.written import Written, save_written
from otsuseg.smears import CountedCell, Field, Kind, Label
from otsuseg.smears.cells import round_cell
from otsuseg.smears.corrections import Act, Correction, label_and_stage

Rows = list[dict[str, str]]
_TABLES, _PAGES = ("cells.csv", "samples.csv"), ("summary.json", "report.html")


def summaries_in(folder: Path) -> list[Path]:
    """Empty unless the folder holds a count."""
    if not (folder / "cells.csv").is_file():
        return []
    return sorted([*folder.glob("summary.json"), *folder.glob("*/summary.json")])


def take_in(results: Results, folder: Path) -> None:
    """The figures stay as they were. Cells get round outlines, and photos are not yet linked."""
    paths, tables = summaries_in(folder), {}
    for name in _TABLES:
        if (folder / name).exists():
            tables[name] = read_table(folder / name, ["sample"])
    with results.changing():
        try:
            chances = (row["probability"] for row in tables["cells.csv"])
            ranked = sorted(map(parse_number, filter(None, chances)), reverse=True)
            flagged = sum(read_json(path)["infected_cells"] for path in paths)
            threshold = ranked[flagged - 1] if 0 < flagged <= len(ranked) else 0.9
            by_sample: dict[str, dict[str, Rows]] = defaultdict(lambda: defaultdict(list))
            for name, rows in tables.items():
                for row in rows:
                    by_sample[row["sample"]][name].append(row)
            taken = [_take_sample(results, path, by_sample, threshold) for path in paths]
        except (LookupError, TypeError, ValueError) as error:
            raise OtsusegError(f"{folder} holds a damaged count: {error!r}") from error
        names = {*tables, *chain(*taken), *read_ownership(folder).files}
        files = {name: checksum(folder / name) for name in names if (folder / name).is_file()}
        write_ownership(folder / RECORD, Ownership("count", (), dict(files)))


def _keep(folder: Path, own: Path, tables: dict[str, Rows]) -> Iterator[str]:
    """Copy a sample's pages and its rows of the tables, which a person may have added to."""
    pages = {
        name: (folder / own / name).read_bytes()
        for name in _PAGES
        if (folder / own / name).exists()
    }
    parts = {
        name: csv_content([list(rows[0]), *(list(r.values()) for r in rows)])
        for name, rows in tables.items()
        if rows
    }
    for name, content in (pages | parts).items():
        write_bytes(folder / EARLIER / own / name, content)
        yield (EARLIER / own / name).as_posix()


def _take_sample(
    results: Results, path: Path, tables: dict[str, dict[str, Rows]], threshold: float
) -> list[str]:
    """Return the names of its files."""
    assert results.folder
    summary: dict[str, Any] = read_json(path)
    name, version = summary["sample"], f"{summary['model']} of otsuseg {summary['otsuseg_version']}"
    errors = summary["errors"] and errors_from_record({"on_crops": False} | summary["errors"])
    controlled = summary["false_positives_from"] == "control"
    results.save_judge(version, Judge(summary["model"], threshold, errors, controlled=controlled))
    blood = None if summary["red_cells_per_ul_assumed"] else summary["red_cells_per_ul"]
    sample = Sample(name, created=path.stat().st_mtime, counted_as=name, model=summary["model"])
    place = path.parent.relative_to(results.folder)
    kept = tuple(_keep(results.folder, place, tables[name]))
    results.save_sample(replace(sample, red_cells_per_ul=blood, kept_files=kept))
    edits: list[tuple[Photo, Correction]] = []
    files, stems = {}, file_stems([listed["image"] for listed in summary["fields"]])
    for listed, stem in zip(summary["fields"], stems, strict=True):
        rows = [row for row in tables[name]["cells.csv"] if row["image"] == listed["image"]]
        cells = _cells(rows, listed["infected_cells"])
        diameter = listed["cell_diameter"]
        size = (
            round(max([0, *(getattr(c.cell, axis) for c in cells)]) + diameter) for axis in "xy"
        )
        width, height = size
        photo = Photo(listed["image"], refusal=None, width=width, height=height)
        (photo,) = results.add_photos(sample.id, [replace(photo, diameter=diameter, model=version)])
        results.save_photo(photo, Field(photo.name, cells=cells))
        edits += [(photo, edit) for edit in _edits(rows, cells)]
        if (picture := path.parent / "marked" / f"{stem}.jpg").is_file():
            own = picture.relative_to(results.folder).as_posix()
            files[f"marked {photo.id}"] = own, "", checksum(picture)
    results.add_photos(
        sample.id, [Photo(p["image"], refusal=p["reason"]) for p in summary["left_out"]]
    )
    results.correct(sample.id, edits)
    save_written(results, sample.id, Written(files=files), summary={}, review=[], cells=b"")
    return [
        *((place / page).as_posix() for page in _PAGES),
        *(entry[0] for entry in files.values()),
    ]


def _cells(rows: Rows, infected: int) -> tuple[CountedCell, ...]:
    """As the model left them: the likeliest are infected, whatever a person has since typed.

    The table leaves debris out. Specks in its place keep the numbers of the marked pictures.
    """
    numbered = {int(row["cell"]): row for row in rows}
    red = {n: parse_number(row["probability"]) for n, row in numbered.items() if row["probability"]}
    flagged = sorted(red, key=lambda n: (-red[n], numbered[n]["label"] != "infected"))[:infected]
    cells = []
    for number in range(1, min(max(numbered, default=0), 4 * len(rows) + 1000) + 1):
        cell, label = round_cell(-99, -99, 0, Kind.DEBRIS), Label.DEBRIS
        if row := numbered.get(number):
            x, y, radius = (parse_number(row[key]) for key in ("x", "y", "radius"))
            cell = round_cell(x, y, radius, Kind.RED_CELL if number in red else Kind.WHITE_CELL)
            healthy = Label.UNINFECTED if number in red else Label.WHITE_CELL
            label = Label.INFECTED if number in flagged else healthy
        cells.append(CountedCell(number, cell, label, red.get(number)))
    return tuple(cells)


def _edits(rows: Rows, cells: Sequence[CountedCell]) -> Iterator[Correction]:
    for row in rows:
        model, (label, stage) = cells[int(row["cell"]) - 1], label_and_stage(row["label"])
        if label is not model.label or stage or row["reviewed"] == "yes":
            yield Correction(Act.LABEL, [(model.cell.x, model.cell.y)], label, stage)
