"""Fits on Dask workers. They need otsuseg installed, but no shared disk."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import distributed

from otsuseg.errors import OtsusegError
from otsuseg.progress import log
from otsuseg.runs.info import KERAS_FILE
from otsuseg.training.data import TrainingSet
from otsuseg.training.fit import FitResult, fit_and_score
from otsuseg.training.job import Job


class _Delivery(distributed.WorkerPlugin):
    """Gives the prepared pictures to each worker, also to one that joins or restarts later."""

    def __init__(self, data: TrainingSet) -> None:
        # Workers need no file name or patient.
        self.data = replace(data, dataset=TrainingSet.dataset, ancestors=(), failures=())
        self._images = data.images.path.read_bytes()
        self._start = data.start.read_bytes() if data.start else b""

    def setup(self, worker: Any) -> None:
        folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        (folder / "images").write_bytes(self._images)
        (folder / KERAS_FILE).write_bytes(self._start)
        self._images = self._start = b""
        images = replace(self.data.images, path=folder / "images")
        self.data = replace(self.data, images=images, start=self.data.start and folder / KERAS_FILE)

    def teardown(self, worker: Any) -> None:
        shutil.rmtree(self.data.folder, ignore_errors=True)


@contextmanager
def open_cluster(address: str, data: TrainingSet) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OtsusegError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    name = f"otsuseg-{uuid4().hex}"
    with client:
        if not client.nthreads():
            log.warning("The scheduler has no workers yet; waiting for one.")
        client.register_plugin(_Delivery(data), name=name)
        try:
            yield partial(_run, client, name)
        finally:
            with suppress(OSError, RuntimeError):  # The scheduler may be what went away.
                client.unregister_worker_plugin(name)


def _run(client: Any, delivery: str, jobs: Sequence[Job]) -> Iterator[tuple[int, FitResult]]:
    futures = {client.submit(_fit, job, delivery, pure=False): i for i, job in enumerate(jobs)}
    for future in distributed.as_completed(futures, loop=client.loop):
        try:
            yield futures[future], future.result()
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise OtsusegError(
                f"the cluster lost a fit ({error}); run the command again to resume. "
                "If a worker ran out of memory, start it with --memory-limit 0."
            ) from error


def _fit(job: Job, delivery: str) -> FitResult:
    return fit_and_score(job, distributed.get_worker().plugins[delivery].data)
