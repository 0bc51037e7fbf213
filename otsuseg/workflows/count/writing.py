"""Bring a results folder's tables, reports and pictures up to date with its store."""

import json
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath

import otsuseg
from otsuseg.files import atomic_file, write_bytes, write_csv, write_text
from otsuseg.files.names import file_names
from otsuseg.files.output import EDITED, Output, claim
from otsuseg.files.ownership import read_ownership
from otsuseg.files.stored import fingerprint
from otsuseg.files.tables import byte_order_mark, csv_lines
from otsuseg.images import OUTPUT_MARKER
from otsuseg.reports import count_tables as tables
from otsuseg.reports.overview import agreement_plot, overview_page
from otsuseg.samples import Counted, Results, Sample, written
from otsuseg.samples.counted import counted
from otsuseg.samples.database import FILE
from otsuseg.samples.photo_files import EARLIER, UPLOADS, MissingPhotoError
from otsuseg.samples.results import NoSuchSampleError
from otsuseg.workflows.count.field_files import FOLDERS, FieldFile, field_files
from otsuseg.workflows.count.photos import sample_report

TABLES = ("cells.csv", "review.csv", "samples.csv", "fields.csv")
OVERVIEW, TAUGHT = "index.html", "taught"
DRAWN = "drawn"
"""In the work folder: pictures that were made while a photo was in memory, under their state."""

_PLOT = "agreement.svg"
_OWN_NAMES = "|".join(map(re.escape, (*TABLES, OVERVIEW, _PLOT, UPLOADS, EARLIER)))
_RESERVED = rf"{_OWN_NAMES}|({re.escape(FILE)}|report\.html|summary\.json|{EDITED}|{TAUGHT})(-\w+)?"
_SECONDS_TO_WAIT = 5


def claim_results(
    folder: Path, *, wait: float = _SECONDS_TO_WAIT
) -> AbstractContextManager[Output]:
    """Hold a folder that has a store, for `write_results`."""
    return claim(folder, command="count", refusal=lambda _: None, wait=wait)


def sample_folders(names: Sequence[str]) -> list[str]:
    """A sample that is alone has its files at the top."""
    return [""] if len(names) == 1 else file_names(names, reserved=_RESERVED)


def is_written(results: Results) -> bool:
    return bool(results.note("written") == _state(_listed(results)))


def write_results(results: Results, output: Output, *, jobs: int = 1) -> None:
    """Only the samples that have changed are written again. The tables are joined from parts."""
    samples, recorded, kept = _listed(results), read_ownership(output.path).files, set()
    folders = sample_folders([sample.name for sample in samples])
    for sample, folder in zip(samples, folders, strict=True):
        last = written.written_files(results, sample.id)
        intact = {
            key: entry
            for key, entry in last.files.items()
            if recorded.get(entry[0]) == entry[2] and os.path.isfile(f"{output.path}/{entry[0]}")
        }
        now = written.Written(sample.revision, folder, otsuseg.__version__, intact)
        if now != last:
            with suppress(NoSuchSampleError):  # Whoever deleted it writes next.
                intact = _write_sample(results, counted(results, sample.id), now, output, jobs)
        kept |= {name for name, _, _ in intact.values()}
    _write_tables(results, samples, folders, output.staged)
    output.amend(kept)
    results.save_note("written", _state(samples))


def summary_of(results: Results, sample: Sample) -> tables.Summary:
    """From what was written, unless the sample has changed since."""
    last = written.written_files(results, sample.id)
    current = (last.revision, last.version) == (sample.revision, otsuseg.__version__)
    stored = written.written_summary(results, sample.id) if current else None
    return stored or tables.summary_record(counted(results, sample.id))


def _listed(results: Results) -> list[Sample]:
    return [sample for sample in results.samples() if not sample.is_control]


def _state(samples: Sequence[Sample]) -> str:
    return fingerprint(otsuseg.__version__, [(sample.id, sample.revision) for sample in samples])


def _write_sample(
    results: Results, sample: Counted, last: written.Written, output: Output, jobs: int
) -> dict[str, tuple[str, str, int]]:
    summary, count = tables.summary_record(sample), sample.count
    page = sample_report(results, sample).encode("utf-8", "backslashreplace")
    record = json.dumps(summary, indent=2, ensure_ascii=False) + "\n"
    contents = {"report.html": page, "summary.json": record.encode("utf-8", "backslashreplace")}
    wanted = list(field_files(sample, output.path, last.folder))
    for kind in {PurePosixPath(file.name).parent.name for file in wanted} & set(FOLDERS):
        contents[f"{kind}/{OUTPUT_MARKER}"] = b""
    wanted += [
        FieldFile(key, str(PurePosixPath(last.folder, key)), fingerprint(own), partial(bytes, own))
        for key, own in contents.items()
    ]
    with ThreadPoolExecutor(jobs) as threads:
        staged = threads.map(lambda file: _stage(file, last.files.get(file.key), output), wanted)
        files = {file.key: entry for file, entry in zip(wanted, staged, strict=True) if entry}
    rows = (
        (look.rank, tables.cell_row(count.name, count.fields[look.field], look.cell))
        for look in sample.review
        if look.cell.label in tables.LISTED
    )
    written.save_written(
        results,
        sample.sample.id,
        written.Written(sample.sample.revision, last.folder, last.version, files),
        summary=summary,
        review=[(rank, csv_lines([row]).decode()) for rank, row in rows],
        cells=csv_lines(tables.cell_rows(count)),
    )
    return files


def _stage(
    file: FieldFile, earlier: tuple[str, str, int] | None, output: Output
) -> tuple[str, str, int] | None:
    """Stage it unless it is in place. Without its photo, the picture as it was is the best left."""
    if earlier and (earlier[0], earlier[1]) == (file.name, file.state):
        return earlier
    state, drawn = file.state, output.work / DRAWN / file.state
    try:
        if earlier and earlier[1] == state:
            content = (output.path / earlier[0]).read_bytes()
        else:
            content = drawn.read_bytes() if drawn.exists() else file.make()
    except MissingPhotoError:
        if not earlier:
            return None
        state, content = earlier[1], (output.path / earlier[0]).read_bytes()
    write_bytes(output.staged / file.name, content)
    drawn.unlink(missing_ok=True)
    return file.name, state, zlib.crc32(content)


def _write_tables(
    results: Results, samples: Sequence[Sample], folders: Sequence[str], stage: Path
) -> None:
    found = {
        sample.id: (summary, folder)
        for sample, folder in zip(samples, folders, strict=True)
        if (summary := written.written_summary(results, sample.id))
    }
    if not found:
        return
    summaries = [summary for summary, _ in found.values()]
    rows = list(map(tables.sample_row, summaries))
    titles = list(dict.fromkeys(chain(*rows)))
    write_csv(stage / "samples.csv", titles, ([row.get(key) for key in titles] for row in rows))
    write_csv(stage / "fields.csv", tables.FIELD_COLUMNS, chain(*map(tables.field_rows, summaries)))
    names = (name for s in summaries for name in (s["sample"], *(f["image"] for f in s["fields"])))
    start = byte_order_mark(name.encode(errors="ignore") for name in names)
    start += csv_lines([tables.CELL_COLUMNS])
    _join(stage / "cells.csv", start, (written.written_cells(results, each) for each in found))
    ranked = chain.from_iterable(written.written_review(results, each) for each in found)
    lines = (line.encode() for _, line in sorted(ranked, key=lambda pair: pair[0]))
    _join(stage / "review.csv", start, lines)
    if plot := agreement_plot(summaries):
        write_bytes(stage / _PLOT, plot)
    links = [folder for _, folder in found.values()]
    write_text(stage / OVERVIEW, overview_page(summaries, links, plot))


def _join(path: Path, start: bytes, parts: Iterable[bytes]) -> None:
    with atomic_file(path) as file:
        file.write(start)
        file.writelines(parts)
