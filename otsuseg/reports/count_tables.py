"""A stored sample as `summary.json`, and as rows of the results' tables."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import otsuseg
from otsuseg.files.stored import StoredFormat
from otsuseg.files.text import name_key
from otsuseg.reports.count_text import basis, breakdown, cautions, headline
from otsuseg.samples import Counted
from otsuseg.smears import RED_LABELS, CountedCell, Field, Label, SampleCount, Stage

Summary = dict[str, Any]
Row = Sequence[object]

FORMAT = StoredFormat()
LISTED = (*RED_LABELS, Label.WHITE_CELL)
CELL_COLUMNS = (
    *("sample", "image", "x", "y", "radius", "label", "probability"),
    *("cell", "reviewed", "counted", "stage", "written"),
)
FIELD_COLUMNS = (
    *("sample", "image", "red_cells", "infected_cells", "parasitaemia_percent", "gametocytes"),
    *("white_cells", "counted_elsewhere", "cell_diameter", "reviewed", "left_out"),
)


def summary_record(counted: Counted) -> Summary:
    """Return the content of `summary.json`."""
    sample, count = counted.sample, counted.count
    taught = any(judge.taught for judge in counted.judges)
    versions = dict.fromkeys(field.model for _, field in counted.usable)
    warnings = cautions(count)
    if len(counted.judges) > 1:
        warnings.append(f"Several models judged it ({counted.model}); count it again with one.")
    return {
        "format_version": FORMAT.version,
        "otsuseg_version": otsuseg.__version__,
        "sample": count.name,
        "date": time.strftime("%Y-%m-%d", time.localtime(sample.created)),
        "model": counted.model,
        "model_version": " and ".join(versions) or None,
        "finding": count.finding.value,
        "statement": headline(count),
        "reviewed": count.reviewed,
        "red_cells": count.red_cells,
        "infected_cells": count.infected_cells,
        "gametocytes": count.gametocytes,
        "white_cells": count.white_cells,
        "stages": count.stages,
        "stages_statement": breakdown(count),
        "asexual_cells": count.asexual_cells,
        "asexual_percent": count.asexual_percent,
        "too_few_cells": count.too_few_cells,
        "parasitaemia_percent": count.parasitaemia_percent,
        "interval_percent": count.interval_percent,
        "parasites_per_ul": count.parasites_per_ul,
        "interval_per_ul": count.interval_per_ul,
        "red_cells_per_ul": count.blood_count,
        "red_cells_per_ul_assumed": count.red_cells_per_ul is None and not count.culture,
        "manual_percent": sample.manual_percent,
        "sheet": sample.columns,
        "errors": count.errors and asdict(count.errors),
        "false_positives_from": "control" if count.controlled else count.errors and "model",
        "cautions": warnings,
        "notes": [*warnings, breakdown(count), *basis(count, taught=taught)],
        "fields": [_field_record(field) for _, field in counted.usable],
        "left_out": [{"image": f.name, "reason": f.refusal} for f in count.fields if f.refusal],
    }


def cell_rows(count: SampleCount) -> Iterator[Row]:
    """Yield a row under `CELL_COLUMNS` for each red and white cell."""
    for field in count.fields:
        yield from (cell_row(count.name, field, cell) for cell in field.labelled(*LISTED))


def cell_row(sample: str, field: Field, counted: CountedCell) -> Row:
    """`written` repeats what a person may edit, so that an edit is told from an older table."""
    cell, probability = counted.cell, counted.probability
    label, reviewed = counted.label.value, "yes" if counted.reviewed else "no"
    return (
        *(sample, field.name, round(cell.x, 1), round(cell.y, 1), round(cell.radius, 1)),
        label,
        None if probability is None else round(probability, 4),
        counted.number,
        reviewed,
        "no" if counted.repeat else "yes",
        counted.stage and counted.stage.value,
        f"{label} {reviewed} {counted.stage}" if counted.stage else f"{label} {reviewed}",
    )


def field_rows(summary: Summary) -> Iterator[Row]:
    """Yield a row under `FIELD_COLUMNS` for each photo, those left out last."""
    for field in summary["fields"]:
        share = 100 * field["infected_cells"] / field["red_cells"] if field["red_cells"] else None
        said = "yes" if field["reviewed"] else "no"
        own = {"sample": summary["sample"], "parasitaemia_percent": _rounded(share)}
        yield list(map((field | own | {"reviewed": said}).get, FIELD_COLUMNS))
    for photo in summary["left_out"]:
        own = {"sample": summary["sample"], "left_out": photo["reason"]}
        yield list(map((photo | own).get, FIELD_COLUMNS))


def sample_row(summary: Summary) -> dict[str, object]:
    """A row of `samples.csv`. Its cells are empty where nothing was looked for."""
    stages, (low, high) = summary["stages"] or {}, summary["interval_percent"] or (None, None)
    density = _rounded(summary["parasites_per_ul"])
    row = {
        **{key: summary[key] for key in ("sample", "finding", "reviewed")},
        **{key: summary[key] for key in ("red_cells", "infected_cells")},
        "parasitaemia_percent": _rounded(summary["parasitaemia_percent"]),
        "parasites_per_ul": density and round(density),
        "too_few_cells": summary["too_few_cells"],
        "low_percent": _rounded(low),
        "high_percent": _rounded(high),
        "model_version": summary["model_version"],
        "date": summary["date"],
        "fields": len(summary["fields"]),
        "left_out": len(summary["left_out"]),
        "asexual_percent": _rounded(summary["asexual_percent"]),
        **{f"{stage}s": stages.get(stage) for stage in Stage},
        "manual_percent": summary["manual_percent"],
    }
    return row | _beside(row, summary["sheet"])


def _beside(ours: Mapping[str, object], theirs: Mapping[str, str]) -> dict[str, object]:
    """A sheet's columns. Numbers stay numbers, so that a day of -1 is not taken for a formula."""
    return {
        f"sheet_{title}" if name_key(title) in ours else title: _as_number(text)
        for title, text in theirs.items()
    }


def _as_number(text: str) -> object:
    """Only where it would be written back as it was, which an identifier such as 007 is not."""
    for kind in (int, float):
        with suppress(ValueError):
            if str(number := kind(text)) == text and math.isfinite(number):
                return number
    return text


def _field_record(field: Field) -> dict[str, object]:
    tally = Counter(cell.label for cell in field.cells if not cell.repeat)
    return {
        "image": field.name,
        "red_cells": sum(tally[label] for label in RED_LABELS),
        "infected_cells": tally[Label.INFECTED],
        "gametocytes": tally[Label.GAMETOCYTE],
        "white_cells": tally[Label.WHITE_CELL],
        "counted_elsewhere": sum(cell.repeat for cell in field.labelled(*RED_LABELS)),
        "cell_diameter": round(field.diameter, 1),
        "reviewed": field.is_reviewed,
    }


def _rounded(value: float | None) -> float | None:
    """Three significant figures: more would claim a precision that no count has."""
    return None if value is None else float(f"{value:.3g}")
