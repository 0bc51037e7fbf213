"""How metrics are written for people, on a page or in a terminal."""

from collections.abc import Sequence

_PLAIN_NUMBERS = ("mcc", "kappa", "roc_auc", "pr_auc", "log_loss", "brier")


def metric_text(name: str, value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:z.3f}" if name in _PLAIN_NUMBERS else f"{value:z.2%}"


def interval_text(name: str, interval: Sequence[float] | None) -> str:
    return " to ".join(metric_text(name, end) for end in interval) if interval else "n/a"


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
