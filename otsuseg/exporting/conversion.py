"""Turns a Keras network into an ONNX file.

The graph is written from the layers and their weights, not traced. Tracing with tf2onnx needs the
TensorFlow backend and a float32 model, and silently gives unusable files for EfficientNet and
ConvNeXt. Here a layer is either known or refused.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import keras

from otsuseg.exporting import onnx_attention, onnx_layers, onnx_ops, onnx_shapes, onnx_swin
from otsuseg.exporting.onnx_graph import Graph, Tensor
from otsuseg.networks.walk import walk

_WRITERS = onnx_layers.WRITERS | onnx_shapes.WRITERS | onnx_attention.WRITERS | onnx_swin.WRITERS


def to_onnx(model: keras.Model, *, names: tuple[str, str] = ("image", "probabilities")) -> bytes:
    """The network at inference, in float32 whatever backend and precision it was trained with.

    `names` are those of its input and output. A height and width of None stay open.
    """
    graph = Graph(names[0], tuple(model.inputs[0].shape[1:]))
    (output,) = walk(model, [graph.input], partial(_write_call, graph))
    return graph.finish(output, output.shape[1:], names[1])


def _write_call(graph: Graph, call: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tensor:
    step, kind = call.operation, type(call.operation).__name__
    # keras.ops has an Add and a Multiply too, which take other arguments than the layers.
    writer = (_WRITERS if isinstance(step, keras.Layer) else onnx_ops.WRITERS).get(kind)
    channels_first = getattr(step, "data_format", None) == "channels_first"
    if writer is None or channels_first or len(call.outputs) > 1:
        raise onnx_layers.unsupported(step)
    if kind == "MultiHeadAttention" or not isinstance(step, keras.Layer):
        named = {name: x for name, x in kwargs.items() if name != "training" and x is not None}
        result = writer(graph, step, *args, **named)
    else:
        given = keras.tree.flatten([args, list(kwargs.values())])
        result = writer(graph, step, *(x for x in given if isinstance(x, Tensor)))
    return replace(result, shape=tuple(call.outputs[0].shape))
