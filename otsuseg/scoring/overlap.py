"""Dice and IoU of masks, for one image and as means with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from otsuseg.images import Mask
from otsuseg.scoring.bootstrap import patient_weights, percentile_interval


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
    """Means over the images in which either mask has a pixel, with 95% bootstrap intervals."""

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


def mean_overlap(overlaps: Sequence[Overlap]) -> MeanOverlap:
    """Average over images. Intervals resample images, and need at least two."""
    scores = np.array([(each.dice, each.iou) for each in overlaps if each.dice is not None])
    dice, iou = scores.mean(axis=0).tolist() if len(scores) else (None, None)
    dice_interval = iou_interval = None
    if len(scores) > 1:
        blocks = patient_weights(np.arange(len(scores)))
        means = np.concatenate([weights @ scores / len(scores) for weights in blocks])
        dice_interval, iou_interval = map(percentile_interval, means.T)
    both_empty = len(overlaps) - len(scores)
    return MeanOverlap(len(overlaps), both_empty, dice, iou, dice_interval, iou_interval)
