"""The printable report of one sample."""

from collections.abc import Mapping

from otsuseg.reports.count_text import basis, cautions, headline, summary_record
from otsuseg.reports.page import data_url, render_page
from otsuseg.smears import Label, SampleCount

_DEBRIS_SHOWN = 48


def count_report(
    sample: SampleCount, close_ups: Mapping[str, Mapping[int, bytes]], *, model: str
) -> str:
    """Return self-contained HTML. `close_ups` maps each field's name to its `close_ups()`."""

    def gallery(label: Label, *, limit: int | None = None) -> dict[str, object]:
        cells = [(field, cell) for field in sample.fields for cell in field.counted(label)]
        # Most certain first; among objects without a probability, the largest.
        cells.sort(key=lambda pair: (pair[1].probability or 0, pair[1].cell.radius), reverse=True)
        shown = [
            (field.name, cell, data_url(close_ups[field.name][cell.number], "image/jpeg"))
            for field, cell in cells[:limit]
        ]
        return {"total": len(cells), "shown": shown}

    return render_page(
        "count.html",
        summary=summary_record(sample, model=model),
        headline=headline(sample),
        cautions=cautions(sample),
        basis=basis(sample),
        infected=gallery(Label.INFECTED),
        gametocytes=gallery(Label.GAMETOCYTE),
        white_cells=gallery(Label.WHITE_CELL),
        debris=gallery(Label.DEBRIS, limit=_DEBRIS_SHOWN),
    )
