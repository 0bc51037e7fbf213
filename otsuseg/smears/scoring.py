"""The whole of `count` against the cells that people have marked."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from typing import Any

from otsuseg.labels.marked_cells import NO_LABEL, Spot
from otsuseg.scoring.fields import Match, field_scores, match_field
from otsuseg.smears.corrections import label_and_stage
from otsuseg.smears.fields import RED_LABELS, Field, Label
from otsuseg.smears.interval import exact_interval

_SCORED_AS = {Label.DEBRIS: "platelet", Label.GAMETOCYTE: "infected"}


def plain_spot(spot: Spot) -> Spot:
    """With one of the labels that the scoring rules know, and its stage apart."""
    if spot.label in NO_LABEL:
        return spot._replace(label="difficult", stage=None)
    label, stage = label_and_stage(spot.label, spot.stage)
    return spot._replace(label=_SCORED_AS.get(label, label.value), stage=stage)


def match_marked(field: Field, marked: list[Spot]) -> list[Match]:
    """Pair a field's cells with the marked ones. In a refused field, all of those are missed."""
    found = [
        Spot(c.cell.x, c.cell.y, c.cell.radius, c.label, c.probability, c.stage)
        for c in field.labelled(*RED_LABELS, Label.WHITE_CELL)
    ]
    sized = [spot._replace(radius=spot.radius or field.diameter / 2) for spot in marked]
    return match_field(sized, found, width=field.width, height=field.height)


def field_metrics(fields: Sequence[list[Match]]) -> dict[str, Any]:
    """Where most healthy cells have no mark, every unmarked cell is taken as healthy."""
    matches = list(chain(*fields))
    scores = field_scores(matches)
    unmarked = sum(match.marked is None for match in matches)
    if partly := unmarked > scores.negatives:
        scores = replace(scores, negatives=scores.negatives + unmarked, detection_f1=None)
    staged = [(m.marked.stage, m.found.stage) for m in matches if m.marked and m.found]
    right = [marked == found for marked, found in staged if marked and found]
    return {
        "sensitivity": scores.sensitivity,
        "fpr": scores.fpr,
        **asdict(scores),
        "intervals": {
            "sensitivity": exact_interval(scores.true_positives, scores.positives),
            "fpr": exact_interval(min(scores.false_positives, scores.negatives), scores.negatives),
        },
        "partly_marked": partly,
        "staged_cells": len(right),
        "stage_accuracy": sum(right) / len(right) if right else None,
    }
