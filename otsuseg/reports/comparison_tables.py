"""A comparison as rows of text, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any

from otsuseg.reports.numbers import interval_text, metric_text, p_text
from otsuseg.scoring.pairs import Pair

Table = list[list[str]]
"""The first row is the header."""

_SHOWN = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
    "roc_auc": "ROC-AUC",
}


def run_table(runs: Mapping[str, Mapping[str, Any]]) -> Table:
    costs = ["Parameters", "MB", "ms/image"]
    return [["Run", "Split", "Accuracy", "95% interval", *_SHOWN.values(), *costs]] + [
        [
            name,
            run["split"],
            metric_text("accuracy", run["accuracy"]),
            interval_text("accuracy", run["intervals"]["accuracy"]),
            *(metric_text(key, run[key]) for key in _SHOWN),
            f"{run['parameters']:,}" if run["parameters"] else "n/a",
            f"{run['model_bytes'] / 1e6:.2f}",
            f"{run['milliseconds_per_image']:.2f}",
        ]
        for name, run in runs.items()
    ]


def pair_table(pairs: list[Pair]) -> Table:
    """The pairs that could be tested. Differences are in percentage points of accuracy."""
    tests = ["Bootstrap p", "Holm", "McNemar p", "DeLong p", "Paired t p"]
    rows = [["Run", "Against", "Difference", "95% interval", *tests]]
    for pair in pairs:
        if pair.mcnemar:
            ends = pair.bootstrap.interval if pair.bootstrap else None
            p_values = [
                test.p_value if test else None
                for test in (pair.bootstrap, pair.mcnemar, pair.delong, pair.paired_t)
            ]
            p_values.insert(1, pair.holm_p_value)
            rows.append(
                [
                    pair.second,
                    pair.first,
                    f"{100 * pair.mcnemar.difference:+.2f}",
                    " to ".join(f"{100 * end:+.2f}" for end in ends) if ends else "n/a",
                    *("n/a" if p is None else p_text(p) for p in p_values),
                ]
            )
    return rows
