"""What ``compare`` is given, each read into one form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError
from otsuseg.files import read_json
from otsuseg.runs.info import INFO_FILE, read_info
from otsuseg.scoring.predictions import Predictions, read_predictions
from otsuseg.workflows.compare.foreign import (
    foreign_predictions,
    self_reliance,
    with_known_patients,
)
from otsuseg.workflows.compare.sheet import read_sheet
from otsuseg.workflows.results import model_settings

_PREDICTIONS, _METRICS = "predictions.csv", "metrics.json"
_COSTS = ("parameters", "model_bytes", "milliseconds_per_image")


@dataclass(frozen=True)
class Entry:
    name: str
    scored: Predictions
    split: str
    costs: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def read_entries(paths: Sequence[Path], positive: str | None = None) -> list[Entry]:
    """In the order given. Another tool's table learns what it lacks from the others."""
    tables = [path / _PREDICTIONS if path.is_dir() else path for path in paths]
    names = [t.resolve().parent.name if t.name == _PREDICTIONS else t.stem for t in tables]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    entries, sheets = {}, {}
    for name, path, table in zip(names, paths, tables, strict=True):
        if not table.is_file():
            raise OtsusegError(
                f"{path} is neither a finished run, the --out of evaluate, nor a table of "
                "predictions"
            )
        if metrics := _our_metrics(table):
            entries[name] = _our_entry(name, table, metrics)
        else:
            sheets[name] = read_sheet(table)
    for name in sorted(sheets, key=lambda name: self_reliance(sheets[name]), reverse=True):
        known = [entry.scored for entry in entries.values()]
        scored, notes = foreign_predictions(sheets[name], known, positive)
        entries[name] = Entry(name, scored, "unknown", dict.fromkeys(_COSTS), {}, notes)
    for name in sheets:
        scored = with_known_patients(entries[name].scored, [e.scored for e in entries.values()])
        notes = (*entries[name].notes, "how it was trained and split is not known")
        if not scored.has_patients and not sheets[name].patients:
            notes += ("no patients are known, so its images count as independent",)
        entries[name] = replace(entries[name], scored=scored, notes=notes)
    return [entries[name] for name in names]


def _our_metrics(table: Path) -> dict[str, Any] | None:
    """Other tools may keep a metrics.json too."""
    if table.name != _PREDICTIONS or not table.with_name(_METRICS).is_file():
        return None
    metrics = read_json(table.with_name(_METRICS))
    return metrics if isinstance(metrics, dict) and "positive_class" in metrics else None


def _our_entry(name: str, table: Path, metrics: dict[str, Any]) -> Entry:
    folder = table.parent
    try:
        classes, positive = tuple(metrics["classes"]), metrics["positive_class"]
        split, costs = metrics["split"], {key: metrics[key] for key in _COSTS}
    except KeyError as error:
        raise OtsusegError(f"{folder / _METRICS} lacks the entry {error}") from error
    scored = read_predictions(table, classes, None if positive is None else classes.index(positive))
    settings = metrics.get("settings", {})
    if (folder / INFO_FILE).is_file():
        settings = model_settings(read_info(folder)) | {
            "training images": metrics.get("subsets", {}).get("train", {}).get("images"),
            "folds": len(set(scored.folds)),
            "chosen by tune": "search" in metrics,
        }
    notes = [] if settings else ["its settings are not recorded"]
    if split != "patient":
        notes.append("it was split by image, so its figures may flatter it")
    return Entry(name, scored, split, costs, settings, tuple(notes))
