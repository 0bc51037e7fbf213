"""A labelled data set, decoded once into everything that its fits share."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.classes import class_key, model_classes, positive_class
from otsuseg.datasets.copies import upright_digest, without_named_copies
from otsuseg.datasets.labelled import Dataset, LabelledImage, distinct_rows
from otsuseg.datasets.splits import Split, Splitter
from otsuseg.datasets.store import ArrayStore, write_store
from otsuseg.errors import ImageError, OtsusegError, UsageError
from otsuseg.files import write_bytes
from otsuseg.files.stored import fingerprint
from otsuseg.files.text import name_key
from otsuseg.images import Image, is_gray
from otsuseg.images.pictures import pixel_digest, read_picture
from otsuseg.inference import BUILT_IN, model_folder
from otsuseg.inference.ensemble import Ensemble
from otsuseg.inference.screening import refusal
from otsuseg.pool import map_in_order
from otsuseg.progress import log, track
from otsuseg.runs.info import KERAS_FILE, RunInfo, read_info
from otsuseg.runs.prepare import prepare_image
from otsuseg.runs.recipe import Recipe
from otsuseg.scoring.predictions import Predictions, predictions_for
from otsuseg.training.start import checked_network

_INSPECTED = 200


@dataclass(frozen=True)
class TrainingSet:
    """Each array has a row for each image of `dataset`.

    Attributes:
        fingerprint: Changes with the pictures, the labels, the starting model and the teacher.
        dataset: Without unreadable pictures and duplicates.
        start: A Keras file to continue from.
        teacher: A teacher's probabilities.
        ancestors: The runs that it continues from or is taught by.
        adapts: Whether it continues the built-in model.
    """

    images: ArrayStore
    labels: NDArray[Any]
    classes: tuple[str, ...]
    fingerprint: str
    dataset: Dataset = Dataset(Path(), ())
    positive_class: str | None = None
    start: Path | None = None
    teacher: NDArray[Any] | None = None
    ancestors: tuple[RunInfo, ...] = ()
    failures: tuple[tuple[str, str], ...] = ()
    more_positive_classes: tuple[str, ...] = ()
    adapts: bool = False

    @property
    def folder(self) -> Path:
        """For checkpoints and caches."""
        return self.images.path.parent

    def seen(self, recipe: Recipe) -> list[bool]:
        return seen_by(self.ancestors, self.dataset.images, by_patient=recipe.split == "patient")

    def splitter(self, recipe: Recipe) -> Splitter:
        return Splitter(
            self.dataset.images,
            by_patient=recipe.split == "patient",
            seed=recipe.seed,
            seen=self.seen(recipe),
            any_unit=self.adapts,
        )

    def holdout(self, recipe: Recipe, test_groups: Collection[str] | None) -> Split:
        test, validation = recipe.test_fraction, recipe.validation_fraction
        splitter = self.splitter(recipe)
        return splitter.holdout(test=test, validation=validation, test_groups=test_groups)

    def score(
        self, rows: NDArray[Any], probabilities: NDArray[Any], folds: NDArray[Any] | None = None
    ) -> Predictions:
        images, name = [self.dataset.images[row] for row in rows], self.positive_class
        index = None if name is None else self.classes.index(name)
        return predictions_for(
            images, probabilities, classes=self.classes, positive=index, folds=folds
        )

    def inspect(self) -> tuple[bool, bool]:
        """Whether the pictures are in colour, and whether they are single cells."""
        coloured, cells = [], []
        for each in self.dataset.images[:: max(1, len(self.labels) // _INSPECTED)]:
            image, method = read_picture(self.dataset.root / each.name)
            coloured.append(not is_gray(image))
            # A segmented picture no longer looks like a cell, so its size has to tell.
            cells.append(max(image.shape) < 500 if method else refusal(image) is None)
        return any(coloured), bool(np.mean(cells) >= 0.8)


def load_training_set(
    dataset: Dataset,
    recipe: Recipe,
    folder: Path,
    *,
    init: str | Path | None,
    teacher: str | Path | None,
    positive: str | Sequence[str] | None,
    jobs: int | None,
    own: Any = None,
) -> TrainingSet:
    """Prepare every picture for `recipe`, into a scratch file in `folder`.

    `own` is the user's network, or the function that builds it.
    """
    ancestors = tuple(read_info(model_folder(run)) for run in (init, teacher) if run is not None)
    named: list[Any] = [positive] if isinstance(positive, str) else list(positive or ())
    if ancestors and not named:
        named = [*filter(None, [ancestors[0].positive_class]), *ancestors[0].more_positive_classes]
    dataset, classes = _with_classes(without_named_copies(dataset), ancestors)
    first, *more = (positive_class(classes, name) for name in [*named] or [None])
    network = checked_network(recipe, len(classes), own=own, init=init)
    dataset, store, failures = _decoded(dataset, recipe, folder / "images", jobs)
    if absent := set(classes) - set(dataset.classes):
        raise OtsusegError(f"there is no usable picture of {', '.join(sorted(absent))}")
    start = None if init is None else model_folder(init) / KERAS_FILE
    adapts = init is not None and (model_folder(init) == BUILT_IN or bool(ancestors[0].adaptation))
    taught = None if teacher is None else _teaching(Ensemble(teacher), dataset, classes, jobs)
    identity = fingerprint(
        [(image.digest, image.label) for image in dataset.images],
        classes,
        recipe.input,
        network.fingerprint if network else start and start.read_bytes(),
        None if taught is None else taught.tobytes(),
    )
    if network:
        write_bytes(start := folder / KERAS_FILE, network.archive)
    labels = np.array([classes.index(image.label) for image in dataset.images])
    return TrainingSet(
        store,
        labels,
        classes,
        identity,
        dataset,
        first,
        start,
        taught,
        ancestors,
        failures,
        more_positive_classes=tuple(filter(None, more)),
        adapts=adapts,
    )


def seen_by(
    models: Sequence[RunInfo], images: Sequence[LabelledImage], *, by_patient: bool = True
) -> list[bool]:
    """Which images any of the models has learned from.

    A split by image accepts shared patients, so there a model's own list of images is enough.
    """
    digests = {digest for info in models for digest in info.images}
    patients = {
        name_key(patient)
        for info in models
        if by_patient or info.recipe.split == "patient"
        for patient in info.patients
    }
    return [i.digest in digests or name_key(i.patient or "") in patients for i in images]


def _with_classes(
    dataset: Dataset, ancestors: Sequence[RunInfo]
) -> tuple[Dataset, tuple[str, ...]]:
    """A continued or taught model takes over its ancestor's classes, in the same order."""
    classes = dataset.classes
    if ancestors:
        classes = ancestors[0].classes
        names = model_classes(dataset.classes, classes)
        images = tuple(replace(image, label=names[image.label]) for image in dataset.images)
        dataset = replace(dataset, images=images)
    elif len(classes) < 2:
        raise OtsusegError(f"training needs two classes or more; found only {classes[0]}")
    return dataset, classes


def _decoded(
    dataset: Dataset, recipe: Recipe, path: Path, jobs: int | None
) -> tuple[Dataset, ArrayStore, tuple[tuple[str, str], ...]]:
    images, failures = [], []

    def arrays() -> Iterator[Image]:
        work = partial(_prepare, dataset.root, recipe)
        results = map_in_order(work, (image.name for image in dataset.images), jobs=jobs)
        results = track(results, "Reading", total=len(dataset.images))
        for image, result in zip(dataset.images, results, strict=True):
            if isinstance(result, str):
                failures.append((image.name, result))
                log.warning("%s: %s", dataset.root / image.name, result)
            else:
                array, digest, upright = result
                images.append(replace(image, digest=digest, upright_digest=upright))
                yield array

    store = write_store(path, arrays())
    rows, notes = distinct_rows(images)
    if not rows:
        raise OtsusegError(f"{dataset.root}: no picture could be used")
    kept = Dataset(dataset.root, tuple(images[row] for row in rows), (*dataset.notes, *notes))
    return kept, store.select(np.array(rows)), tuple(failures)


def _prepare(root: Path, recipe: Recipe, name: str) -> tuple[Image, str, str] | str:
    """The model's input and the picture's two digests, or why there is none."""
    try:
        image, method = read_picture(root / name)
        prepared = prepare_image(image, recipe, segmented_with=method)
        return prepared, pixel_digest(image), upright_digest(image)
    except ImageError as error:
        return str(error)


def _teaching(
    teacher: Ensemble, dataset: Dataset, classes: tuple[str, ...], jobs: int | None
) -> NDArray[Any]:
    keys = [class_key(name) for name in teacher.classes]
    if sorted(keys) != sorted(map(class_key, classes)):
        raise UsageError("the teacher and the starting run have different classes")
    files = (dataset.root / image.name for image in dataset.images)
    rows = []
    verdicts = teacher.verdicts(files, labelled=True, jobs=jobs)
    for verdict in track(verdicts, "Asking the teacher", total=len(dataset.images)):
        if verdict.label is None:
            raise OtsusegError(f"the teacher cannot judge {verdict.file}: {verdict.status}")
        rows.append(verdict.probabilities)
    return np.array(rows, np.float32)[:, [keys.index(class_key(name)) for name in classes]]
