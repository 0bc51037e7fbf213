"""Results as the API's JSON."""

import re
from typing import Any

from otsuseg.explanations.explainer import Explanation
from otsuseg.explanations.facts import percent_text
from otsuseg.reports.count_text import cautions, summary_record
from otsuseg.reports.explanation import panels
from otsuseg.reports.page import picture_url
from otsuseg.smears import CountedCell, Label
from otsuseg.web.analyser import Analyser
from otsuseg.web.store import StoredPhoto, StoredSample

_ELSEWHERE = {"count": "the Samples page", "predict": "the Single cells page"}


def for_visitors(message: str) -> str:
    """Point to a page of the app where the library points to a command."""
    return re.sub(r"`otsuseg (count|predict)`", lambda found: _ELSEWHERE[found[1]], message)


def explanation_record(explanation: Explanation) -> dict[str, Any]:
    return explanation.summary() | {
        "probability_text": percent_text(explanation.facts.probability),
        "pictures": {name: picture_url(panel) for name, panel in panels(explanation).items()},
    }


def sample_record(analyser: Analyser, sample: StoredSample) -> dict[str, Any]:
    pooled = analyser.pooled(sample)
    gallery = [
        {"field": photo_id, "group": group, **_cell_record(counted)}
        for photo_id, result in zip(sample.photos, pooled.fields, strict=True)
        for counted in result.cells
        if not counted.repeat and (group := analyser.group(counted))
    ]
    return {
        "id": sample.id,
        "summary": summary_record(pooled, model=analyser.classifier.name),
        "cautions": cautions(pooled),
        "fields": [field_record(photo) for photo in sample.photos.values()],
        "gallery": sorted(gallery, key=lambda cell: -(cell["probability"] or 0)),
    }


def field_record(photo: StoredPhoto, *, cells: bool = False) -> dict[str, Any]:
    result = photo.load()
    record = {
        "id": photo.id,
        "name": result.name,
        "refusal": result.refusal and for_visitors(result.refusal),
        "width": result.width,
        "height": result.height,
        "diameter": round(result.diameter, 1),
        "infected_cells": len(result.labelled(Label.INFECTED)),
    }
    if not cells:
        return record
    outlined = [
        _cell_record(counted) | {"outline": counted.cell.outline.round().astype(int).tolist()}
        for counted in result.cells
    ]
    return record | {"cells": outlined}


def _cell_record(counted: CountedCell) -> dict[str, Any]:
    return {
        "number": counted.number,
        "x": round(counted.cell.x, 1),
        "y": round(counted.cell.y, 1),
        "radius": round(counted.cell.radius, 1),
        "label": counted.label.value,
        "probability": counted.probability,
        "reviewed": counted.reviewed,
    }
