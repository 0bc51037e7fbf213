"""Batches for a network. Each epoch follows from the seed alone, so a resumed run repeats it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.store import ArrayStore, write_store
from otsuseg.exporting.conversion import to_onnx
from otsuseg.files.stored import fingerprint
from otsuseg.inference.session import Session
from otsuseg.networks import gpu_name
from otsuseg.training.augmentation import augment
from otsuseg.training.data import TrainingSet
from otsuseg.training.job import Job, in_batches
from otsuseg.training.optimization import targets

Batch = tuple[Any, NDArray[Any], NDArray[Any]]
Extractor = Callable[[NDArray[Any]], NDArray[Any]]

_PIXELS_AT_ONCE = 500_000
_MOST_PASSES = 10


class Feed:
    """Reads and augments pictures as they are needed. ``trained`` is the model that takes them."""

    def __init__(self, model: keras.Model, job: Job, data: TrainingSet) -> None:
        self.trained = model
        self._recipe, self._data = job.recipe, data
        self._rows = job.split.train
        self._at_once = max(1, _PIXELS_AT_ONCE // job.recipe.input.size**2)
        labels = data.labels[self._rows]
        counts = np.bincount(labels, minlength=len(data.classes))
        self._weights = np.ones(len(data.classes), np.float32)
        if job.recipe.balance == "weights":
            self._weights[:] = len(labels) / (np.count_nonzero(counts) * counts.clip(1))
        elif job.recipe.balance == "augmentation":
            rng = np.random.default_rng(job.recipe.seed)
            members = [rng.permutation(self._rows[labels == k]) for k in np.flatnonzero(counts)]
            self._rows = np.concatenate([np.resize(rows, counts.max()) for rows in members])
        # A network needs some hundred updates to notice a parasite, however few the pictures.
        wanted = job.recipe.least_batches * job.recipe.batch_size
        self._rows = np.tile(self._rows, np.clip(wanted // len(self._rows), 1, _MOST_PASSES))
        self.steps = -(-len(self._rows) // job.recipe.batch_size)

    def epoch(self, number: int) -> Iterator[Batch]:
        """Inputs, targets and weights; the next batch is made while the network works."""
        rng = np.random.default_rng([self._recipe.seed, number])

        def make(rows: NDArray[Any]) -> Batch:
            inputs = self._training_inputs(rows, number, rng)
            return inputs, targets(self._data, rows), self._weights[self._data.labels[rows]]

        first, *others = in_batches(rng.permutation(self._rows), self._recipe.batch_size)
        with ThreadPoolExecutor(1) as maker:
            coming = maker.submit(make, first)
            for rows in others:
                ready, coming = coming.result(), maker.submit(make, rows)
                yield ready
            yield coming.result()

    def predict(self, rows: NDArray[Any]) -> NDArray[Any]:
        batches = map(self._plain_inputs, in_batches(rows, self._at_once))
        return np.concatenate([self.trained.predict_on_batch(batch) for batch in batches])

    def _training_inputs(self, rows: NDArray[Any], epoch: int, rng: np.random.Generator) -> Any:
        return augment(self._data.images.read(rows), self._recipe, rng).astype(np.float32)

    def _plain_inputs(self, rows: NDArray[Any]) -> Any:
        return self._data.images.read(rows).astype(np.float32)


class CachedFeed(Feed):
    """Runs a frozen backbone once on a few fixed views, and trains the classifier alone.

    View 0 is the picture itself. Both branches of a hybrid always see the same view.
    """

    def __init__(self, model: keras.Model, job: Job, data: TrainingSet) -> None:
        super().__init__(model, job, data)
        self.trained = model.get_layer("classifier")
        self._backbone = model.get_layer("backbone")
        every_row = np.arange(len(data.images))
        # Only the picture itself is ever scored, so a lone fit needs few of the other views.
        augmented = every_row if job.one_of_many else np.unique(self._rows)
        numbers = range(job.recipe.network.cached_views)
        extractor = cache(partial(_feature_extractor, self._backbone))
        self._views = [self._view(n, augmented if n else every_row, extractor) for n in numbers]

    def _training_inputs(self, rows: NDArray[Any], epoch: int, rng: np.random.Generator) -> Any:
        views = (rows + epoch) % len(self._views)
        inputs = [np.empty((len(rows), *x.shape[1:]), np.float32) for x in self.trained.inputs]
        for view, stores in enumerate(self._views):
            for batch, store in zip(inputs, stores, strict=True):
                batch[views == view] = store.read(rows[views == view])
        return inputs

    def _plain_inputs(self, rows: NDArray[Any]) -> Any:
        return [store.read(rows).astype(np.float32) for store in self._views[0]]

    def _view(
        self, number: int, needed: NDArray[Any], extractor: Callable[[], Extractor]
    ) -> list[ArrayStore]:
        """The stores of one view for sorted rows. Later folds and trials find them written."""
        recipe, network, images = self._recipe, self._recipe.network, self._data.images
        backbone = network.backbone if network.model == "hybrid" else network.model
        settings = (backbone, network.weights, network.pooling, network.mean, network.std)
        name = fingerprint(
            self._data.fingerprint, recipe.seed, recipe.augmentation, settings, number
        )
        every_row = np.arange(len(images))

        def cached(
            kind: str, shape: tuple[int, ...], dtype: str, make: Any, wanted: NDArray[Any]
        ) -> ArrayStore:
            for rows in (every_row, wanted):
                path = self._data.folder / f"{fingerprint(name, rows.tobytes())}.{kind}"
                if path.exists():
                    break
            else:
                batches = in_batches(rows, self._at_once)
                write_store(path, (item for batch in batches for item in make(batch)))
            return ArrayStore(path, shape, dtype, np.searchsorted(rows, every_row))

        rng = np.random.default_rng([recipe.seed, number, 1])
        view = images
        if number:
            view = cached(
                "view",
                images.shape,
                "uint8",
                lambda rows: augment(images.read(rows), recipe, rng),
                every_row,
            )
        features = cached(
            "features",
            self._backbone.output_shape[1:],
            "float32",
            lambda rows: extractor()(view.read(rows).astype("f4")).astype("f4"),
            needed,
        )
        return [view, features] if network.model == "hybrid" else [features]


def _feature_extractor(backbone: keras.Model) -> Extractor:
    """On a CPU, ONNX Runtime starts sooner than Keras, and takes a third less time."""
    if gpu_name():
        return backbone.predict_on_batch
    graph = to_onnx(backbone, names=("image", "features"))
    return partial(Session(graph, threads=0).output, "features")
