"""``compare``: runs or evaluations side by side, with paired tests."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_json, write_bytes, write_csv, write_json, write_text
from otsuseg.files.output import PathLike, claim, places
from otsuseg.scoring.classification import METRIC_NAMES
from otsuseg.scoring.pairs import Pair, compare_pairs
from otsuseg.scoring.predictions import read_predictions

_COSTS = ("parameters", "model_bytes", "milliseconds_per_image")
_COLUMNS = ("split", "images", *METRIC_NAMES, *_COSTS)


@dataclass(frozen=True)
class Comparison:
    runs: dict[str, dict[str, Any]]
    """Each run's metrics, intervals and costs."""
    pairs: list[Pair]
    out: Path | None = None


def compare(
    runs: Sequence[str | Path], *, out: PathLike | None = None, overwrite: bool = False
) -> Comparison:
    """Test every pair that was scored on the same images; other pairs are refused.

    ``out`` gets ``comparison.csv``, ``comparison.json``, ``heatmap.png`` and ``comparison.html``.

    >>> runs = [otsuseg.evaluate("examples/cells", out=name).folder for name in "ab"]
    >>> compare(runs).pairs[0].mcnemar.difference
    0.0
    """
    folders = list(dict.fromkeys(map(Path, runs)))
    if len(folders) < 2:
        raise UsageError("give at least two different runs")
    names = [folder.resolve().name for folder in folders]
    if len(set(names)) < len(names):
        names = [str(folder) for folder in folders]
    table, scored = {}, {}
    for name, folder in zip(names, folders, strict=True):
        if not (folder / "metrics.json").is_file():
            raise OtsusegError(f"{folder} is neither a finished run nor the --out of evaluate")
        metrics = read_json(folder / "metrics.json")
        try:
            table[name] = {key: metrics[key] for key in (*_COLUMNS, "intervals")}
            classes, positive = tuple(metrics["classes"]), metrics["positive_class"]
        except (KeyError, TypeError) as error:
            raise OtsusegError(f"{folder / 'metrics.json'} lacks the entry {error}") from error
        index = None if positive is None else classes.index(positive)
        scored[name] = read_predictions(folder / "predictions.csv", classes, index)
    comparison = Comparison(table, compare_pairs(scored))
    if not out:
        return comparison
    writes = ("comparison.csv", "comparison.json", "comparison.html", "heatmap.png")
    with claim(
        out, command="compare", inputs=places(*folders), writes=writes, overwrite=overwrite
    ) as output:
        _write(output.staged, comparison)
        output.publish()
    return replace(comparison, out=output.path)


def _write(folder: Path, comparison: Comparison) -> None:
    from otsuseg.reports.comparison import comparison_report, heat_map

    picture = heat_map(comparison.runs)
    write_bytes(folder / "heatmap.png", picture)
    page = comparison_report(comparison.runs, comparison.pairs, picture)
    write_text(folder / "comparison.html", page)
    rows = ([name, *(row[key] for key in _COLUMNS)] for name, row in comparison.runs.items())
    write_csv(folder / "comparison.csv", ["run", *_COLUMNS], rows)
    write_json(folder / "comparison.json", asdict(comparison))
