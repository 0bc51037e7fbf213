"""``compare``: runs, evaluations or other tools' predictions side by side, with paired tests."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from otsuseg.errors import UsageError
from otsuseg.files import write_json
from otsuseg.files.output import PathLike, claim, places
from otsuseg.scoring.classification import classification_metrics
from otsuseg.scoring.folds import fold_metrics
from otsuseg.scoring.pairs import Pair, compare_pairs
from otsuseg.scoring.significance import FEWEST_PATIENTS
from otsuseg.workflows.compare.entries import Entry, read_entries


@dataclass(frozen=True)
class Comparison:
    runs: dict[str, dict[str, Any]]
    """Each run's metrics, intervals and costs."""
    pairs: list[Pair]
    out: Path | None = None
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each setting that differs, with its value in every run that records it."""
    notes: list[str] = field(default_factory=list)
    """What to know before reading the figures."""


def compare(
    runs: Sequence[str | Path],
    *,
    positive: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Test every pair that was scored on the same images; other pairs are refused.

    Args:
        runs: Run folders, folders of `evaluate`, or tables of any tool's predictions.
        positive: The label that means infected in such a table, if nothing else tells.
        out: Folder for the tables, the figures and `comparison.html`; None writes nothing.
        overwrite: Replace other results in `out`.

    >>> runs = [otsuseg.evaluate("examples/cells", out=name).folder for name in "ab"]
    >>> compare(runs).pairs[0].mcnemar.difference
    0.0
    """
    paths = list(dict.fromkeys(map(Path, runs)))
    if len(paths) < 2:
        raise UsageError("give at least two different runs")
    entries = read_entries(paths, positive)
    scored = {entry.name: entry.scored for entry in entries}
    pairs, settings = compare_pairs(scored), _differing_settings(entries)
    table = {entry.name: _figures(entry) for entry in entries}
    comparison = Comparison(table, pairs, None, settings, _notes(entries, pairs, settings))
    if not out:
        return comparison

    from otsuseg.reports.comparison import FILES, write_comparison

    with claim(
        out, command="compare", inputs=places(*paths), writes=FILES, overwrite=overwrite
    ) as output:
        write_comparison(output.staged, scored, table, pairs, settings, comparison.notes)
        write_json(output.staged / "comparison.json", asdict(comparison))
        output.publish()
    return replace(comparison, out=output.path)


def _figures(entry: Entry) -> dict[str, Any]:
    """Scored anew, so that every row has its intervals by one method, whatever wrote it."""
    folds = fold_metrics(entry.scored) if len(set(entry.scored.folds)) > 1 else None
    return {"split": entry.split, **classification_metrics(entry.scored), **entry.costs} | {
        "folds": folds
    }


def _differing_settings(entries: list[Entry]) -> dict[str, dict[str, Any]]:
    values: dict[str, dict[str, Any]] = {}
    for entry in entries:
        for setting, value in entry.settings.items():
            values.setdefault(setting, {})[entry.name] = value
    return {
        setting: by_run
        for setting, by_run in values.items()
        if any(value != next(iter(by_run.values())) for value in by_run.values())
    }


def _notes(entries: list[Entry], pairs: list[Pair], settings: dict[str, Any]) -> list[str]:
    notes = [f"{entry.name}: {'; '.join(entry.notes)}." for entry in entries if entry.notes]
    if len(settings) > 1:
        notes.append(
            f"The runs differ in {len(settings)} settings, so a difference in their figures "
            "cannot be put down to one of them."
        )
    if (fewest := min((p.groups for p in pairs if p.groups), default=None)) == 1:
        notes.append("One patient cannot show that a model is better for others.")
    elif fewest and fewest < FEWEST_PATIENTS:
        notes.append(
            f"With {fewest} patients no p-value can be under {2 / 2**fewest:.3g}; "
            f"{FEWEST_PATIENTS} are needed to reach 0.05."
        )
    return notes
