"""The training loop: early stopping, the best weights kept, and a checkpoint after each epoch."""

import logging
import math
import time
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from otsuseg.scoring.classification import SMALLEST_PROBABILITY
from otsuseg.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from otsuseg.training.data import TrainingSet
from otsuseg.training.feed import Feed
from otsuseg.training.job import DivergedError, Job
from otsuseg.training.optimization import compile_model

_log = logging.getLogger("otsuseg")
_SECONDS_BETWEEN_LINES = 30


def run_epochs(feed: Feed, job: Job, data: TrainingSet, *, verbose: bool) -> Progress:
    """Train ``feed.trained``, and leave it with the weights of its best epoch."""
    recipe, model = job.recipe, feed.trained
    compile_model(model, recipe, data, steps=feed.steps)
    checkpoint = job.checkpoint(data)
    progress = load_checkpoint(checkpoint, model)
    if progress.history:
        _log.info("Resuming after epoch %d.", len(progress.history))
    else:
        _prime_batch_normalization(feed)
    for epoch in range(len(progress.history) + 1, recipe.epochs + 1):
        if recipe.patience and epoch - progress.best_epoch > recipe.patience:
            break
        start = time.perf_counter()
        row = {"epoch": epoch, **_train(feed, epoch)}
        probabilities, labels = (
            feed.predict(job.split.validation),
            data.labels[job.split.validation],
        )
        row["val_loss"] = log_loss(probabilities, labels)
        row["val_accuracy"] = float(np.mean(probabilities.argmax(axis=1) == labels))
        row["seconds"] = round(time.perf_counter() - start, 2)
        if not math.isfinite(row["loss"] + row["val_loss"]):
            if not progress.history:
                raise DivergedError("the training diverged; try a lower learning_rate")
            _log.warning("Epoch %d diverged; the best earlier one is kept.", epoch)
            break
        progress.history.append(row)
        if epoch == 1 or not recipe.patience or _improves(row, progress, recipe.monitor):
            progress.best_epoch, progress.best_weights = epoch, model.get_weights()
        save_checkpoint(checkpoint, model, progress)
        if verbose:
            _log.info(
                "Epoch {epoch}/{0}: loss {loss:.3f}, accuracy {accuracy:.1%}; validation "
                "{val_loss:.3f}, {val_accuracy:.1%}; {seconds:.0f} s".format(recipe.epochs, **row)
            )
    model.set_weights(progress.best_weights)
    return progress


def log_loss(probabilities: NDArray[Any], labels: NDArray[Any]) -> float:
    likelihood = probabilities[np.arange(len(labels)), labels]
    return abs(float(np.log(likelihood.clip(SMALLEST_PROBABILITY)).mean()))


def _train(feed: Feed, epoch: int) -> dict[str, float]:
    totals, images = np.zeros(2), 0
    shown = time.monotonic()
    for step, (inputs, targets, weights) in enumerate(feed.epoch(epoch), 1):
        logs = feed.trained.train_on_batch(inputs, targets, weights, return_dict=True)
        totals += len(targets) * np.array([logs["loss"], logs["accuracy"]])
        images += len(targets)
        if not math.isfinite(logs["loss"]):
            break
        if time.monotonic() - shown > _SECONDS_BETWEEN_LINES:
            _log.info("Epoch %d: batch %d of %d", epoch, step, feed.steps)
            shown = time.monotonic()
    return dict(zip(("loss", "accuracy"), (totals / images).tolist(), strict=True))


def _prime_batch_normalization(feed: Feed) -> None:
    """Start new layers' running statistics from a real batch.

    From their initial zeros and ones they take dozens of steps to become usable, and until then
    validation is meaningless: on a small data set, long enough to stop the training.
    """
    fresh = {
        layer: layer.momentum
        for layer in feed.trained._flatten_layers()
        if isinstance(layer, keras.layers.BatchNormalization)
        and layer.trainable
        and not layer.moving_mean.numpy().any()
    }
    if fresh:
        for layer in fresh:
            layer.momentum = 0.0
        feed.trained(next(feed.epoch(0))[0], training=True)
        for layer, momentum in fresh.items():
            layer.momentum = momentum


def _improves(row: dict[str, float], progress: Progress, monitor: str) -> bool:
    best = progress.history[progress.best_epoch - 1][monitor]
    return row[monitor] < best if monitor == "val_loss" else row[monitor] > best
