"""Keras's activation functions as ONNX nodes, with their default parameters."""

from collections.abc import Callable

from otsuseg.exporting.onnx_graph import Graph, Tensor

Activation = Callable[[Graph, Tensor], Tensor]


def _node(operator: str, *constants: float, **attributes: float) -> Activation:
    return lambda graph, x: graph.apply(operator, x, *constants, **attributes)


ACTIVATIONS: dict[str, Activation] = {
    "linear": lambda graph, x: x,
    "silu": lambda graph, x: graph.apply("Mul", x, graph.apply("Sigmoid", x)),
    "softmax": lambda graph, x: graph.apply("Softmax", graph.channels_last(x)),
    "log_softmax": lambda graph, x: graph.apply("LogSoftmax", graph.channels_last(x)),
    "relu6": _node("Clip", 0, 6),
    "leaky_relu": _node("LeakyRelu", alpha=0.2),
    "hard_sigmoid": _node("HardSigmoid", alpha=1 / 6, beta=0.5),
    "hard_silu": _node("HardSwish"),
    "exponential": _node("Exp"),
    **{
        name: _node(name.capitalize())
        for name in (
            *("relu", "gelu", "elu", "selu", "celu", "mish"),
            *("sigmoid", "tanh", "softplus", "softsign"),
        )
    },
}
