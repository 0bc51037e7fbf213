"""Score predictions and write them: the files that a run and an evaluation share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from otsuseg.files import write_json, write_text
from otsuseg.runs.recipe import Recipe
from otsuseg.scoring.predictions import Predictions, write_predictions
from otsuseg.training.job import History

RESULT_FILES = ("metrics.json", "predictions.csv", "report.html")


@dataclass(frozen=True)
class Result:
    """What ``train``, ``tune`` and ``evaluate`` return."""

    folder: Path | None
    metrics: dict[str, Any]
    """The content of ``metrics.json``."""


def write_results(
    folder: Path,
    scored: Predictions,
    metrics: dict[str, Any],
    *,
    title: str,
    root: Path,
    history: History | None = None,
    recipe: Recipe | None = None,
) -> None:
    """``root`` is where the scored files are, for pictures of the mistakes."""
    from otsuseg.reports.run import run_report

    report = run_report(title, scored, metrics, root=root, history=history or [], recipe=recipe)
    write_predictions(folder / "predictions.csv", scored)
    write_text(folder / "report.html", report)
    write_json(folder / "metrics.json", metrics)
