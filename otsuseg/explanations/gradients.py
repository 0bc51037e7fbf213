"""Grad-CAM from real gradients, for any of our networks and any Keras backend."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import keras
import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import UsageError
from otsuseg.networks import output_layer
from otsuseg.networks.walk import walk


def grad_cam_of(model: keras.Model) -> Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]:
    """See `GradCam.__call__`."""
    if any(layer.name == "own" for layer in model.layers):
        return partial(_own_grad_cam, model)
    return GradCam(model)


class GradCam:
    """A network cut at the last feature map of each branch. `hybrid` has two branches."""

    def __init__(self, model: keras.Model) -> None:
        self._output = output_layer(model)
        last = model.layers[-1]
        self._stems, self._pooling = [], None
        if not isinstance(last, keras.Model):
            own = _last_map(model)
            self._stems.append(keras.Model(model.inputs[0], own))
            self._head = keras.Model(own, self._output.input)
            return
        head_inputs = [last.inputs[-1]]
        if len(last.inputs) == 2:
            head_inputs.insert(0, _last_map(last))
            self._stems.append(keras.Model(last.inputs[0], head_inputs[0]))
        backbone = model.get_layer("backbone")
        deepest = backbone.get_layer("pooling").input
        self._stems.append(keras.Model(backbone.inputs[0], deepest))
        self._pooling = keras.Model(deepest, backbone.outputs[0])
        self._head = keras.Model(head_inputs, self._output.input)

    def __call__(self, inputs: NDArray[Any], contrast: NDArray[Any]) -> NDArray[Any]:
        """(N, h, w) signed maps for (N, size, size, 3) inputs.

        The score is the sum of the logits, weighted by the (classes,) `contrast`. Logits are used
        because the gradient of a saturated probability is zero.
        """
        direction = keras.ops.matmul(self._output.kernel, contrast.astype(np.float32))

        def score(maps: list[Any]) -> Any:
            if self._pooling is not None:
                maps = [*maps[:-1], self._pooling(maps[-1], training=False)]
            features = self._head(maps if len(maps) > 1 else maps[0], training=False)
            return keras.ops.sum(features * direction)

        maps = [stem(inputs.astype(np.float32), training=False) for stem in self._stems]
        branches = []
        for pair in zip(maps, _gradients(score, maps), strict=True):
            branches.append(_weighted(*pair))
        size = (max(branch.shape[1] for branch in branches),) * 2
        return np.sum([[cv2.resize(one, size) for one in branch] for branch in branches], axis=0)


def _own_grad_cam(model: keras.Model, inputs: NDArray[Any], contrast: NDArray[Any]) -> NDArray[Any]:
    """For a user's network, whose last map may lie anywhere among its nested models."""
    body, seen = model.get_layer("own"), []
    direction = keras.ops.matmul(output_layer(model).kernel, contrast.astype(np.float32))

    def logits(swapped: dict[int, Any]) -> Any:
        def step(call: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            result = call.operation(*args, **kwargs)
            if len(result.shape) == 4 and min(result.shape[1:3]) > 1:
                seen.append((id(call), result))
            return swapped.get(id(call), result)

        return walk(body, [keras.ops.convert_to_tensor(inputs, "float32")], step)[0]

    logits({})
    if not seen:
        raise UsageError("this network has no feature map for Grad-CAM; use --method lime")
    last, found = seen[-1]
    (gradients,) = _gradients(lambda x: keras.ops.sum(logits({last: x[0]}) * direction), [found])
    return _weighted(found, gradients)


def _weighted(activations: Any, gradients: Any) -> NDArray[Any]:
    activations, gradients = map(keras.ops.convert_to_numpy, (activations, gradients))
    # Summed, not averaged, so that branches of different sizes add up in logits.
    return np.asarray(np.einsum("nhwc,nc->nhw", activations, gradients.sum(axis=(1, 2))))


def _last_map(model: keras.Model) -> Any:
    ends = (keras.layers.Flatten, keras.layers.GlobalMaxPooling2D)
    return next(layer.input for layer in model.layers if isinstance(layer, ends))


def _gradients(score: Callable[[list[Any]], Any], maps: list[Any]) -> Any:
    # Keras has no gradient function of its own.
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(maps)
            value = score(maps)
        return tape.gradient(value, maps)
    if keras.backend.backend() == "jax":
        import jax

        return jax.grad(score)(maps)
    import torch

    leaves = [one.detach().requires_grad_() for one in maps]
    return torch.autograd.grad(score(leaves), leaves)
