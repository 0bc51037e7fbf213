"""A sample's count in sentences, as `summary.json` and as rows of `cells.csv`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import otsuseg
from otsuseg.files.stored import StoredFormat
from otsuseg.smears import RED_LABELS, Field, Finding, Label, SampleCount
from otsuseg.smears.pooling import ASSUMED_RED_CELLS_PER_UL, ENOUGH_RED_CELLS

FORMAT = StoredFormat()
CELL_COLUMNS = (
    "sample",
    "image",
    "x",
    "y",
    "radius",
    "label",
    "probability",
    "cell",
    "reviewed",
    "counted",
)


def headline(sample: SampleCount) -> str:
    """Return the result in one or two sentences."""
    if not sample.red_cells:
        return "No usable field, so nothing was counted."
    if sample.interval_percent is None:
        return "No figure is given: this model learned from drawn cells, and knows no real blood."
    low, high = map(_percent, sample.interval_percent)
    cells = f"{sample.red_cells:,} red cells"
    flagged = f"{sample.infected_cells:,} of {cells}"
    share = _percent(sample.parasitaemia_percent or 0)
    match sample.finding:
        case Finding.NONE_SEEN:
            but = ", apart from gametocytes" if sample.gametocytes else ""
            return f"None seen in {cells}{but}. The parasitaemia could still be up to {high}."
        case Finding.WITHIN_FALSE_POSITIVES:
            return (
                f"{flagged} flagged ({share}), which false positives alone could explain. "
                f"The parasitaemia is between 0% and {high}; no density is given."
            )
        case Finding.ERROR_RATE_UNKNOWN:
            return (
                f"{flagged} flagged ({share}; {low} to {high} from sampling alone). This model's "
                "false-positive rate is not known, so no density is given: measure it with "
                "--control."
            )
    density, least, most = map(_rough, (sample.parasites_per_ul, *(sample.interval_per_ul or ())))
    return (
        f"Parasitaemia {share} (95% interval {low} to {high}): {flagged} infected. "
        f"About {density} parasites per microlitre ({least} to {most})."
    )


def cautions(sample: SampleCount) -> list[str]:
    """Return what the reader must know before using the result."""
    lines = []
    if sample.red_cells and not sample.reviewed:
        lines.append("Unreviewed: a person has not yet confirmed the flagged cells.")
    if sample.red_cells and sample.too_few_cells:
        lines.append(
            f"Too few cells: {sample.red_cells:,} were counted, and a close count needs "
            f"{ENOUGH_RED_CELLS:,}. Add more fields."
        )
    if left_out := sum(field.refusal is not None for field in sample.fields):
        lines.append(f"Photos left out: {left_out} of {len(sample.fields)}.")
    return lines


def basis(sample: SampleCount) -> list[str]:
    """Return what the figures rest on."""
    lines = []
    errors = sample.errors
    limits = errors and errors.between_labs
    if errors and limits and not sample.controlled:
        most = _percent(100 * limits.most_false_positives)
        lines.append(
            f"The interval allows for a lab in which up to {most} of healthy cells are flagged. "
            "A review, or a negative slide as a control, narrows it."
        )
    elif errors:
        source = "the control slide" if sample.controlled else "the model's own test"
        rate = _percent(100 * errors.false_positives / max(errors.negatives, 1))
        lines.append(
            f"False positives: {rate} ({errors.false_positives:,} of {errors.negatives:,} "
            f"uninfected cells) in {source}."
        )
    if errors and errors.positives:
        worst = f", and may find only {limits.least_sensitivity:.0%} in yours" if limits else ""
        lines.append(
            f"The interval allows for missed cells: the model found {errors.true_positives:,} of "
            f"{errors.positives:,} infected cells in other labs{worst}."
        )
    else:
        lines.append("The model's sensitivity is not known, so the interval leaves it out.")
    if repeats := sum(cell.repeat for f in sample.fields for cell in f.labelled(*RED_LABELS)):
        lines.append(f"Photos overlap: {repeats:,} repeated red cells were counted once.")
    if sample.parasites_per_ul is not None:
        count = sample.red_cells_per_ul or ASSUMED_RED_CELLS_PER_UL
        origin = "uses the supplied" if sample.red_cells_per_ul else "assumes"
        lines.append(f"The density {origin} {count:,.0f} red cells per microlitre.")
    gametocytes = (
        f"; gametocytes marked by a person ({sample.gametocytes}) are not counted as infected"
        if sample.gametocytes
        else ", so gametocytes are included"
    )
    return [*lines, f"Thin films only. Species and stage are not determined{gametocytes}."]


def summary_record(sample: SampleCount, *, model: str) -> dict[str, Any]:
    """Return the content of `summary.json`."""
    return {
        "format_version": FORMAT.version,
        "otsuseg_version": otsuseg.__version__,
        "sample": sample.name,
        "model": model,
        "model_version": next((field.model for field in sample.fields if field.model), None),
        "finding": sample.finding.value,
        "statement": headline(sample),
        "reviewed": sample.reviewed,
        "red_cells": sample.red_cells,
        "infected_cells": sample.infected_cells,
        "gametocytes": sample.gametocytes,
        "white_cells": sample.white_cells,
        "too_few_cells": sample.too_few_cells,
        "parasitaemia_percent": sample.parasitaemia_percent,
        "interval_percent": sample.interval_percent,
        "parasites_per_ul": sample.parasites_per_ul,
        "interval_per_ul": sample.interval_per_ul,
        "red_cells_per_ul": sample.red_cells_per_ul or ASSUMED_RED_CELLS_PER_UL,
        "red_cells_per_ul_assumed": sample.red_cells_per_ul is None,
        "errors": sample.errors and asdict(sample.errors),
        "false_positives_from": "control" if sample.controlled else sample.errors and "model",
        "notes": cautions(sample) + basis(sample),
        "fields": [_field_record(field) for field in sample.fields if not field.refusal],
        "left_out": [{"image": f.name, "reason": f.refusal} for f in sample.fields if f.refusal],
    }


def cell_rows(sample: SampleCount) -> Iterator[tuple[object, ...]]:
    """Yield a row under `CELL_COLUMNS` for each red and white cell."""
    for field in sample.fields:
        for counted in field.labelled(*RED_LABELS, Label.WHITE_CELL):
            cell, probability = counted.cell, counted.probability
            yield (
                sample.name,
                field.name,
                *(round(value, 1) for value in (cell.x, cell.y, cell.radius)),
                counted.label.value,
                "" if probability is None else round(probability, 4),
                counted.number,
                "yes" if counted.reviewed else "no",
                "no" if counted.repeat else "yes",
            )


def _field_record(field: Field) -> dict[str, object]:
    return {
        "image": field.name,
        "red_cells": len(field.counted(*RED_LABELS)),
        "infected_cells": len(field.counted(Label.INFECTED)),
        "white_cells": len(field.counted(Label.WHITE_CELL)),
        "counted_elsewhere": sum(cell.repeat for cell in field.labelled(*RED_LABELS)),
        "cell_diameter": round(field.diameter, 1),
    }


def _percent(value: float) -> str:
    return f"{value:.2g}%" if 0 < value < 0.1 else f"{value:.2f}%"


def _rough(count: int | None) -> str:
    """Three significant figures: more would claim a precision that no count has."""
    return f"{float(f'{count:.3g}'):,.0f}"
