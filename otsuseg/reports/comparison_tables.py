"""A comparison as rows: of text for the terminal, the page and a manuscript, of numbers for CSV."""

from collections.abc import Mapping
from typing import Any

from otsuseg.reports.numbers import (
    bracketed_text,
    fold_text,
    interval_text,
    metric_text,
    p_text,
    setting_text,
)
from otsuseg.reports.table_formats import Table
from otsuseg.scoring.classification import METRIC_NAMES
from otsuseg.scoring.pairs import Pair

Runs = Mapping[str, Mapping[str, Any]]

_SHOWN = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
    "roc_auc": "ROC-AUC",
}
_WITH_ACCURACY = {"accuracy": "Accuracy"} | _SHOWN
_PLAIN_COLUMNS = (
    *("split", "images", *METRIC_NAMES),
    *("parameters", "model_bytes", "milliseconds_per_image"),
)
_OTHER_TESTS = {"mcnemar": "McNemar p", "delong": "DeLong p", "paired_t": "Paired t p"}


def run_table(runs: Runs) -> Table:
    costs = ["Parameters", "MB", "ms/image"]
    return [["Run", "Split", "Accuracy", "95% interval", *_SHOWN.values(), *costs]] + [
        [
            name,
            run["split"],
            metric_text("accuracy", run["accuracy"]),
            interval_text("accuracy", run["intervals"]["accuracy"]),
            *(metric_text(key, run[key]) for key in _SHOWN),
            f"{run['parameters']:,}" if run["parameters"] else "n/a",
            f"{run['model_bytes'] / 1e6:.2f}" if run["model_bytes"] else "n/a",
            f"{run['milliseconds_per_image']:.2f}" if run["milliseconds_per_image"] else "n/a",
        ]
        for name, run in runs.items()
    ]


def manuscript_table(runs: Runs, pairs: list[Pair]) -> Table:
    """Each figure with its interval, and each run's test against the first."""
    folded = any(run["folds"] for run in runs.values())
    rows = [["Run", *_WITH_ACCURACY.values(), *["Accuracy over folds"] * folded, "p"]]
    for name, run in runs.items():
        pair = _against_first(name, runs, pairs)
        rows.append(
            [
                name,
                *(bracketed_text(key, run[key], run["intervals"][key]) for key in _WITH_ACCURACY),
                *[fold_text("accuracy", run["folds"])] * folded,
                p_text(pair.holm_p_value) if pair else "",
            ]
        )
    return rows


def fold_table(runs: Runs) -> Table:
    return [["Run", "Folds", *_WITH_ACCURACY.values()]] + [
        [
            name,
            str(len(run["folds"]["accuracy"]["values"])),
            *(fold_text(key, run["folds"]) for key in _WITH_ACCURACY),
        ]
        for name, run in runs.items()
        if run["folds"]
    ]


def pair_table(pairs: list[Pair]) -> Table:
    """The pairs that could be tested. Differences are in percentage points of accuracy."""
    tests = ["Sign-flip p", "Holm", *_OTHER_TESTS.values()]
    rows = [["Run", "Against", "Difference", "95% interval", *tests]]
    for pair in pairs:
        if pair.mcnemar:
            difference, low, high, *p_values = _test_figures(pair).values()
            ends = "n/a" if low is None else f"{100 * low:+z.2f} to {100 * high:+z.2f}"
            points = f"{100 * difference:+z.2f}"
            rows.append([pair.second, pair.first, points, ends, *map(p_text, p_values)])
    return rows


def settings_table(settings: Runs) -> Table:
    names = list(dict.fromkeys(name for by_run in settings.values() for name in by_run))
    return [["Setting", *names]] + [
        [setting, *(setting_text(by_run[name]) if name in by_run else "n/a" for name in names)]
        for setting, by_run in settings.items()
    ]


def run_records(runs: Runs, pairs: list[Pair]) -> list[dict[str, Any]]:
    """The rows of ``comparison.csv``."""
    records = []
    for name, run in runs.items():
        record = {"run": name} | {key: run[key] for key in _PLAIN_COLUMNS}
        for key in METRIC_NAMES:
            record[f"{key}_low"], record[f"{key}_high"] = run["intervals"][key] or (None, None)
            for part in ("mean", "deviation"):
                record[f"{key}_fold_{part}"] = run["folds"] and run["folds"][key][part]
        pair = _against_first(name, runs, pairs)
        tests = _test_figures(pair or Pair(name, name))
        records.append(record | {"against": pair and pair.first} | tests)
    return records


def pair_records(pairs: list[Pair]) -> list[dict[str, Any]]:
    """The rows of ``pairs.csv``."""
    return [
        {"run": pair.second, "against": pair.first, **_test_figures(pair), "refused": pair.refused}
        for pair in pairs
    ]


def _against_first(name: str, runs: Runs, pairs: list[Pair]) -> Pair | None:
    return next((p for p in pairs if (p.first, p.second) == (next(iter(runs)), name)), None)


def _test_figures(pair: Pair) -> dict[str, Any]:
    low, high = (pair.bootstrap and pair.bootstrap.interval) or (None, None)
    others = {name: getattr(pair, name) for name in _OTHER_TESTS}
    return {
        "difference": pair.mcnemar and pair.mcnemar.difference,
        "difference_low": low,
        "difference_high": high,
        "p_value": pair.bootstrap and pair.bootstrap.p_value,
        "holm_p_value": pair.holm_p_value,
        **{f"{name}_p_value": test and test.p_value for name, test in others.items()},
    }
