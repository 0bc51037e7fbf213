"""Run many fits, here or on a Dask cluster, and keep each outcome as soon as it is known."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.extras import require
from otsuseg.files import atomic_file
from otsuseg.pool import worker_processes
from otsuseg.training.data import TrainingSet
from otsuseg.training.fit import FitResult, fit_and_score
from otsuseg.training.job import Job

RunFits = Callable[[Sequence[Job]], Iterator[tuple[int, FitResult]]]
"""Yields each job's position and outcome, in any order."""

# TensorFlow never frees all of a model, so a long search moves to a new process now and then.
FITS_PER_PROCESS = 30


@contextmanager
def open_fits(data: TrainingSet, scheduler: str | None) -> Iterator[RunFits]:
    with ExitStack() as stack:
        if scheduler:
            require("distributed", extra="dask")
            from otsuseg.training.cluster import open_cluster

            run = stack.enter_context(open_cluster(scheduler, data))
        else:
            run = _LocalFits(data, stack)
        yield partial(_remembered, run, data)


class _LocalFits:
    """The first fits run in this process. ``stack`` holds the worker that runs later ones."""

    def __init__(self, data: TrainingSet, stack: ExitStack) -> None:
        self._data, self._stack = data, stack
        self._worker: Any = None
        self._started = count()

    def __call__(self, jobs: Sequence[Job]) -> Iterator[tuple[int, FitResult]]:
        return enumerate(map(self._fit, jobs))

    def _fit(self, job: Job) -> FitResult:
        if (number := next(self._started)) < FITS_PER_PROCESS:
            return fit_and_score(job, self._data)
        if number % FITS_PER_PROCESS == 0:
            self._stack.close()
            self._worker = self._stack.enter_context(worker_processes(1))
        result: FitResult = self._worker.submit(fit_and_score, job, self._data).result()
        return result


def _remembered(
    run: RunFits, data: TrainingSet, jobs: Sequence[Job]
) -> Iterator[tuple[int, FitResult]]:
    paths = [data.folder / f"{job.key(data)}.outcome" for job in jobs]
    missing = []
    for index, path in enumerate(paths):
        if path.exists():
            yield index, _read(path)
        else:
            missing.append(index)
    for position, outcome in run([replace(jobs[n], one_of_many=True) for n in missing]):
        path = paths[missing[position]]
        _write(path, outcome)
        yield missing[position], outcome


def _write(path: Path, outcome: FitResult) -> None:
    values: dict[str, Any] = vars(outcome) | {"network": np.frombuffer(outcome.network, np.uint8)}
    with atomic_file(path) as file:
        np.savez(file, **{name: value for name, value in values.items() if value is not None})


def _read(path: Path) -> FitResult:
    with np.load(path) as stored:
        return FitResult(
            stored.get("probabilities"),
            int(stored["epochs"]),
            float(stored["seconds"]),
            stored["network"].tobytes(),
        )
