"""Get ready for fitting: the run folder, the decoded data, and what ancestors have seen."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.classes import class_key, model_classes, positive_class
from otsuseg.datasets.drawn import write_drawn_cells
from otsuseg.datasets.labelled import Dataset, Sample, read_dataset
from otsuseg.datasets.patients import assign_patients, read_groups
from otsuseg.datasets.segmented import segmented_with
from otsuseg.datasets.splits import Split, Splitter
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.inference import model_folder
from otsuseg.runs.info import KERAS_FILE, RunInfo, read_info
from otsuseg.runs.recipe import Recipe
from otsuseg.training.environment import require
from otsuseg.training.job import TrainingData, fingerprint
from otsuseg.workflows.loading import Loaded, load
from otsuseg.workflows.progress import log, track
from otsuseg.workflows.request import Request, resolve_recipe
from otsuseg.workflows.run_folder import RunFolder, claim
from otsuseg.workflows.verdicts import Judge

DRAWN_NOTE = "No data was given, so this uses drawn cells: its figures say nothing about real ones."


@dataclass(frozen=True)
class Experiment:
    request: Request
    recipe: Recipe
    run: RunFolder
    loaded: Loaded
    classes: tuple[str, ...]
    positive_class: str | None
    ancestors: list[RunInfo]
    data: TrainingData
    splitter: Splitter
    test_groups: set[str] | None

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.loaded.dataset.samples

    def holdout(self) -> Split:
        return self.splitter.holdout(
            test=self.recipe.test_fraction,
            validation=self.recipe.validation_fraction,
            test_groups=self.test_groups,
        )


@contextmanager
def open_experiment(request: Request, *, suffix: str = "") -> Iterator[Experiment]:
    """``suffix`` ends the default name of the run folder."""
    if request.data is None:
        log.warning(DRAWN_NOTE)
    dataset = None if request.data is None else read_dataset(Path(request.data))
    method = segmented_with(dataset.root / dataset.samples[0].name) if dataset else None
    recipe = resolve_recipe(request, segmented_with=method)
    require("onnx", extra="train")
    test_groups = read_groups(Path(request.test_groups)) if request.test_groups else None
    folders = [model_folder(run) for run in (request.init, request.teacher) if run is not None]
    ancestors = [read_info(folder) for folder in folders]
    name = re.sub(r"\W+", "-", recipe.name if request.recipe else recipe.network.model)
    name += "-segmented" * request.segmented + suffix
    with claim(
        Path(request.out) if request.out else None,
        name=name,
        request=fingerprint(replace(request, jobs=None, scheduler=None), recipe),
        overwrite=request.overwrite,
    ) as run:
        dataset = assign_patients(
            dataset or _drawn(run.work / "drawn"),
            table=Path(request.patients) if request.patients else None,
            pattern=request.patient_pattern,
        )
        dataset, classes, positive = _with_classes(dataset, request, ancestors)
        loaded = load(dataset, recipe, run.work / "images", jobs=request.jobs)
        samples = loaded.dataset.samples
        if absent := set(classes) - set(loaded.dataset.classes):
            raise OtsusegError(f"there is no usable picture of {', '.join(sorted(absent))}")
        start = None if request.init is None else model_folder(request.init) / KERAS_FILE
        teacher = None if request.teacher is None else _teaching(loaded.dataset, classes, request)
        identity = fingerprint(
            [(sample.digest, sample.label) for sample in samples],
            classes,
            recipe.input,
            start and start.read_bytes(),
            None if teacher is None else teacher.tobytes(),
        )
        labels = np.array([classes.index(sample.label) for sample in samples])
        data = TrainingData(loaded.images, labels, len(classes), identity, start, teacher)
        by_patient = recipe.split == "patient"
        seen = seen_by(ancestors, samples, by_patient=by_patient)
        splitter = Splitter(samples, by_patient=by_patient, seed=recipe.seed, seen=seen)
        yield Experiment(
            request, recipe, run, loaded, classes, positive, ancestors, data, splitter, test_groups
        )


def seen_by(
    models: list[RunInfo], samples: tuple[Sample, ...], *, by_patient: bool = True
) -> list[bool]:
    """Which samples any of the models has learned from.

    A split by image accepts shared patients, so there a model's own list of images is enough.
    """
    images = {digest for info in models for digest in info.images}
    patients = {
        patient.casefold()
        for info in models
        if by_patient or info.recipe.split == "patient"
        for patient in info.patients
    }
    return [s.digest in images or (s.patient or "").casefold() in patients for s in samples]


def _drawn(folder: Path) -> Dataset:
    write_drawn_cells(folder)
    return replace(read_dataset(folder), notes=(DRAWN_NOTE,))


def _with_classes(
    dataset: Dataset, request: Request, ancestors: list[RunInfo]
) -> tuple[Dataset, tuple[str, ...], str | None]:
    """A continued or taught model takes over its ancestor's classes, in the same order."""
    if not ancestors:
        if len(dataset.classes) < 2:
            raise OtsusegError(
                f"training needs two classes or more; found only {dataset.classes[0]}"
            )
        return dataset, dataset.classes, positive_class(dataset.classes, request.positive)
    classes = ancestors[0].classes
    names = model_classes(dataset.classes, classes)
    samples = tuple(replace(sample, label=names[sample.label]) for sample in dataset.samples)
    positive = positive_class(classes, request.positive or ancestors[0].positive_class)
    return replace(dataset, samples=samples), classes, positive


def _teaching(dataset: Dataset, classes: tuple[str, ...], request: Request) -> NDArray[Any]:
    judge = Judge(request.teacher)
    keys = [class_key(name) for name in judge.ensemble.classes]
    if sorted(keys) != sorted(map(class_key, classes)):
        raise UsageError("the teacher and the starting run have different classes")
    files = (dataset.root / sample.name for sample in dataset.samples)
    rows = []
    verdicts = judge.verdicts(files, labelled=True, jobs=request.jobs)
    for verdict in track(verdicts, "Asking the teacher", total=len(dataset.samples)):
        if verdict.label is None:
            raise OtsusegError(f"the teacher cannot judge {verdict.file}: {verdict.status}")
        rows.append(verdict.probabilities)
    return np.array(rows, np.float32)[:, [keys.index(class_key(name)) for name in classes]]
