"""What ``explain`` returns, for a script or a notebook."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from otsuseg.explanations.explainer import Explanation
from otsuseg.explanations.facts import percent_text
from otsuseg.images import encode_png
from otsuseg.reports.explanation import explanation_figure
from otsuseg.reports.notebook import data_frame, text_table

COLUMNS = (
    *("file", "label", "target", "probability", "doubtful", "regions", "percent_stained"),
    *("peak_x", "peak_y", "peak_stain", "method", "text", "reworded"),
)
SHEET_COLUMNS = (*COLUMNS, "panel", "status")


@dataclass(frozen=True, repr=False)
class ExplainResult:
    """The explanation, and the PNG and text files if they were written."""

    file: Path | None
    """None for an array."""
    explanation: Explanation
    files: tuple[Path, ...] = ()

    def summary(self) -> dict[str, Any]:
        file, written = self.file and str(self.file), list(map(str, self.files))
        return {"file": file, **self.explanation.summary(), "files": written}

    def row(self) -> dict[str, Any]:
        """The facts under ``COLUMNS``."""
        facts, peak = self.explanation.facts, self.explanation.facts.peak
        flat = self.summary() | {
            "regions": len(facts.regions),
            "percent_stained": round(sum(region.percent_of_cell for region in facts.regions), 1),
            **{f"peak_{key}": peak and getattr(peak, key) for key in ("x", "y", "stain")},
        }
        return {column: flat[column] for column in COLUMNS}

    def to_dataframe(self) -> Any:
        """One row. It needs pandas."""
        return data_frame([self.row()])

    def __repr__(self) -> str:
        facts, name = self.explanation.facts, f"{self.file.name}: " if self.file else ""
        chance = f"probability of {facts.target} {percent_text(facts.probability)}"
        return f"<{name}{facts.label}, {chance}, by {self.explanation.method}>"

    def _repr_png_(self) -> bytes:
        return encode_png(explanation_figure(self.explanation))


@dataclass(frozen=True, repr=False)
class ExplainedCells:
    """Of several pictures. Only those on the sheet keep their pixels, so any number fits."""

    rows: tuple[dict[str, Any], ...]
    """One for each picture, under ``SHEET_COLUMNS``."""
    shown: tuple[ExplainResult, ...]
    """Those on the contact sheet, in its order."""
    files: tuple[Path, ...] = ()
    """The sheet and the table, if they were written."""

    @property
    def errors(self) -> dict[str, str]:
        return {row["file"]: row["status"] for row in self.rows if row["label"] is None}

    def summary(self) -> dict[str, Any]:
        written = list(map(str, self.files))
        return {"cells": list(self.rows), "failed": len(self.errors), "files": written}

    def to_dataframe(self) -> Any:
        """It needs pandas."""
        return data_frame(self.rows, SHEET_COLUMNS)

    def __repr__(self) -> str:
        lines = [
            (
                row["file"],
                row["label"] or row["status"],
                row["label"] and f"{row['probability']:.3f}",
            )
            for row in self.rows
        ]
        return text_table(("file", "label", "probability"), lines)

    def _repr_png_(self) -> bytes:
        from otsuseg.reports.contact_sheet import contact_sheet

        return contact_sheet([each.explanation for each in self.shown], ["png"])["png"]
