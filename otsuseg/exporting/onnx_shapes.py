"""Keras layers that resize, crop or rearrange a tensor, as ONNX nodes."""

from typing import Any

from otsuseg.exporting.onnx_graph import Graph, Tensor
from otsuseg.exporting.onnx_layers import Writer, unsupported


def _mode(layer: Any) -> str:
    if layer.interpolation not in ("nearest", "bilinear"):
        raise unsupported(layer)
    return str(layer.interpolation).removeprefix("bi")


def upsampling(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    scales = [1, 1, *layer.size]
    return graph.apply("Resize", graph.channels_first(x), [], scales, mode=_mode(layer))


def resizing(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    if layer.crop_to_aspect_ratio or layer.pad_to_aspect_ratio or layer.antialias:
        raise unsupported(layer)
    size = graph.constant([layer.height, layer.width], "int64")
    how = {"axes": [2, 3], "mode": _mode(layer), "nearest_mode": "round_prefer_ceil"}
    return graph.apply("Resize", graph.channels_first(x), [], [], size, **how)


def zero_padding(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    (top, bottom), (left, right) = layer.padding
    pads = graph.constant([0, 0, top, left, 0, 0, bottom, right], "int64")
    return graph.apply("Pad", graph.channels_first(x), pads)


def _window(graph: Graph, x: Tensor, starts: list[int], ends: list[int]) -> Tensor:
    limits = (graph.constant(each, "int64") for each in (starts, ends, [2, 3]))
    return graph.apply("Slice", graph.channels_first(x), *limits)


def cropping(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    (top, bottom), (left, right) = layer.cropping
    return _window(graph, x, [top, left], [x.shape[1] - bottom, x.shape[2] - right])


def centre_crop(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    top, left = (x.shape[1] - layer.height) // 2, (x.shape[2] - layer.width) // 2
    if min(top, left) < 0:
        raise unsupported(layer)
    return _window(graph, x, [top, left], [top + layer.height, left + layer.width])


def reshape(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return graph.reshape(x, -1, *layer.compute_output_shape(x.shape)[1:])


def permute(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    return graph.apply("Transpose", graph.channels_last(x), perm=(0, *layer.dims))


WRITERS: dict[str, Writer] = {
    "UpSampling2D": upsampling,
    "Resizing": resizing,
    "ZeroPadding2D": zero_padding,
    "Cropping2D": cropping,
    "CenterCrop": centre_crop,
    "Permute": permute,
    **dict.fromkeys(["Flatten", "Reshape"], reshape),
}
