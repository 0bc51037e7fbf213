"""Turns a Keras network into an ONNX file.

The graph is written from the layers and their weights, not traced. Tracing with tf2onnx needs the
TensorFlow backend and a float32 model, and silently gives unusable files for EfficientNet and
ConvNeXt. Here a layer is either known or refused.
"""

from dataclasses import replace
from typing import Any

import keras

from otsuseg.exporting import onnx_layers, onnx_swin
from otsuseg.exporting.onnx_graph import Graph, Tensor

_WRITERS = onnx_layers.WRITERS | onnx_swin.WRITERS


def to_onnx(model: keras.Model, *, names: tuple[str, str] = ("image", "probabilities")) -> bytes:
    """The network at inference, in float32 whatever backend and precision it was trained with.

    `names` are those of its input and output. A height and width of None stay open.
    """
    graph = Graph(names[0], tuple(model.inputs[0].shape[1:]))
    (output,) = _write_model(graph, model, [graph.input])
    return graph.finish(output, output.shape[1:], names[1])


def _write_model(graph: Graph, model: Any, inputs: list[Tensor]) -> list[Tensor]:
    if isinstance(model, keras.Sequential):
        model = model._functional
    written = {id(symbol): x for symbol, x in zip(model.inputs, inputs, strict=True)}
    # Keras has no public way to walk a model's calls in order.
    for _, calls in sorted(model._nodes_by_depth.items(), reverse=True):
        for call in calls:
            if call.is_input:
                continue
            arguments = [written[id(symbol)] for symbol in call.input_tensors]
            results = _write_layer(graph, call.operation, arguments)
            for symbol, x in zip(call.outputs, results, strict=True):
                written[id(symbol)] = replace(x, shape=tuple(symbol.shape))
    return [written[id(symbol)] for symbol in model.outputs]


def _write_layer(graph: Graph, layer: Any, inputs: list[Tensor]) -> list[Tensor]:
    if isinstance(layer, keras.Function | keras.Sequential):
        return _write_model(graph, layer, inputs)
    writer = _WRITERS.get(type(layer).__name__)
    # keras.ops has an Add and a Multiply too, whose constant operands are not among the inputs.
    if writer is None or not isinstance(layer, keras.Layer):
        raise onnx_layers.unsupported(layer)
    return [writer(graph, layer, *inputs)]
