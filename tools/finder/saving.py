"""Write the finder as ONNX that takes a field of any size."""

import keras
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save_onnx(network, path):
    """Write `network`, which maps (1, H, W, 2) "channels" to (1, H / 2, W / 2, C) "maps"."""
    nodes = [helper.make_node("Transpose", ["channels"], ["planes"], perm=[0, 3, 1, 2])]
    names, constants = {id(network.inputs[0]): "planes"}, []
    for layer in network.layers[1:]:
        values, options = layer.get_weights(), {}
        match type(layer).__name__:
            case "Conv2D":
                operator, values[0] = "Conv", values[0].transpose(3, 2, 0, 1)
                options = {"strides": layer.strides, "auto_pad": "SAME_UPPER"}
            case "BatchNormalization":
                operator, options = "BatchNormalization", {"epsilon": layer.epsilon}
            case "UpSampling2D":
                operator, values = "Resize", [np.float32([]), np.float32([1, 1, 2, 2])]
            case other:
                operator = {"ReLU": "Relu", "Add": "Add"}[other]
        own = [numpy_helper.from_array(v, f"{layer.name}/{n}") for n, v in enumerate(values)]
        inputs = [names[id(x)] for x in keras.tree.flatten(layer.input)] + [c.name for c in own]
        nodes.append(helper.make_node(operator, inputs, [layer.name], **options))
        constants += own
        names[id(layer.output)] = layer.name
    nodes.append(helper.make_node("Transpose", [layer.name], ["maps"], perm=[0, 2, 3, 1]))
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None, x.shape[-1]])]
        for name, x in (("channels", network.inputs[0]), ("maps", network.outputs[0]))
    ]
    graph = helper.make_graph(nodes, "finder", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model)
    onnx.save(model, path)
