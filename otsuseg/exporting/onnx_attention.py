"""Keras's attention over a sequence of tokens, as ONNX nodes."""

from typing import Any

from otsuseg.exporting.onnx_graph import Graph, Tensor
from otsuseg.exporting.onnx_layers import Writer, unsupported, values


def attention(
    graph: Graph, layer: Any, query: Tensor, value: Tensor, key: Tensor | None = None, **more: Any
) -> Tensor:
    if any(more.values()) or len(query.shape) != 3 or getattr(layer, "_use_gate", False):
        raise unsupported(layer)

    def projected(dense: Any, x: Tensor) -> Tensor:
        x = graph.apply("Einsum", x, values(dense.kernel), equation=dense.equation)
        return x if dense.bias is None else graph.apply("Add", x, values(dense.bias))

    queries = graph.apply("Mul", projected(layer.query_dense, query), layer.key_dim**-0.5)
    keys = projected(layer.key_dense, key or value)
    shares = graph.apply(
        "Softmax", graph.apply("Einsum", queries, keys, equation="bqhd,bkhd->bhqk")
    )
    mixed = graph.apply(
        "Einsum", shares, projected(layer.value_dense, value), equation="bhqk,bkhd->bqhd"
    )
    return projected(layer.output_dense, mixed)


def pool_tokens(graph: Graph, layer: Any, x: Tensor) -> Tensor:
    operator = "ReduceMax" if "Max" in type(layer).__name__ else "ReduceMean"
    return graph.apply(operator, x, graph.constant([1], "int64"), keepdims=int(layer.keepdims))


WRITERS: dict[str, Writer] = {
    "MultiHeadAttention": attention,
    "GlobalMaxPooling1D": pool_tokens,
    "GlobalAveragePooling1D": pool_tokens,
}
