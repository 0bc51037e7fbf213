"""Each metric as a share of some cells, which is the form that its interval needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.scoring.intervals import (
    effective_cells,
    jackknife_variance,
    patient_sizes,
    share_interval,
)
from otsuseg.scoring.per_class import f1_from_hits
from otsuseg.scoring.predictions import Predictions

# The log loss of a confident mistake, which is thereby one whole error.
_MISTAKE_LOSS = 5


@dataclass(frozen=True)
class Scale:
    """``sizes`` and ``classes`` are those of ``share_interval``."""

    sizes: NDArray[Any]
    classes: int = 1
    to_share: Callable[[Any], Any] = np.asarray
    from_share: Callable[[Any], Any] = np.asarray

    def interval(self, value: float, left_out: NDArray[Any]) -> list[float] | None:
        """``left_out`` holds the metric without each patient in turn."""
        share, variance = float(self.to_share(value)), jackknife_variance(self.to_share(left_out))
        bounds = share_interval(share, variance, self.sizes, classes=self.classes)
        return bounds and sorted(float(self.from_share(bound)) for bound in bounds)


def rarest(groups: NDArray[Any], kinds: list[NDArray[Any]]) -> NDArray[Any]:
    """Patients' numbers of cells, for the one of these selections of cells that says least."""
    sizes = (patient_sizes(groups[kind]) for kind in kinds)
    return min(sizes, key=lambda each: effective_cells(each) if len(each) > 1 else 0)


def metric_scales(scored: Predictions, classes: list[int]) -> dict[str, Scale]:
    """``classes`` are those that class-wise metrics are averaged over."""

    def mean_over(kinds: list[NDArray[Any]]) -> Scale:
        return Scale(rarest(scored.groups, kinds), len(kinds))

    actual = [scored.labels == k for k in classes]
    called = [scored.predicted == k for k in classes]
    every_cell, found = Scale(patient_sizes(scored.groups)), mean_over(actual)
    either = mean_over([a | c for a, c in zip(actual, called, strict=True)])
    passed = Scale(rarest(scored.groups, [~kind for kind in actual]))
    present = np.unique(scored.labels) if len(scored.classes) > 2 else (0, 1)
    balanced = mean_over([scored.labels == k for k in present])
    agreement = replace(balanced, to_share=lambda x: (1 + x) / 2, from_share=lambda x: 2 * x - 1)
    power, worst_brier = balanced.classes, 1 if len(scored.classes) == 2 else 2
    return {
        "accuracy": every_cell,
        "balanced_accuracy": balanced,
        "precision": mean_over([kind for kind in called if kind.any()] or called),
        "sensitivity": found,
        "specificity": passed,
        "f1": replace(either, to_share=lambda x: x / (2 - x), from_share=f1_from_hits),
        "mcc": agreement,
        "kappa": agreement,
        "g_mean": Scale(balanced.sizes, 1, lambda x: x**power, lambda x: x ** (1 / power)),
        "fpr": passed,
        "fnr": found,
        # A missed cell, ranked like any of the other class, costs half of its share.
        "roc_auc": replace(balanced, classes=2 * len(classes)),
        "pr_auc": found,
        "log_loss": replace(
            every_cell,
            to_share=lambda x: x / (x + _MISTAKE_LOSS),
            from_share=lambda x: _MISTAKE_LOSS * x / max(1 - x, 1e-3),
        ),
        "brier": replace(
            every_cell, to_share=lambda x: x / worst_brier, from_share=lambda x: x * worst_brier
        ),
    }
