"""What each Keras layer computes at inference, as ONNX nodes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import OtsusegError
from otsuseg.exporting.onnx_activations import ACTIVATIONS
from otsuseg.exporting.onnx_graph import Graph, Tensor

Writer = Callable[..., Tensor]

_MERGES = {
    **{"Add": "Add", "Subtract": "Sub", "Multiply": "Mul"},
    **{"Average": "Add", "Maximum": "Max", "Minimum": "Min"},
}
_ONLY_IN_TRAINING = (
    *("Identity", "ActivityRegularization", "GaussianNoise", "GaussianDropout", "AlphaDropout"),
    *("Dropout", "SpatialDropout1D", "SpatialDropout2D"),
    *("RandomFlip", "RandomRotation", "RandomTranslation", "RandomZoom", "RandomShear"),
    *("RandomBrightness", "RandomContrast", "RandomHue", "RandomSaturation", "RandomColorJitter"),
    *("RandomSharpness", "RandomGaussianBlur", "RandomErasing", "RandomGrayscale"),
)


def values(weight: Any) -> NDArray[np.float32]:
    return np.asarray(keras.ops.convert_to_numpy(weight), np.float32)


def unsupported(layer: Any) -> OtsusegError:
    return OtsusegError(
        f"The layer {layer.name!r} ({type(layer).__name__}) cannot be written as ONNX, "
        "or not with these options. docs/export.md lists the layers that can."
    )


def activate(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    if layer.activation.__name__ not in ACTIVATIONS:
        raise unsupported(layer)
    return ACTIVATIONS[layer.activation.__name__](graph, x)


def relu(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    if layer.threshold:
        raise unsupported(layer)
    if layer.negative_slope:
        x = leaky_relu(graph, layer, x)
        return x if layer.max_value is None else graph.apply("Min", x, layer.max_value)
    if layer.max_value is None:
        return graph.apply("Relu", x)
    return graph.apply("Clip", x, 0, layer.max_value)


def leaky_relu(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return graph.apply("LeakyRelu", x, alpha=float(layer.negative_slope))


def softmax(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    if not isinstance(layer.axis, int):
        raise unsupported(layer)
    return graph.apply("Softmax", graph.channels_last(x), axis=layer.axis)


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


def transposed(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    kernel, strides = values(layer.kernel), np.array(layer.strides)
    spare = np.array(kernel.shape[:2]) - strides
    if layer.output_padding or max(layer.dilation_rate) > 1 or spare.min() < 0:
        raise unsupported(layer)
    cut = spare * (layer.padding == "same")
    x = graph.apply(
        "ConvTranspose",
        graph.channels_first(x),
        kernel.transpose(3, 2, 0, 1),
        *_bias(layer),
        strides=layer.strides,
        pads=[*(cut // 2).tolist(), *(cut - cut // 2).tolist()],
    )
    return activate(graph, layer, x)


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
    scale, shift = _scale_and_shift(layer, x.shape[-1])
    mean, variance = values(layer.moving_mean), values(layer.moving_variance)
    if len(x.shape) not in (2, 4):
        scale = scale / np.sqrt(variance + layer.epsilon)
        return graph.apply("Add", graph.apply("Mul", x, scale), shift - mean * scale)
    x = x if len(x.shape) == 2 else graph.channels_first(x)
    return graph.apply("BatchNormalization", x, scale, shift, mean, variance, epsilon=layer.epsilon)


def layer_normalization(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    _require_channel_axis(layer, x)
    if layer.rms_scaling:
        raise unsupported(layer)
    weights = _scale_and_shift(layer, x.shape[-1])
    return graph.apply(
        "LayerNormalization", graph.channels_last(x), *weights, epsilon=layer.epsilon
    )


def group_normalization(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    _require_channel_axis(layer, x)
    groups, channels = layer.groups, x.shape[-1]
    grouped = graph.reshape(x, 0, -1, groups, channels // groups)
    axes = graph.constant([1, 3], "int64")
    centred = graph.apply("Sub", grouped, graph.apply("ReduceMean", grouped, axes))
    variance = graph.apply("ReduceMean", graph.apply("Mul", centred, centred), axes)
    deviation = graph.apply("Sqrt", graph.apply("Add", variance, layer.epsilon))
    normal = graph.reshape(graph.apply("Div", centred, deviation), -1, *x.shape[1:])
    scale, shift = _scale_and_shift(layer, channels)
    return graph.apply("Add", graph.apply("Mul", normal, scale), shift)


def normalization(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    if layer.invert:
        raise unsupported(layer)
    if layer.axis:
        _require_channel_axis(layer, x)
    deviation = np.maximum(np.sqrt(values(layer.variance)), keras.config.epsilon())
    x = graph.apply_by_channel("Sub", x, values(layer.mean))
    return graph.apply_by_channel("Div", x, deviation)


def rescaling(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    # With three channels last, ONNX Runtime spends a third of a small network's time on this.
    x = graph.channels_first(x) if len(x.shape) == 4 else x
    x = graph.apply_by_channel("Mul", x, layer.scale)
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
    rank = max(len(x.shape) for x in inputs)
    # Keras lines a tensor of fewer axes up with the others' last ones, and keeps its batch first.
    inputs = tuple(
        x
        if len(x.shape) == rank
        else graph.reshape(x, -1, *[1] * (rank - len(x.shape)), *x.shape[1:])
        for x in inputs
    )
    planar = any(x.channels_first for x in inputs)
    result, *others = (graph.channels_first(x) if planar else x for x in inputs)
    if isinstance(layer, keras.layers.Concatenate):
        axis = (0, 2, 3, 1)[layer.axis] if planar else layer.axis
        return graph.apply("Concat", result, *others, axis=axis)
    for other in others:
        result = graph.apply(_MERGES[type(layer).__name__], result, other)
    is_mean = isinstance(layer, keras.layers.Average)
    return graph.apply("Div", result, len(inputs)) if is_mean else result


def unchanged(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return x


WRITERS: dict[str, Writer] = {
    "Activation": activate,
    "ReLU": relu,
    "LeakyReLU": leaky_relu,
    "PReLU": lambda graph, layer, x: graph.apply(
        "PRelu", graph.channels_last(x), values(layer.alpha)
    ),
    "ELU": lambda graph, layer, x: graph.apply("Elu", x, alpha=float(layer.alpha)),
    "Softmax": softmax,
    "Conv2DTranspose": transposed,
    "GroupNormalization": group_normalization,
    "Conv2D": convolution,
    "DepthwiseConv2D": depthwise,
    "SeparableConv2D": separable,
    "Dense": dense,
    "BatchNormalization": batch_normalization,
    "LayerNormalization": layer_normalization,
    "Normalization": normalization,
    "Rescaling": rescaling,
    "Concatenate": merge,
    **dict.fromkeys(_MERGES, merge),
    "LayerScale": layer_scale,
    "GlobalResponseNormalization": response_normalization,
    **dict.fromkeys(["MaxPooling2D", "AveragePooling2D"], pool),
    **dict.fromkeys(["GlobalMaxPooling2D", "GlobalAveragePooling2D"], global_pool),
    **dict.fromkeys(_ONLY_IN_TRAINING, unchanged),
}
