"""Fit a Keras network, calibrate it, and turn it into a run's files."""

import logging
import random
import tempfile
import time
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras.src.random import seed_generator
from numpy.typing import NDArray

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.exporting.conversion import to_onnx
from otsuseg.exporting.extra_outputs import with_extra_outputs
from otsuseg.inference.session import Session
from otsuseg.networks import build_network, gpu_name, load_network, output_layer
from otsuseg.runs.info import KERAS_FILE, ONNX_FILE
from otsuseg.training.data import TrainingSet
from otsuseg.training.epochs import log_loss, run_epochs
from otsuseg.training.feed import CachedFeed, Feed
from otsuseg.training.job import Fitted, Job
from otsuseg.training.optimization import compile_model

_CHECKED_IMAGES = 16


def fit_network(job: Job, data: TrainingSet, *, verbose: bool) -> Fitted:
    model = _new_model(job, data)
    network = job.recipe.network
    cached = network.cached_views and isinstance(model.layers[-1], keras.Model)
    if cached and network.frozen != "all":
        raise UsageError("only a frozen backbone can be cached; set cached_views=0 to fine-tune")
    if cached and verbose:
        logging.getLogger("otsuseg").info("Running the backbone on each cached view.")
    feed = (CachedFeed if cached else Feed)(model, job, data)
    progress = run_epochs(feed, job, data, verbose=verbose)
    if job.recipe.calibrate:
        rows = job.split.validation
        calibrate(model, feed.predict(rows), data.labels[rows])
    checked = data.images.read(job.split.validation[:_CHECKED_IMAGES])
    return Fitted(
        feed.predict,
        cache(partial(saved_files, model, checked)),
        progress.history,
        progress.best_epoch,
        model.count_params(),
        gpu_name(),
        lambda: _archive(_with_precision(model, "float32")),
    )


def seconds_per_epoch(job: Job, data: TrainingSet) -> float:
    """An estimate from a few batches."""
    feed = Feed(_new_model(job, data), job, data)
    compile_model(feed.trained, job.recipe, data, steps=feed.steps)
    times = []
    for batch in islice(cycle(feed.epoch(0)), 6):
        start = time.perf_counter()
        feed.trained.train_on_batch(*batch)
        times.append(time.perf_counter() - start)
    return float(np.median(times)) * feed.steps + times[0] / job.recipe.epochs


def calibrate(model: keras.Model, probabilities: NDArray[Any], labels: NDArray[Any]) -> None:
    """Temperature scaling, folded into the output layer so that every export carries it."""
    logits = np.log(probabilities.astype(float).clip(1e-30))
    scales = np.geomspace(1 / 3, 3, 81)
    scaled = (np.exp(scale * logits) for scale in scales)
    best = scales[np.argmin([log_loss(p / p.sum(axis=1, keepdims=True), labels) for p in scaled])]
    layer = output_layer(model)
    layer.set_weights([best * weights for weights in layer.get_weights()])


def saved_files(model: keras.Model, images: NDArray[Any]) -> dict[str, bytes]:
    """The Keras and ONNX files, once they are seen to agree on ``images``."""
    # A copy in float32 and without the optimiser, whose state is twice the size of the weights.
    copy = _with_precision(model, "float32")
    graph = with_extra_outputs(to_onnx(copy))
    expected = keras.ops.convert_to_numpy(copy(images.astype(np.float32), training=False))
    gap = np.abs(Session(graph, threads=0).probabilities(images) - expected).max()
    if not gap < 0.01:
        raise OtsusegError(f"the ONNX model differs from the Keras one by {gap:.3g}")
    return {KERAS_FILE: _archive(copy), ONNX_FILE: graph}


def noise_images(size: int) -> NDArray[Any]:
    """Pictures on which to check a network's files before any has been read."""
    return np.random.default_rng(0).integers(256, size=(4, size, size, 3), dtype=np.uint8)


def fresh_session(seed: int) -> None:
    keras.utils.clear_session()
    keras.utils.set_random_seed(seed)
    # Keras seeds layers from Python's shared generator, which a Dask worker's threads draw on too.
    seed_generator.python_random = random.Random(seed)


def _archive(model: keras.Model) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, KERAS_FILE))
        return path.read_bytes()


def _new_model(job: Job, data: TrainingSet) -> keras.Model:
    fresh_session(job.recipe.seed)
    if job.start:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, KERAS_FILE)).write_bytes(job.start)
            model = load_network(path)
    elif data.start:
        model = load_network(data.start)
    else:
        model = build_network(job.recipe, len(data.classes))
    if data.start and job.recipe.network.model == "compact":
        # A lab's cells are nearly all healthy; statistics of such batches undo what was learned.
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.trainable = False
    return _with_precision(model, "mixed_float16") if gpu_name() else model


def _with_precision(model: keras.Model, policy: str) -> keras.Model:
    """An uncompiled copy that computes in ``policy``, but for its float32 output layer."""

    def converted(config: Any) -> Any:
        if isinstance(config, list | tuple):
            return type(config)(map(converted, config))
        if not isinstance(config, dict) or config.get("name") == "probabilities":
            return config
        if config.get("class_name") == "DTypePolicy":
            return policy
        return {key: converted(value) for key, value in config.items() if key != "compile_config"}

    copy = keras.Model.from_config(converted(model.get_config()))
    copy.set_weights(model.get_weights())
    # Keras scales the loss only if the compiled model itself says float16, and it may be nested.
    for part in copy._flatten_layers():
        if isinstance(part, keras.Model):
            part.dtype_policy = policy
    return copy
