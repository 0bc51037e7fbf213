"""What `count` got wrong in marked fields: in sentences, as a table and as pictures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from otsuseg.images import Image
from otsuseg.labels.marked_cells import Spot
from otsuseg.reports.count_pictures import close_up
from otsuseg.reports.page import picture_url, render_page
from otsuseg.scoring.fields import Match
from otsuseg.smears import CountedCell, Field, Label
from otsuseg.smears.cells import round_cell

ERROR_COLUMNS = ("image", "x", "y", "error", "marked", "found", "probability")
_TITLES = {
    "missed": "Infected cells that were missed",
    "false": "False flags",
    "stage": "Wrong stages",
}
_MOST_PICTURES = 300


@dataclass(frozen=True)
class FieldCheck:
    """`pictures` are in the order of `errors`. A photo that `failed` could not be read."""

    field: Field
    matches: list[Match]
    failed: bool = False
    pictures: tuple[str, ...] = ()

    @property
    def errors(self) -> list[tuple[str, Spot, Match]]:
        """Each one's kind and place."""
        places = ((_kind(match), match.marked or match.found, match) for match in self.matches)
        return [(kind, spot, match) for kind, spot, match in places if kind and spot]


def with_pictures(check: FieldCheck, image: Image) -> FieldCheck:
    radii = ((spot, spot.radius or image.shape[1] / 40) for _, spot, _ in check.errors)
    cells = (CountedCell(0, round_cell(s.x, s.y, radius), Label.INFECTED) for s, radius in radii)
    pictures = tuple(picture_url(close_up(image, check.field, cell)) for cell in cells)
    return replace(check, field=replace(check.field, cells=()), pictures=pictures)


def error_rows(checks: Sequence[FieldCheck]) -> Iterator[tuple[object, ...]]:
    for check in checks:
        for kind, spot, match in check.errors:
            chance = match.found and match.found.probability
            place = check.field.name, round(spot.x, 1), round(spot.y, 1)
            yield *place, kind, _word(match.marked), _word(match.found), chance and round(chance, 4)


def errors_page(checks: Sequence[FieldCheck], metrics: Mapping[str, Any]) -> str:
    pictures = (picture for check in checks for picture in check.pictures)
    rows = [
        dict(zip(ERROR_COLUMNS, row, strict=True), picture=picture)
        for row, picture in zip(error_rows(checks), pictures, strict=True)
    ]
    groups = {
        title: [row for row in rows if row["error"] == kind] for kind, title in _TITLES.items()
    }
    return render_page(
        "field_errors.html",
        metrics=metrics,
        lines=metric_lines(metrics),
        groups=groups,
        most=_MOST_PICTURES,
    )


def metric_lines(metrics: Mapping[str, Any]) -> list[str]:
    lines = [f"{metrics['fields']:,} fields, with the model {metrics['model']}."]
    for title, name, part, whole, digits in (
        ("Infected cells found", "sensitivity", "true_positives", "positives", 1),
        ("Healthy cells flagged", "fpr", "false_positives", "negatives", 2),
    ):
        if metrics[name] is not None:
            share, low, high = (
                f"{v:.{digits}%}" for v in (metrics[name], *metrics["intervals"][name])
            )
            lines.append(
                f"{title}: {metrics[part]:,} of {metrics[whole]:,}, {share} ({low} to {high})."
            )
    if metrics["detection_f1"] is not None:
        lines.append(f"Detection F1: {metrics['detection_f1']:.3f}.")
    if metrics["staged_cells"]:
        lines.append(
            f"Stages named rightly: {metrics['stage_accuracy']:.0%} of {metrics['staged_cells']:,}."
        )
    if metrics["partly_marked"]:
        lines.append("Most cells have no mark, so every unmarked one is taken as healthy.")
    if metrics["refused"]:
        lines.append(
            f"Fields that were left out, whose cells are missed: {len(metrics['refused'])}."
        )
    return [*lines, "The 95% intervals hold for these slides; other slides will differ more."]


def _kind(match: Match) -> str | None:
    if match.infected != match.flagged:
        return "missed" if match.infected else "false"
    stages = {spot and spot.stage for spot in (match.marked, match.found)}
    return "stage" if len(stages - {None}) == 2 else None


def _word(spot: Spot | None) -> str:
    return str(spot.stage or spot.label) if spot else "nothing"
