"""Eight-bit ONNX models, and the description that an exported one carries."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime import quantization

_WEIGHTED = ("Conv", "MatMul", "Gemm")
# Left in float, these would make the runtime convert back and forth between two convolutions.
_BETWEEN = ("Relu", "Clip", "MaxPool")


def quantize_weights(graph: bytes) -> bytes:
    """Store kernels as int8, with a scale for each output. It computes in float32 as before."""
    model = onnx.load_from_string(graph)
    constants = {constant.name: constant for constant in model.graph.initializer}
    restoring = []
    for node in model.graph.node:
        if node.op_type not in _WEIGHTED or node.input[1] not in constants:
            continue
        name = node.input[1]
        kernel = numpy_helper.to_array(constants[name])
        inputs = (1, 2, 3) if node.op_type == "Conv" else 0
        scale = np.abs(kernel).max(axis=inputs, keepdims=True).clip(1e-20) / 127
        steps = np.rint(kernel / scale).astype(np.int8)
        constants[name].CopyFrom(numpy_helper.from_array(steps, f"{name}_steps"))
        model.graph.initializer.append(numpy_helper.from_array(scale, f"{name}_scale"))
        # ONNX Runtime works these out once, on loading; a DequantizeLinear it would run every time.
        restoring += [
            helper.make_node(
                "Cast", [f"{name}_steps"], [f"{name}_float"], to=onnx.TensorProto.FLOAT
            ),
            helper.make_node("Mul", [f"{name}_float", f"{name}_scale"], [name]),
        ]
    for node in reversed(restoring):
        model.graph.node.insert(0, node)
    return bytes(model.SerializeToString())


def quantize_static(graph: bytes, inputs: NDArray[Any]) -> bytes:
    """Compute in int8 too, within the ranges that prepared ``inputs`` reach."""
    feeds = ({"image": item[None].astype(np.float32)} for item in inputs)
    with tempfile.TemporaryDirectory() as folder:
        folded, result = Path(folder, "folded.onnx"), Path(folder, "result.onnx")
        _fold(graph, folded)
        nodes = onnx.load(folded).graph.node
        logging.disable(logging.WARNING)  # The quantiser gives advice through the root logger.
        try:
            quantization.quantize_static(
                folded,
                result,
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                op_types_to_quantize=[*_WEIGHTED, *_BETWEEN],
                # The output layer costs nothing, and its rounding would show in the probabilities.
                nodes_to_exclude=[node.name for node in nodes if node.op_type in _WEIGHTED][-1:],
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                # Processors without VNNI, as in older laptops, overflow on full 8-bit weights.
                reduce_range=True,
            )
        finally:
            logging.disable(logging.NOTSET)
        return result.read_bytes()


def with_metadata(graph: bytes, metadata: Mapping[str, str]) -> bytes:
    model = onnx.load_from_string(graph)
    helper.set_model_props(model, dict(metadata))
    return bytes(model.SerializeToString())


def _fold(graph: bytes, path: Path) -> None:
    """Write the graph with batch normalisation and padding folded into its convolutions."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
