"""Dice and IoU of masks, for one image and as means with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from otsuseg.images import Mask
from otsuseg.scoring.intervals import mean_interval


@dataclass(frozen=True)
class Overlap:
    """Pixel counts of a reference mask, a predicted one, and what they share.

    Dice and IoU are None when both masks are empty: calling that 1 would let healthy cells
    inflate a mean.
    """

    reference: int
    predicted: int
    shared: int

    @property
    def dice(self) -> float | None:
        total = self.reference + self.predicted
        return 2 * self.shared / total if total else None

    @property
    def iou(self) -> float | None:
        union = self.reference + self.predicted - self.shared
        return self.shared / union if union else None


@dataclass(frozen=True)
class MeanOverlap:
    """Means over the images in which either mask has a pixel, with 95% intervals."""

    images: int
    both_empty: int
    mean_dice: float | None
    mean_iou: float | None
    dice_interval: list[float] | None
    iou_interval: list[float] | None


def overlap(reference: Mask, predicted: Mask) -> Overlap:
    """Compare two masks of one shape, in which non-zero is parasite.

    >>> overlap(np.array([[1, 1, 0]]), np.array([[0, 1, 1]])).dice
    0.5
    """
    if reference.shape != predicted.shape:
        raise ValueError(f"the masks differ in shape: {reference.shape} and {predicted.shape}")
    masks = (reference, predicted, np.logical_and(reference, predicted))
    return Overlap(*(int(np.count_nonzero(mask)) for mask in masks))


def mean_overlap(overlaps: Sequence[Overlap], groups: Sequence[str] | None = None) -> MeanOverlap:
    """Average over images. Intervals need two ``groups``: each image's patient, or else itself."""
    counted = [row for row, each in enumerate(overlaps) if each.dice is not None]
    both_empty = len(overlaps) - len(counted)
    if not counted:
        return MeanOverlap(len(overlaps), both_empty, None, None, None, None)
    dice, iou = np.array([(overlaps[row].dice, overlaps[row].iou) for row in counted]).T
    patients = np.array(counted if groups is None else [groups[row] for row in counted])
    means = float(dice.mean()), float(iou.mean())
    intervals = mean_interval(dice, patients), mean_interval(iou, patients)
    return MeanOverlap(len(overlaps), both_empty, *means, *intervals)
