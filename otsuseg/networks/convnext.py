"""ConvNeXt Tiny, V1 (Liu et al. 2022) and V2 (Woo et al. 2023), and a loader for timm's weights.

Neither Keras nor KerasHub has V2. It differs from V1 by one layer a block, so V1 is built here too
and shares the loader. Layers carry timm's names, with "_" for ".".
"""

from pathlib import Path
from typing import Any

import keras
from keras import layers, ops

_DEPTHS = (3, 3, 9, 3)
_WIDTHS = (96, 192, 384, 768)
_EPSILON = 1e-6


@keras.saving.register_keras_serializable("otsuseg")
class LayerScale(keras.Layer):
    """V1's learned gain for each channel, which starts a block close to doing nothing."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        start = keras.initializers.Constant(1e-6)
        self.gamma = self.add_weight(shape=input_shape[-1:], initializer=start, name="gamma")

    def call(self, x: Any) -> Any:
        return x * self.gamma


@keras.saving.register_keras_serializable("otsuseg")
class GlobalResponseNormalization(keras.Layer):
    """V2's GRN: strengthens the channels that respond more than the average over the image."""

    epsilon = _EPSILON

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.gamma = self.add_weight(shape=input_shape[-1:], initializer="zeros", name="gamma")
        self.beta = self.add_weight(shape=input_shape[-1:], initializer="zeros", name="beta")

    def call(self, x: Any) -> Any:
        # The sum overflows float16, and the root of a silent channel's zero has no gradient.
        squares = ops.sum(ops.square(ops.cast(x, "float32")), axis=(1, 2), keepdims=True)
        energy = ops.sqrt(squares + self.epsilon**2)
        share = energy / (ops.mean(energy, axis=-1, keepdims=True) + self.epsilon)
        return x * (1 + self.gamma * ops.cast(share, self.compute_dtype)) + self.beta

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape


def _start() -> keras.Initializer:
    return keras.initializers.TruncatedNormal(stddev=0.02)


def _norm(name: str) -> keras.Layer:
    return layers.LayerNormalization(epsilon=_EPSILON, name=name)


def _patches(width: int, side: int, name: str) -> keras.Layer:
    return layers.Conv2D(width, side, strides=side, kernel_initializer=_start(), name=name)


def _block(x: Any, name: str, version: int) -> Any:
    width = x.shape[-1]
    y = layers.DepthwiseConv2D(
        7, padding="same", depthwise_initializer=_start(), name=f"{name}_conv_dw"
    )(x)
    y = _norm(f"{name}_norm")(y)
    y = layers.Dense(4 * width, "gelu", kernel_initializer=_start(), name=f"{name}_mlp_fc1")(y)
    if version == 2:
        y = GlobalResponseNormalization(name=f"{name}_mlp_grn")(y)
    y = layers.Dense(width, kernel_initializer=_start(), name=f"{name}_mlp_fc2")(y)
    if version == 1:
        y = LayerScale(name=f"{name}_gamma")(y)
    return layers.Add(name=name)([x, y])


def build_convnext(size: int, *, version: int) -> tuple[keras.Model, keras.Layer]:
    """The network from scaled pixels to its last feature map, and the norm that follows pooling."""
    image = keras.Input((size, size, 3))
    x = _norm("stem_1")(_patches(_WIDTHS[0], 4, "stem_0")(image))
    for stage, (depth, width) in enumerate(zip(_DEPTHS, _WIDTHS, strict=True)):
        if stage:
            x = _norm(f"stages_{stage}_downsample_0")(x)
            x = _patches(width, 2, f"stages_{stage}_downsample_1")(x)
        for block in range(depth):
            x = _block(x, f"stages_{stage}_blocks_{block}", version)
    head_norm = _norm("head_norm")
    head_norm.build((None, _WIDTHS[-1]))
    return keras.Model(image, x), head_norm


def load_timm_weights(network_layers: list[keras.Layer], file: Path) -> None:
    """Fill every layer from a timm safetensors file; a missing tensor is a KeyError."""
    from safetensors.numpy import load_file  # Of an extra, and every saved model needs this module.

    tensors = {name.replace(".", "_"): tensor for name, tensor in load_file(file).items()}
    for layer in network_layers:
        if isinstance(layer, LayerScale):
            layer.set_weights([tensors[layer.name]])
        elif layer.weights:
            weight = tensors[f"{layer.name}_weight"]
            if isinstance(layer, layers.DepthwiseConv2D):
                weight = weight.transpose(2, 3, 0, 1)
            elif isinstance(layer, layers.Conv2D):
                weight = weight.transpose(2, 3, 1, 0)
            elif isinstance(layer, layers.Dense):
                weight = weight.T
            layer.set_weights([weight, tensors[f"{layer.name}_bias"]])
