"""What each Keras layer computes at inference, as ONNX nodes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import OtsusegError
from otsuseg.exporting.onnx_graph import Graph, Tensor

Writer = Callable[..., Tensor]

_PLAIN_ACTIVATIONS = {
    "relu": "Relu",
    "gelu": "Gelu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "hard_silu": "HardSwish",
}
_MERGES = {"Add": "Add", "Subtract": "Sub", "Multiply": "Mul"}


def values(weight: Any) -> NDArray[np.float32]:
    return np.asarray(keras.ops.convert_to_numpy(weight), np.float32)


def unsupported(layer: Any) -> OtsusegError:
    return OtsusegError(
        f"The layer {layer.name!r} ({type(layer).__name__}) cannot be written as ONNX. "
        "Build the network from the layers in otsuseg/exporting/onnx_layers.py, or add it there."
    )


def activate(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    match layer.activation.__name__:
        case "linear":
            return x
        case "silu":
            return graph.apply("Mul", x, graph.apply("Sigmoid", x))
        case "relu6":
            return graph.apply("Clip", x, 0, 6)
        case "softmax":
            return graph.apply("Softmax", graph.channels_last(x))
        case name if name in _PLAIN_ACTIVATIONS:
            return graph.apply(_PLAIN_ACTIVATIONS[name], x)
    raise unsupported(layer)


def relu(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    if layer.negative_slope or layer.threshold:
        raise unsupported(layer)
    if layer.max_value is None:
        return graph.apply("Relu", x)
    return graph.apply("Clip", x, 0, layer.max_value)


def _pads(layer: Any, x: Tensor, window: Any) -> list[int]:
    """Top, left, bottom and right. "same" puts an odd pixel at the end, as Keras does.

    An open size must be a multiple of the stride.
    """
    if layer.padding == "valid":
        return [0, 0, 0, 0]
    totals = [
        max(int(extent) - ((size or 0) % stride or stride), 0)
        for size, extent, stride in zip(x.shape[1:3], window, layer.strides, strict=True)
    ]
    return [total // 2 for total in totals] + [total - total // 2 for total in totals]


def _slide(graph: Graph, layer: Any, x: Tensor, kernel: NDArray[Any], *bias: Any) -> Tensor:
    """Convolve with a (height, width, inputs of one group, outputs) kernel."""
    window = (np.array(kernel.shape[:2]) - 1) * layer.dilation_rate + 1
    return graph.apply(
        "Conv",
        graph.channels_first(x),
        kernel.transpose(3, 2, 0, 1),
        *bias,
        group=x.shape[-1] // kernel.shape[2],
        strides=layer.strides,
        dilations=layer.dilation_rate,
        pads=_pads(layer, x, window),
    )


def _bias(layer: Any) -> list[NDArray[np.float32]]:
    return [values(layer.bias)] if layer.use_bias else []


def _grouped(depthwise_kernel: Any) -> NDArray[np.float32]:
    return values(depthwise_kernel).reshape(*depthwise_kernel.shape[:2], 1, -1)


def convolution(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return activate(graph, layer, _slide(graph, layer, x, values(layer.kernel), *_bias(layer)))


def depthwise(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return activate(graph, layer, _slide(graph, layer, x, _grouped(layer.kernel), *_bias(layer)))


def separable(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    x = _slide(graph, layer, x, _grouped(layer.depthwise_kernel))
    pointwise = values(layer.pointwise_kernel).transpose(3, 2, 0, 1)
    return activate(graph, layer, graph.apply("Conv", x, pointwise, *_bias(layer)))


def dense(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    x = graph.apply("MatMul", graph.channels_last(x), values(layer.kernel))
    if layer.use_bias:
        x = graph.apply("Add", x, values(layer.bias))
    return activate(graph, layer, x)


def pool(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return graph.apply(
        "MaxPool" if layer.pool_mode == "max" else "AveragePool",
        graph.channels_first(x),
        kernel_shape=layer.pool_size,
        strides=layer.strides,
        pads=_pads(layer, x, layer.pool_size),
    )


def global_pool(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    operator = type(layer).__name__.removesuffix("ing2D")
    x = graph.apply(operator, graph.channels_first(x))
    return x if layer.keepdims else replace(graph.apply("Flatten", x), channels_first=False)


def upsampling(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    if layer.interpolation != "nearest":
        raise unsupported(layer)
    return graph.apply("Resize", graph.channels_first(x), [], [1, 1, *layer.size])


def zero_padding(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    (top, bottom), (left, right) = layer.padding
    pads = graph.constant([0, 0, top, left, 0, 0, bottom, right], "int64")
    return graph.apply("Pad", graph.channels_first(x), pads)


def reshape(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return graph.reshape(x, -1, *layer.compute_output_shape(x.shape)[1:])


def _require_channel_axis(layer: Any, x: Tensor) -> None:
    if np.ravel(layer.axis).tolist() not in ([-1], [len(x.shape) - 1]):
        raise unsupported(layer)


def _scale_and_shift(layer: Any, channels: int) -> tuple[NDArray[Any], NDArray[Any]]:
    return (
        values(layer.gamma) if layer.scale else np.ones(channels),
        values(layer.beta) if layer.center else np.zeros(channels),
    )


def batch_normalization(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    _require_channel_axis(layer, x)
    return graph.apply(
        "BatchNormalization",
        x if len(x.shape) == 2 else graph.channels_first(x),
        *_scale_and_shift(layer, x.shape[-1]),
        values(layer.moving_mean),
        values(layer.moving_variance),
        epsilon=layer.epsilon,
    )


def layer_normalization(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    _require_channel_axis(layer, x)
    weights = _scale_and_shift(layer, x.shape[-1])
    return graph.apply(
        "LayerNormalization", graph.channels_last(x), *weights, epsilon=layer.epsilon
    )


def normalization(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    _require_channel_axis(layer, x)
    deviation = np.maximum(np.sqrt(values(layer.variance)), keras.config.epsilon())
    x = graph.apply_by_channel("Sub", x, values(layer.mean))
    return graph.apply_by_channel("Div", x, deviation)


def rescaling(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    # With three channels last, ONNX Runtime spends a third of a small network's time on this.
    x = graph.apply_by_channel("Mul", graph.channels_first(x), layer.scale)
    return graph.apply_by_channel("Add", x, layer.offset) if np.any(layer.offset) else x


def layer_scale(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return graph.apply_by_channel("Mul", x, values(layer.gamma))


def response_normalization(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    x = graph.channels_last(x)
    energy = graph.apply("ReduceL2", x, graph.constant([1, 2], "int64"))
    mean = graph.apply("ReduceMean", energy, graph.constant([3], "int64"))
    share = graph.apply("Div", energy, graph.apply("Add", mean, layer.epsilon))
    gain = graph.apply("Add", graph.apply("Mul", share, values(layer.gamma)), 1)
    return graph.apply("Add", graph.apply("Mul", x, gain), values(layer.beta))


def merge(graph: Graph, layer: Any, *inputs: Tensor) -> Tensor:
    if len({len(x.shape) for x in inputs}) > 1:
        raise unsupported(layer)
    planar = any(x.channels_first for x in inputs)
    result, *others = (graph.channels_first(x) if planar else x for x in inputs)
    if isinstance(layer, keras.layers.Concatenate):
        _require_channel_axis(layer, result)
        return graph.apply("Concat", result, *others, axis=1 if planar else -1)
    for other in others:
        result = graph.apply(_MERGES[type(layer).__name__], result, other)
    return result


def unchanged(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return x


WRITERS: dict[str, Writer] = {
    "Activation": activate,
    "ReLU": relu,
    "Conv2D": convolution,
    "DepthwiseConv2D": depthwise,
    "SeparableConv2D": separable,
    "Dense": dense,
    "UpSampling2D": upsampling,
    "ZeroPadding2D": zero_padding,
    "BatchNormalization": batch_normalization,
    "LayerNormalization": layer_normalization,
    "Normalization": normalization,
    "Rescaling": rescaling,
    "Add": merge,
    "Subtract": merge,
    "Multiply": merge,
    "Concatenate": merge,
    "LayerScale": layer_scale,
    "GlobalResponseNormalization": response_normalization,
    **dict.fromkeys(["MaxPooling2D", "AveragePooling2D"], pool),
    **dict.fromkeys(["GlobalMaxPooling2D", "GlobalAveragePooling2D"], global_pool),
    **dict.fromkeys(["Flatten", "Reshape"], reshape),
    **dict.fromkeys(["Identity", "Dropout", "SpatialDropout2D", "GaussianNoise"], unchanged),
}
