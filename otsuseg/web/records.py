"""Results as the API's JSON."""

import re
from typing import Any

from otsuseg.explanations.explainer import Explanation
from otsuseg.explanations.facts import percent_text
from otsuseg.reports.count_tables import summary_record
from otsuseg.reports.explanation import panels
from otsuseg.reports.page import picture_url
from otsuseg.samples import Counted, Photo, Results, Sample
from otsuseg.samples.photo_files import places_of
from otsuseg.smears import CountedCell, Field, Label, quality
from otsuseg.workflows.count.writing import summary_of

Record = dict[str, Any]

_LISTED = (
    *("date", "finding", "reviewed", "red_cells", "infected_cells"),
    *("parasitaemia_percent", "interval_percent"),
)
_PAGE_WORDS = {
    "`otsuseg count`": "the Samples page",
    f"{quality.ONE_CELL}$": f"{quality.ONE_CELL}; for single cells, use the Single cells page",
    r"\bParasiti[sz]ed\b": "Infected",
    r"; (or )?use --method lime": "; choose LIME",
}


def for_visitors(message: str) -> str:
    """The page's own words, where the library points to a command or names a model's class."""
    for pattern, words in _PAGE_WORDS.items():
        message = re.sub(pattern, words, message)
    return message


def explanation_record(explanation: Explanation) -> Record:
    return explanation.summary() | {
        "page_label": for_visitors(explanation.facts.label),
        "page_text": for_visitors(explanation.text),
        "probability_text": percent_text(explanation.facts.probability),
        "pictures": {name: picture_url(panel) for name, panel in panels(explanation).items()},
    }


def listed_record(results: Results, sample: Sample) -> Record:
    summary = summary_of(results, sample)
    return {
        "id": sample.id,
        "name": sample.name,
        "control": sample.is_control,
        "photos": len(summary["fields"]) + len(summary["left_out"]),
        "left_out": len(summary["left_out"]),
        **{key: summary[key] for key in _LISTED},
    }


def sample_record(results: Results, counted: Counted) -> Record:
    sample, summary = counted.sample, summary_record(counted)
    return {
        "id": sample.id,
        "revision": sample.revision,
        "diameter": sample.diameter,
        "culture": sample.culture,
        "can_undo": results.last_step(sample.id) is not None,
        "summary": summary,
        "cautions": summary["cautions"],
        "fields": [field_record(results, *pair) for pair in counted.pairs],
        "gallery": [
            {"field": counted.photos[look.field].number, "group": look.group} | _cell(look.cell)
            for look in counted.review
        ],
    }


def field_record(results: Results, photo: Photo, field: Field, *, cells: bool = False) -> Record:
    record = {
        "id": photo.number,
        "name": photo.name,
        "refusal": field.refusal and for_visitors(field.refusal),
        "removed": photo.removed,
        "uploaded": not photo.by_count,
        "can_retry": bool(photo.refusal and not photo.by_count),
        "missing": not (photo.refusal or places_of(photo, results.folder)),
        "width": field.width,
        "height": field.height,
        "diameter": round(field.diameter, 1),
        "infected_cells": len(field.labelled(Label.INFECTED)),
    }
    if not cells:
        return record
    outlined = [
        _cell(counted) | {"outline": counted.cell.outline.astype(float).round(1).tolist()}
        for counted in field.cells
    ]
    return record | {"cells": outlined}


def _cell(counted: CountedCell) -> Record:
    return {
        "number": counted.number,
        "x": round(counted.cell.x, 1),
        "y": round(counted.cell.y, 1),
        "radius": round(counted.cell.radius, 1),
        "label": counted.label.value,
        "stage": counted.stage,
        "probability": counted.probability,
        "reviewed": counted.reviewed,
        "counted": not counted.repeat,
    }
