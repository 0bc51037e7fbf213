"""Score predictions and write them: the files that a run and an evaluation share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from otsuseg.files import write_json, write_text
from otsuseg.files.stored import fingerprint
from otsuseg.reports.figure_files import figure_files
from otsuseg.runs.info import RunInfo
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import flatten_settings
from otsuseg.scoring.predictions import Predictions, write_predictions
from otsuseg.training.job import History

FIGURE_FILES = figure_files(
    "confusion", "roc", "calibration", "accuracy", "loss", "trials", "effect-*"
)
RESULT_FILES = ("metrics.json", "predictions.csv", "report.html", *FIGURE_FILES)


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
    methods: str | None = None,
) -> None:
    """``root`` is where the scored files are, for pictures of the mistakes."""
    from otsuseg.reports.run import write_report

    write_report(
        folder,
        title,
        scored,
        metrics,
        root=root,
        history=history or [],
        recipe=recipe,
        methods=methods,
    )
    write_predictions(folder / "predictions.csv", scored)
    if methods:
        write_text(folder / "methods.txt", f"{methods}\n")
    write_json(folder / "metrics.json", metrics)


def model_settings(info: RunInfo) -> dict[str, Any]:
    """All that was chosen in making a model, as JSON holds it, for ``compare``."""
    recipe = flatten_settings(asdict(info.recipe))
    del recipe["name"], recipe["description"]
    learned = (
        f"{len(info.patients):,} patients" if info.patients else f"{len(info.images):,} images"
    )
    settings = recipe | {
        "threshold": info.threshold,
        "learned from": f"{learned}, set {fingerprint(info.patients, info.images)[:6]}",
        "earlier models": info.ancestors,
        "precision": "mixed" if "mixed" in info.device else "full",
    }
    return {name: list(v) if isinstance(v, tuple) else v for name, v in settings.items()}
