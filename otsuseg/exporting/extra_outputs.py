"""Extra outputs that let a network's ONNX file explain itself without Keras.

ONNX Runtime computes every output of a graph, asked for or not, and fuses fewer layers around
them. So the extra outputs wait in the file's metadata, as a piece of a model. Protocol buffers
merge when their bytes are joined, so appending that piece to the file switches them on.
"""

import base64
from collections.abc import Sequence
from typing import Any

METADATA_KEY = "otsuseg.evidence"
FIRST_LAYER = "first_layer"
"""(N, filters, h, w): the first convolution, after its normalisation and activation."""
CLASS_MAPS = "class_maps"
"""(N, h, w, classes): the output layer's weights applied at each place of the last map."""

_PLAIN_HEAD = ["Flatten", "MatMul", "Add", "Softmax", "Identity"]
_FINISHING = ("BatchNormalization", "Relu", "Clip", "Gelu", "HardSwish")


def with_extra_outputs(graph: bytes) -> bytes:
    """Add the dormant outputs to a file from `to_onnx`.

    Only a network that ends in global pooling and one dense layer gets `CLASS_MAPS`. There the
    gradient of a class's score, summed over a channel, is that layer's weight, so these maps are
    Grad-CAM exactly.
    """
    import onnx
    from onnx import helper

    model = onnx.load_from_string(graph)
    nodes = list(model.graph.node)
    if not any(node.op_type == "Conv" for node in nodes):
        return graph
    added = [helper.make_node("Identity", [_first_layer(nodes)], [FIRST_LAYER])]
    outputs = [FIRST_LAYER]
    pooling, *head = nodes[-len(_PLAIN_HEAD) - 1 :]
    if pooling.op_type.startswith("Global") and [node.op_type for node in head] == _PLAIN_HEAD:
        weights = head[1].input[1]
        added.append(helper.make_node("Transpose", pooling.input, ["last_map"], perm=(0, 2, 3, 1)))
        added.append(helper.make_node("MatMul", ["last_map", weights], [CLASS_MAPS]))
        outputs.append(CLASS_MAPS)
    declared = [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, None) for x in outputs]
    piece = onnx.ModelProto(graph=onnx.GraphProto(node=added, output=declared))
    encoded = base64.b64encode(piece.SerializeToString()).decode()
    model.metadata_props.add(key=METADATA_KEY, value=encoded)
    return bytes(model.SerializeToString())


def switched_on(graph: bytes, piece: str) -> bytes:
    """The file with its extra outputs, given the value of its `METADATA_KEY`."""
    return graph + base64.b64decode(piece)


def _first_layer(nodes: Sequence[Any]) -> str:
    name = next(node for node in nodes if node.op_type == "Conv").output[0]
    for node in nodes:
        if node.op_type in _FINISHING and node.input[0] == name:
            name = node.output[0]
    return str(name)
