"""KerasHub's Swin Transformer layers as ONNX nodes. Tokens are (batch, row * column, channel).

The image size is fixed, so shifting and cutting into windows is one constant reordering of tokens.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.exporting.onnx_graph import Graph, Tensor
from otsuseg.exporting.onnx_layers import Writer, convolution, dense, layer_normalization, values

_MASKED = -100.0  # What Swin adds to the score of two tokens that are not neighbours.


def _tiles(grid: NDArray[Any], side: int) -> NDArray[Any]:
    """Cut a square grid into (tiles, side * side), row by row."""
    count = len(grid) // side
    return grid.reshape(count, side, count, side).swapaxes(1, 2).reshape(-1, side * side)


def patch_embedding(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    x = graph.reshape(convolution(graph, layer.proj, x), 0, -1, layer.embed_dim)
    return layer_normalization(graph, layer.norm, replace(x, shape=(None, None, layer.embed_dim)))


def _score_bias(block: Any) -> NDArray[Any]:
    """Relative position bias and the shifted windows' mask: (windows or 1, heads, token, token)."""
    side, window, shift = block.input_resolution[0], block.window_size, block.shift_size
    position = values(block.attn.relative_position_index).astype(int)
    bias = values(block.attn.relative_position_bias_table)[position].transpose(2, 0, 1)[None]
    if not shift:
        return bias
    band = np.digitize(np.arange(side), [side - window, side - shift])
    region = _tiles(band[:, None] * 3 + band, window)
    return np.asarray(bias + _MASKED * (region[:, None, :, None] != region[:, None, None, :]))


def _attention(graph: Graph, block: Any, x: Tensor) -> Tensor:
    attention, side, shift = block.attn, block.input_resolution[0], block.shift_size
    tokens = np.arange(side * side).reshape(side, side)
    windows = _tiles(np.roll(tokens, (-shift, -shift), axis=(0, 1)), block.window_size)
    x = dense(graph, attention.qkv, graph.take(x, windows.ravel(), axis=1))
    x = graph.reshape(x, -1, *windows.shape, 3, attention.num_heads, attention.head_dim)
    x = graph.apply("Transpose", x, perm=(3, 0, 1, 4, 2, 5))
    query, key, value = (graph.take(x, part, axis=0) for part in range(3))
    scores = graph.apply(
        "MatMul",
        graph.apply("Mul", query, attention.scale),
        graph.apply("Transpose", key, perm=(0, 1, 2, 4, 3)),
    )
    shares = graph.apply("Softmax", graph.apply("Add", scores, _score_bias(block)))
    x = graph.apply("Transpose", graph.apply("MatMul", shares, value), perm=(0, 1, 3, 2, 4))
    x = dense(graph, attention.proj, graph.reshape(x, -1, side * side, block.dim))
    return graph.take(x, np.argsort(windows.ravel()), axis=1)


def _block(graph: Graph, block: Any, x: Tensor) -> Tensor:
    attended = _attention(graph, block, layer_normalization(graph, block.norm1, x))
    x = graph.apply("Add", x, attended)
    hidden = dense(graph, block.mlp.fc1, layer_normalization(graph, block.norm2, x))
    return graph.apply("Add", x, dense(graph, block.mlp.fc2, graph.apply("Gelu", hidden)))


def stage(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    for block in layer.blocks:
        x = _block(graph, block, x)
    if layer.downsample is None:
        return x
    side = layer.input_resolution[0]
    # Swin joins each two by two patch column by column.
    patches = _tiles(np.arange(side * side).reshape(side, side), 2)[:, [0, 2, 1, 3]]
    shape = (len(patches), 4 * layer.dim)
    x = graph.reshape(graph.take(x, patches.ravel(), axis=1), -1, *shape)
    # That layer was built on the grid, where the channels are the fourth axis.
    x = layer_normalization(graph, layer.downsample.norm, replace(x, shape=(None, 1, *shape)))
    return dense(graph, layer.downsample.reduction, replace(x, shape=(None, *shape)))


WRITERS: dict[str, Writer] = {"PatchEmbedding": patch_embedding, "SwinTransformerStage": stage}
