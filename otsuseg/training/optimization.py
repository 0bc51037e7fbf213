"""The optimiser, schedule and loss that a recipe names."""

import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from otsuseg.runs.recipe import Recipe
from otsuseg.training.data import TrainingSet

_TEACHER_SHARE, _TEACHER_TEMPERATURE = 0.5, 3.0
_WARM_UP = 0.3


def compile_model(model: keras.Model, recipe: Recipe, data: TrainingSet, *, steps: int) -> None:
    """``steps`` is the number of batches in an epoch."""
    count = len(data.classes)

    def loss(target: Any, output: Any) -> Any:
        hard = keras.losses.categorical_crossentropy(
            target[:, :count], output, label_smoothing=recipe.label_smoothing
        )
        if data.teacher is None:
            return hard
        soft = keras.losses.kl_divergence(_softened(target[:, count:]), _softened(output))
        return (1 - _TEACHER_SHARE) * hard + _TEACHER_SHARE * _TEACHER_TEMPERATURE**2 * soft

    def accuracy(target: Any, output: Any) -> Any:
        return keras.metrics.categorical_accuracy(target[:, :count], output)

    # XLA is slower on a CPU. JAX has nothing else.
    jit_compile = "auto" if keras.backend.backend() == "jax" else False
    model.compile(make_optimizer(recipe, steps), loss, metrics=[accuracy], jit_compile=jit_compile)
    model.optimizer.build(model.trainable_variables)
    if keras.backend.backend() == "tensorflow":
        target = ops.convert_to_tensor(targets(data, np.arange(1)))
        model.compute_metrics(None, target, target[:, :count])  # Makes the metrics' variables.
        _trace_once(model)


def _trace_once(model: keras.Model) -> None:
    """Give the step one graph for batches of any length. Each takes a second or more to make.

    Keras would make another for an epoch's short last batch, and a third if variables were missing.
    """
    import tensorflow as tf

    graphs: list[Any] = []

    def train(batches: Iterator[Any]) -> Any:
        batch = next(batches)
        if not graphs:
            shapes = tf.nest.map_structure(lambda x: tf.TensorSpec((None, *x.shape[1:])), batch)
            graphs.append(tf.function(model.train_step, [shapes], autograph=False))
        return graphs[0](batch)

    model.train_function = train


def targets(data: TrainingSet, rows: NDArray[Any]) -> NDArray[Any]:
    """One-hot labels, followed by the teacher's probabilities if there is one."""
    one_hot = np.eye(len(data.classes), dtype=np.float32)[data.labels[rows]]
    return one_hot if data.teacher is None else np.hstack([one_hot, data.teacher[rows]])


def make_optimizer(recipe: Recipe, steps: int) -> keras.Optimizer:
    kind, options = {
        "adam": (keras.optimizers.Adam, {"epsilon": recipe.epsilon}),
        "adamw": (keras.optimizers.AdamW, {"epsilon": recipe.epsilon}),
        "sgd": (keras.optimizers.SGD, {"momentum": recipe.momentum}),
        "rmsprop": (
            keras.optimizers.RMSprop,
            {"momentum": recipe.momentum, "epsilon": recipe.epsilon},
        ),
    }[recipe.optimizer]
    # Keras's AdamW must be told of a zero, or it decays by its own default.
    decay = recipe.weight_decay if recipe.optimizer == "adamw" else recipe.weight_decay or None
    return kind(_schedule(recipe, steps), weight_decay=decay, **options)


def _schedule(recipe: Recipe, steps: int) -> Any:
    schedules, peak, total = keras.optimizers.schedules, recipe.learning_rate, steps * recipe.epochs
    if recipe.schedule == "cosine":
        return schedules.CosineDecay(peak, total)
    if recipe.schedule == "step":
        return schedules.ExponentialDecay(peak, 7 * steps, 0.1, staircase=True)
    if recipe.schedule == "one-cycle":
        rising = math.ceil(_WARM_UP * total)
        falling = max(1, total - rising)
        return schedules.CosineDecay(peak / 25, falling, warmup_target=peak, warmup_steps=rising)
    return peak


def _softened(probabilities: Any) -> Any:
    return ops.softmax(ops.log(probabilities + 1e-12) / _TEACHER_TEMPERATURE)
