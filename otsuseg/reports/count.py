"""The printable report of one sample."""

from collections.abc import Mapping

from otsuseg.reports.count_tables import summary_record
from otsuseg.reports.page import data_url, render_page
from otsuseg.samples import Counted
from otsuseg.smears import CountedCell, Field, Kind, Label

DEBRIS_SHOWN = 1
"""Of each field, the largest."""


def shown_cells(counted: Counted) -> list[tuple[int, CountedCell]]:
    """The cells to review and some debris, each with its field's place."""
    looks = [(look.field, look.cell) for look in counted.review]
    fields = enumerate(counted.count.fields)
    return looks + [(n, c) for n, f in fields for c in largest_debris(f) if not c.reviewed]


def largest_debris(field: Field) -> list[CountedCell]:
    debris = [
        counted
        for counted in field.cells
        if counted.cell.kind is Kind.DEBRIS and counted.cell.radius
    ]
    return sorted(debris, key=lambda counted: -counted.cell.radius)[:DEBRIS_SHOWN]


def count_report(counted: Counted, close_ups: Mapping[tuple[int, int], bytes]) -> str:
    """Return self-contained HTML. `close_ups` are by a field's place and a cell's number."""
    galleries: dict[str, list[tuple[str, CountedCell, str | None]]] = {label: [] for label in Label}
    for place, cell in sorted(shown_cells(counted), key=lambda pair: -(pair[1].probability or 0)):
        jpeg = close_ups.get((place, cell.number))
        picture = data_url(jpeg, "image/jpeg") if jpeg else None
        galleries[cell.label].append((counted.count.fields[place].name, cell, picture))
    return render_page("count.html", summary=summary_record(counted), **galleries)
