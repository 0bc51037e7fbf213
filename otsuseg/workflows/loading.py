"""Decode a labelled data set once, into a store of prepared pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from otsuseg.datasets.labelled import Dataset, Sample, few
from otsuseg.datasets.pictures import pixel_digest, read_picture
from otsuseg.datasets.store import ArrayStore, write_store
from otsuseg.errors import ImageError, OtsusegError
from otsuseg.images import Image, is_gray
from otsuseg.inference.screening import refusal
from otsuseg.runs.prepare import prepare_image
from otsuseg.runs.recipe import Recipe
from otsuseg.workflows.pool import map_in_order
from otsuseg.workflows.progress import log, track

_INSPECTED = 200


@dataclass(frozen=True)
class Loaded:
    dataset: Dataset
    """Without unreadable pictures and duplicates."""
    images: ArrayStore
    failures: dict[str, str]
    colour: bool
    single_cells: bool


def load(dataset: Dataset, recipe: Recipe, path: Path, *, jobs: int | None) -> Loaded:
    samples: list[Sample] = []
    failures: dict[str, str] = {}

    def arrays() -> Iterator[Image]:
        work = partial(_prepare, dataset.root, recipe)
        results = map_in_order(work, (sample.name for sample in dataset.samples), jobs=jobs)
        results = track(results, "Reading", total=len(dataset.samples))
        for sample, (array, digest_or_cause) in zip(dataset.samples, results, strict=True):
            if array is None:
                failures[sample.name] = digest_or_cause
                log.warning("%s: %s", dataset.root / sample.name, digest_or_cause)
            else:
                samples.append(replace(sample, digest=digest_or_cause))
                yield array

    store = write_store(path, arrays())
    rows, notes = distinct_rows(samples)
    if not rows:
        raise OtsusegError(f"{dataset.root}: no picture could be used")
    kept = Dataset(dataset.root, tuple(samples[row] for row in rows), (*dataset.notes, *notes))
    return Loaded(kept, store.select(np.array(rows)), failures, *_inspect(kept))


def distinct_rows(samples: Sequence[Sample]) -> tuple[list[int], list[str]]:
    """One copy of each picture, by preference on a given test side, and notes on the others."""
    chosen: dict[str, int] = {}
    disputed: dict[str, str] = {}
    for row, sample in enumerate(samples):
        other = samples[chosen.setdefault(sample.digest, row)]
        if other.label != sample.label:
            disputed[sample.digest] = sample.name
        elif sample.subset == "test" != other.subset:
            chosen[sample.digest] = row
    notes = []
    if copies := len(samples) - len(chosen):
        notes.append(f"{copies:,} duplicate pictures were left out.")
    if disputed:
        notes.append(f"Left out, as the same picture has two labels: {few(disputed.values())}.")
    return sorted(row for digest, row in chosen.items() if digest not in disputed), notes


def _prepare(root: Path, recipe: Recipe, name: str) -> tuple[Image | None, str]:
    try:
        image, method = read_picture(root / name)
        return prepare_image(image, recipe, segmented_with=method), pixel_digest(image)
    except ImageError as error:
        return None, str(error)


def _inspect(dataset: Dataset) -> tuple[bool, bool]:
    """Whether the pictures are in colour, and whether they are single cells."""
    coloured, cells = [], []
    for sample in dataset.samples[:: max(1, len(dataset.samples) // _INSPECTED)]:
        image, method = read_picture(dataset.root / sample.name)
        coloured.append(not is_gray(image))
        # A segmented picture no longer looks like a cell, so its size has to tell.
        cells.append(max(image.shape) < 500 if method else refusal(image) is None)
    return any(coloured), bool(np.mean(cells) >= 0.8)
