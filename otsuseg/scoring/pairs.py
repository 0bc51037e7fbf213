"""Apply the paired tests to every pair of models that can be paired."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from otsuseg.files.text import composed
from otsuseg.scoring.predictions import Predictions
from otsuseg.scoring.significance import PairedTest, delong, holm, mcnemar, paired_t, sign_flip


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    refused: str | None = None
    bootstrap: PairedTest | None = None
    """The sign-flip test over patients, which is a wild bootstrap with every draw counted."""
    holm_p_value: float | None = None
    """That test's, adjusted for the number of pairs."""
    mcnemar: PairedTest | None = None
    delong: PairedTest | None = None
    paired_t: PairedTest | None = None
    groups: int | None = None
    """The number of patients, or of images where those are unknown."""


def compare_pairs(models: Mapping[str, Predictions]) -> list[Pair]:
    pairs = [_pair(first, second, models) for first, second in combinations(models, 2)]
    adjusted = iter(holm([pair.bootstrap.p_value for pair in pairs if pair.bootstrap]))
    return [replace(p, holm_p_value=next(adjusted)) if p.bootstrap else p for p in pairs]


def paired_tests(a: Predictions, b: Predictions) -> dict[str, PairedTest | None]:
    """For the same rows with the same patients, by the names of ``Pair``."""
    tests: dict[str, PairedTest | None] = {"mcnemar": mcnemar(a.correct, b.correct)}
    if len(set(a.groups)) > 1:
        tests["bootstrap"] = sign_flip(a.correct, b.correct, a.groups)
    if all(each.positive is not None and each.has_probabilities for each in (a, b)):
        scores = a.probabilities[:, a.positive], b.probabilities[:, b.positive]
        tests["delong"] = delong(*scores, a.labels == a.positive, a.groups)
    folds = np.unique(a.folds)
    # The same folds may be numbered otherwise.
    if 1 < len(folds) == len(set(b.folds)) == len(set(zip(a.folds, b.folds, strict=True))):
        first, second = (np.array([m.correct[a.folds == k].mean() for k in folds]) for m in (a, b))
        tests["paired_t"] = paired_t(first, second, a.groups)
    return tests


def image_keys(first: Iterable[str], second: Iterable[str]) -> tuple[list[str], list[str]]:
    """Names that are equal for the same image in two lists of files.

    Tools write paths from different roots, and segmenting changes the suffix. So a key has no
    suffix, and only as many folders as are needed to tell one list's images apart.
    """
    lists = [[_parts(file) for file in files] for files in (first, second)]
    distinct, depth = [len(set(paths)) for paths in lists], 1
    while [len({path[-depth:] for path in paths}) for paths in lists] != distinct:
        depth += 1
    keys = [["/".join(path[-depth:]) for path in paths] for paths in lists]
    return keys[0], keys[1]


def _parts(file: str) -> tuple[str, ...]:
    return tuple(re.split(r"[/\\]+", re.sub(r"\.[A-Za-z]\w{1,3}$", "", composed(file))))


def _pair(first: str, second: str, models: Mapping[str, Predictions]) -> Pair:
    keys = image_keys(models[first].files, models[second].files)
    (images, a), (other_images, b) = map(
        _by_image, keys, (models[first], models[second]), strict=True
    )
    if images != other_images:
        reason = (
            f"not scored on the same images and labels: {len(images):,} and "
            f"{len(other_images):,}, with {len(set(images) & set(other_images)):,} in common"
        )
        if sorted(keys[0]) == sorted(keys[1]):
            reason += f"; {min(set(images) ^ set(other_images))[0]} is labelled differently"
        return Pair(first, second, reason)
    # Patients, if either knows them.
    groups = min(a.groups, b.groups, key=lambda names: len(set(names)))
    tests = paired_tests(replace(a, groups=groups), replace(b, groups=groups))
    return replace(Pair(first, second, groups=len(set(groups))), **tests)  # type: ignore[arg-type]


def _by_image(keys: list[str], scored: Predictions) -> tuple[list[tuple[str, str]], Predictions]:
    labels = [
        "+" if k == scored.positive else name.casefold() for k, name in enumerate(scored.classes)
    ]
    if len(labels) == 2 and scored.positive is not None:
        labels[1 - scored.positive] = "-"
    images = [(key, labels[label]) for key, label in zip(keys, scored.labels, strict=True)]
    order = sorted(range(len(images)), key=images.__getitem__)
    return sorted(images), scored.select(np.array(order))
