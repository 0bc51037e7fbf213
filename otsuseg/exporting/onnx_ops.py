"""Arithmetic on Keras tensors and the usual functions of ``keras.ops``, as ONNX nodes."""

from functools import partial
from typing import Any

import numpy as np

from otsuseg.exporting.onnx_activations import ACTIVATIONS
from otsuseg.exporting.onnx_graph import Graph, Tensor
from otsuseg.exporting.onnx_layers import Writer, unsupported, values

_ELEMENTWISE = {
    **{"Add": "Add", "Subtract": "Sub", "Multiply": "Mul", "Divide": "Div", "TrueDivide": "Div"},
    **{"Power": "Pow", "Maximum": "Max", "Minimum": "Min", "Negative": "Neg", "Absolute": "Abs"},
    **{"Sqrt": "Sqrt", "Exp": "Exp", "Log": "Log"},
}
_REDUCTIONS = {"Mean": "ReduceMean", "Sum": "ReduceSum", "Max": "ReduceMax", "Min": "ReduceMin"}


def elementwise(operator: str, graph: Graph, step: Any, *operands: Any) -> Tensor:
    tensors = (
        graph.channels_last(x) if isinstance(x, Tensor) else graph.constant(values(x))
        for x in operands
    )
    return graph.apply(operator, *tensors)


def reduction(operator: str, graph: Graph, step: Any, x: Tensor) -> Tensor:
    if step.axis is None or getattr(step, "initial", None) is not None:
        raise unsupported(step)
    axes = graph.constant(np.ravel(step.axis), "int64")
    return graph.apply(operator, graph.channels_last(x), axes, keepdims=int(step.keepdims))


def activation(name: str, graph: Graph, step: Any, x: Tensor) -> Tensor:
    return ACTIVATIONS[name](graph, x)


def concatenate(graph: Graph, step: Any, parts: list[Tensor]) -> Tensor:
    return graph.apply("Concat", *map(graph.channels_last, parts), axis=step.axis)


def stack(graph: Graph, step: Any, parts: list[Tensor]) -> Tensor:
    axis = graph.constant([step.axis], "int64")
    raised = [graph.apply("Unsqueeze", graph.channels_last(x), axis) for x in parts]
    return concatenate(graph, step, raised)


def index(graph: Graph, step: Any, x: Tensor, key: Any) -> Tensor:
    """Whole numbers, slices and an ellipsis, as in ``x[..., ::-1]``."""
    keys = list(key) if isinstance(key, tuple | list) else [key]
    if Ellipsis in keys:
        at = keys.index(Ellipsis)
        keys[at : at + 1] = [slice(None)] * (len(x.shape) - len(keys) + 1)
    result = graph.channels_last(x)
    for axis, each in reversed(list(enumerate(keys))):
        if each == slice(None):
            continue
        if not isinstance(each, int | slice) or x.shape[axis] is None:
            raise unsupported(step)
        result = graph.take(result, np.arange(x.shape[axis])[each], axis=axis)
    return result


WRITERS: dict[str, Writer] = {
    **{name: partial(elementwise, operator) for name, operator in _ELEMENTWISE.items()},
    **{name: partial(reduction, operator) for name, operator in _REDUCTIONS.items()},
    **{name: partial(activation, name.lower()) for name in ("Relu", "Sigmoid", "Silu", "Tanh")},
    "Square": lambda graph, step, x: graph.apply("Mul", x, x),
    "Concatenate": concatenate,
    "Stack": stack,
    "GetItem": index,
}
