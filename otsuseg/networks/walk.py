"""Go through a network call by call, and through the networks nested in it."""

from collections.abc import Callable
from typing import Any

import keras

Step = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]
"""From a Keras node, and its arguments with values in place of tensors, to its results."""


def walk(model: Any, inputs: list[Any], step: Step) -> list[Any]:
    """The values of the model's outputs at inference, given those of its inputs."""
    if isinstance(model, keras.Sequential):
        model = model._functional
    values = {id(symbol): x for symbol, x in zip(model.inputs, inputs, strict=True)}
    # Keras has no public way to walk a model's calls in order.
    for _, calls in sorted(model._nodes_by_depth.items(), reverse=True):
        for call in calls:
            if call.is_input:
                continue
            if isinstance(call.operation, keras.Function | keras.Sequential):
                results = walk(call.operation, [values[id(x)] for x in call.input_tensors], step)
            else:
                args, kwargs = call.arguments.fill_in(values)
                if getattr(call.operation, "_call_has_training_arg", False):
                    kwargs |= {"training": False}  # Augmenting layers assume the opposite.
                results = keras.tree.flatten(step(call, args, kwargs))
            values.update(zip(map(id, call.outputs), results, strict=True))
    return [values[id(symbol)] for symbol in model.outputs]


def release_training_flags(model: keras.Model) -> keras.Model:
    """Make its random layers act in training, and only then.

    Keras obeys a `training` that a layer was built with, and before 3.16 it wrote one into every
    saved dropout. A frozen backbone's `training=False` is meant, and stays.
    """
    for layer in model._flatten_layers():
        for call in layer._inbound_nodes:
            args, kwargs = call.arguments.args, dict(call.arguments.kwargs)
            if kwargs.pop("training", None) or isinstance(layer, keras.layers.Dropout):
                call.arguments = type(call.arguments)(*args, **kwargs)
    return model
