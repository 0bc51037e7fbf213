"""Collects ONNX nodes and constants, and keeps track of where an image tensor has its channels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

OPSET = 20  # The first with Gelu.
IR_VERSION = 9  # The oldest that knows OPSET, so that older runtimes can read the file.


@dataclass(frozen=True)
class Tensor:
    """A value in the graph. `shape` is the one Keras sees: channels last, batch None."""

    name: str
    shape: tuple[Any, ...] = ()
    channels_first: bool = False


class Graph:
    """An ONNX graph under construction, with one float32 input of any batch size."""

    def __init__(self, input_name: str, shape: tuple[Any, ...]) -> None:
        self.input = Tensor(input_name, (None, *shape))
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def constant(self, value: ArrayLike, dtype: str = "float32") -> Tensor:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return Tensor(name)

    def apply(self, operator: str, first: Tensor, *others: Any, **attributes: Any) -> Tensor:
        """Add a node, whose result is laid out like `first`. Plain numbers become constants."""
        inputs = [x if isinstance(x, Tensor) else self.constant(x) for x in (first, *others)]
        name = f"{operator}_{len(self._nodes)}"
        self._nodes.append(
            helper.make_node(operator, [x.name for x in inputs], [name], name, **attributes)
        )
        return replace(first, name=name)

    def apply_by_channel(self, operator: str, x: Tensor, values: ArrayLike) -> Tensor:
        """Combine `x` with one number for each channel, or with one for all."""
        shape = (-1, 1, 1) if x.channels_first else (-1,)
        return self.apply(operator, x, np.reshape(np.asarray(values), shape))

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self.apply("Reshape", self.channels_last(x), self.constant(shape, "int64"))

    def take(self, x: Tensor, indices: ArrayLike, *, axis: int) -> Tensor:
        return self.apply("Gather", x, self.constant(indices, "int64"), axis=axis)

    def channels_first(self, x: Tensor) -> Tensor:
        """The layout of ONNX's convolutions and pools."""
        if x.channels_first:
            return x
        return replace(self.apply("Transpose", x, perm=(0, 3, 1, 2)), channels_first=True)

    def channels_last(self, x: Tensor) -> Tensor:
        if not x.channels_first:
            return x
        return replace(self.apply("Transpose", x, perm=(0, 2, 3, 1)), channels_first=False)

    def finish(self, output: Tensor, shape: tuple[Any, ...], name: str = "probabilities") -> bytes:
        """The ONNX file that gives `output`, of `shape` for each item, under `name`."""
        last = helper.make_node("Identity", [self.channels_last(output).name], [name])
        graph = helper.make_graph(
            [*self._nodes, last],
            "otsuseg",
            [_batch_of(self.input.name, self.input.shape[1:])],
            [_batch_of(name, shape)],
            self._constants,
        )
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="otsuseg",
        )
        return bytes(model.SerializeToString())


def _batch_of(name: str, shape: tuple[Any, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
