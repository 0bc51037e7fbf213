"""Write a count's tables, reports and training crops."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from otsuseg.files import write_csv, write_json, write_text
from otsuseg.files.text import name_key
from otsuseg.images import Image, encode_png
from otsuseg.reports.count import count_report
from otsuseg.reports.count_text import CELL_COLUMNS, cell_rows, summary_record
from otsuseg.runs.info import RunInfo
from otsuseg.smears import RED_LABELS, Field, Label, SampleCount, crop_cell

_SAMPLE_COLUMNS = (
    "sample",
    "finding",
    "reviewed",
    "red_cells",
    "infected_cells",
    "parasitaemia_percent",
    "parasites_per_ul",
    "too_few_cells",
)
_RESERVED = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|cells\.csv|samples\.csv"
_LONGEST_NAME_BYTES = 100


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Give each name a form that any file system takes, distinct even where case is ignored."""
    given, taken = {}, set()
    for name in names:
        plain = re.sub(r'[<>:"/\\|?*\x00-\x1f_]+', "_", name)
        plain = plain.encode(errors="replace")[:_LONGEST_NAME_BYTES].decode(errors="ignore")
        plain = plain.replace("?", "_").strip(" ._") or "unnamed"
        candidate, copy = plain, 1
        while name_key(candidate) in taken or re.fullmatch(_RESERVED, candidate, re.IGNORECASE):
            copy += 1
            candidate = f"{copy}-{plain}"
        taken.add(name_key(candidate))
        given[name] = candidate
    return given


def photo_stems(names: Iterable[str]) -> dict[str, str]:
    """Give each photo of a sample its stem as a file name, or its whole name where stems clash."""
    stems = {name: str(PurePosixPath(name).with_suffix("")) for name in names}
    all_stems = list(stems.values())
    wanted = {name: stem if all_stems.count(stem) == 1 else name for name, stem in stems.items()}
    plain = file_names(wanted.values())
    return {name: plain[stem] for name, stem in wanted.items()}


def write_sample(
    folder: Path, sample: SampleCount, close_ups: Mapping[str, Mapping[int, bytes]], *, model: str
) -> None:
    """Write `report.html` and `summary.json`."""
    write_text(folder / "report.html", count_report(sample, close_ups, model=model))
    write_json(folder / "summary.json", summary_record(sample, model=model))


def write_tables(folder: Path, samples: Sequence[SampleCount], *, model: str) -> None:
    """Write `cells.csv`, and `samples.csv` when there are several samples."""
    write_csv(folder / "cells.csv", CELL_COLUMNS, (row for s in samples for row in cell_rows(s)))
    if len(samples) > 1:
        records = (summary_record(sample, model=model) for sample in samples)
        rows = (
            [
                *(record[key] for key in _SAMPLE_COLUMNS),
                *(record["interval_percent"] or ("", "")),
                record["model_version"],
            ]
            for record in records
        )
        write_csv(
            folder / "samples.csv",
            (*_SAMPLE_COLUMNS, "low_percent", "high_percent", "model_version"),
            rows,
        )


def training_crops(
    image: Image, field: Field, info: RunInfo, *, sample: str, stem: str
) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Yield each red cell as `<class>/<sample>__<stem>_<number>.png` and that file's content."""
    names = info.classes if len(info.classes) == 2 else ("Parasitized", "Uninfected")
    names = names[::-1] if names[1] == info.positive_class else names
    infected, uninfected = file_names(names).values()
    for counted in field.labelled(*RED_LABELS):
        folder = uninfected if counted.label is Label.UNINFECTED else infected
        name = PurePosixPath(folder, f"{sample}__{stem}_{counted.number}.png")
        yield name, encode_png(crop_cell(image, counted.cell))
