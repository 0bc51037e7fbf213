"""What `count` and `correct` return."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from otsuseg.errors import UsageError
from otsuseg.reports import count_tables as tables
from otsuseg.reports.notebook import data_frame, html_table, text_table
from otsuseg.reports.overview import manual_agreement
from otsuseg.smears import SampleCount

_SHOWN = (
    *("sample", "finding", "reviewed", "red_cells", "infected_cells"),
    *("parasitaemia_percent", "low_percent", "high_percent"),
)


@dataclass(frozen=True, repr=False)
class CountResult:
    """Every sample's count. In a notebook it shows as a short table.

    Attributes:
        samples: In the order of their first photos.
        summaries: The content of each one's `summary.json`.
        model: The model's name.
        failed: Photos that could not be read or were refused. A repeated photo is no failure.
        out: The folder that was written.
    """

    samples: tuple[SampleCount, ...]
    summaries: tuple[tables.Summary, ...]
    model: str
    failed: int
    out: Path | None = None

    def summary(self) -> dict[str, Any]:
        """Return each `summary.json` under `samples`; a single sample's keys are also on top."""
        return overall_summary(self.summaries, self.out)

    def to_dataframe(self, table: Literal["samples", "fields", "cells"] = "samples") -> Any:
        """The rows of `samples.csv`, `fields.csv` or `cells.csv`, as a pandas DataFrame."""
        if table == "samples":
            return data_frame(list(map(tables.sample_row, self.summaries)))
        if table == "fields":
            return data_frame(chain(*map(tables.field_rows, self.summaries)), tables.FIELD_COLUMNS)
        if table == "cells":
            return data_frame(chain(*map(tables.cell_rows, self.samples)), tables.CELL_COLUMNS)
        raise UsageError(f"there is no table {table!r}; choose samples, fields or cells")

    def __repr__(self) -> str:
        return text_table(_SHOWN, self._rows())

    def _repr_html_(self) -> str:
        return html_table(_SHOWN, self._rows())

    def _rows(self) -> list[list[object]]:
        return [[row[key] for key in _SHOWN] for row in map(tables.sample_row, self.summaries)]


def overall_summary(summaries: Sequence[tables.Summary], out: Path | None) -> dict[str, Any]:
    agreement = manual_agreement(summaries)
    return {
        **(summaries[0] if len(summaries) == 1 else {}),
        "samples": list(summaries),
        "agreement": agreement and asdict(agreement),
        "out": out,
    }
