"""How metrics are written for people, on a page or in a terminal."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from otsuseg.errors import few
from otsuseg.scoring.per_class import FEWEST_IMAGES, FEWEST_PATIENTS

_PLAIN_NUMBERS = ("mcc", "kappa", "roc_auc", "pr_auc", "log_loss", "brier")


def metric_text(name: str, value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:z.3f}" if name in _PLAIN_NUMBERS else f"{value:z.2%}"


def interval_text(name: str, interval: Sequence[float] | None) -> str:
    return " to ".join(metric_text(name, end) for end in interval) if interval else "n/a"


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return "n/a"
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def bracketed_text(name: str, value: float | None, interval: Sequence[float] | None) -> str:
    """As a manuscript prints a figure with its interval."""
    style = "z.3f" if name in _PLAIN_NUMBERS else "z.1%"
    ends = " to ".join(f"{end:{style}}".rstrip("%") for end in interval or ())
    return "n/a" if value is None else f"{value:{style}}" + f" ({ends})" * bool(ends)


def fold_text(name: str, folds: Mapping[str, Any] | None) -> str:
    if not folds or folds[name]["mean"] is None:
        return "n/a"
    return " ± ".join(metric_text(name, folds[name][key]) for key in ("mean", "deviation"))


def setting_text(value: object) -> str:
    """As in a recipe's file, but for quotes."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def small_class_notes(per_class: Mapping[str, Mapping[str, Any]]) -> list[str]:
    small = [
        f"{name} ({each['images']:,} from {each['groups']:,})"
        for name, each in per_class.items()
        if each["too_small"]
    ]
    note = (
        f"Too few test images to judge {few(small)}: a class needs {FEWEST_IMAGES} images "
        f"from {FEWEST_PATIENTS} patients."
    )
    return [note] if small else []
