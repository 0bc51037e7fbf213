"""Apply the paired tests to every pair of models that can be paired."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import PurePosixPath

import numpy as np

from otsuseg.scoring.predictions import Predictions
from otsuseg.scoring.significance import (
    PairedTest,
    delong,
    holm,
    mcnemar,
    paired_bootstrap,
    paired_t,
)


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    refused: str | None = None
    bootstrap: PairedTest | None = None
    holm_p_value: float | None = None
    """The bootstrap's, adjusted for the number of pairs."""
    mcnemar: PairedTest | None = None
    delong: PairedTest | None = None
    paired_t: PairedTest | None = None


def compare_pairs(models: Mapping[str, Predictions]) -> list[Pair]:
    ordered = {name: _by_image(scored) for name, scored in models.items()}
    pairs = []
    for first, second in combinations(ordered, 2):
        (images, a), (other_images, b) = ordered[first], ordered[second]
        if images == other_images:
            pairs.append(_tested(Pair(first, second), a, b))
        else:
            reason = (
                f"not scored on the same images and labels: {len(images):,} and "
                f"{len(other_images):,}, with {len(set(images) & set(other_images)):,} in common"
            )
            pairs.append(Pair(first, second, reason))
    adjusted = iter(holm([pair.bootstrap.p_value for pair in pairs if pair.bootstrap]))
    return [replace(p, holm_p_value=next(adjusted)) if p.bootstrap else p for p in pairs]


def _by_image(scored: Predictions) -> tuple[list[tuple[str, str]], Predictions]:
    """In an order that does not depend on the suffix, which segmenting changes."""
    labels = [
        "+" if k == scored.positive else name.casefold() for k, name in enumerate(scored.classes)
    ]
    if len(labels) == 2 and scored.positive is not None:
        labels[1 - scored.positive] = "-"
    images = [
        (str(PurePosixPath(file).with_suffix("")), labels[label])
        for file, label in zip(scored.files, scored.labels, strict=True)
    ]
    order = sorted(range(len(images)), key=images.__getitem__)
    return sorted(images), scored.select(np.array(order))


def _tested(pair: Pair, a: Predictions, b: Predictions) -> Pair:
    pair = replace(pair, mcnemar=mcnemar(a.correct, b.correct))
    groups = min(
        a.groups, b.groups, key=lambda names: len(set(names))
    )  # Patients, if either knows them.
    if len(set(groups)) > 1:
        pair = replace(pair, bootstrap=paired_bootstrap(a.correct, b.correct, groups))
    positive = a.labels == a.positive
    if 2 <= positive.sum() <= len(positive) - 2:
        scores = a.probabilities[:, a.positive], b.probabilities[:, b.positive]
        pair = replace(pair, delong=delong(*scores, positive))
    folds = np.unique(a.folds)
    if len(folds) > 1 and np.array_equal(a.folds, b.folds):
        by_fold = (np.array([m.correct[m.folds == fold].mean() for fold in folds]) for m in (a, b))
        pair = replace(pair, paired_t=paired_t(*by_fold))
    return pair
