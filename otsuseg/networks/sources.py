"""The three libraries that backbones come from, each giving a trunk and the scaling it expects."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras

from otsuseg.networks.convnext import build_convnext, load_timm_weights
from otsuseg.networks.scaling import CAFFE, IMAGENET, Scaling

# KerasHub's Swin calls its attention mask "mask", which Keras mistakes for a padding mask.
warnings.filterwarnings("ignore", "Layer 'attn' .* was passed an input with a mask")


@dataclass(frozen=True)
class Trunk:
    """A network from scaled pixels to its last feature map, and its layers after pooling."""

    model: keras.Model
    scaling: Scaling
    after_pooling: Sequence[keras.Layer] = ()


def from_applications(name: str, scaling: Scaling, *, size: int, weights: str | None) -> Trunk:
    """A model of keras.applications; `weights` is "imagenet", a Keras file or None."""
    build = getattr(keras.applications, name)
    # Keras reports downloads on standard output, which belongs to the command's result.
    with redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`input_shape` is undefined or non-square")
        model = build(include_top=False, weights=weights, input_shape=(size, size, 3))
    if name.startswith("EfficientNet"):
        # Its own scaling changes with where the weights came from, and is incomplete for a file.
        model = keras.Model(model.get_layer("stem_conv_pad").input, model.output)
    if scaling is CAFFE:
        # These weights expect blue, green, red. Turning the first kernel round costs nothing later.
        kernel = next(x for x in model.layers if isinstance(x, keras.layers.Conv2D)).kernel
        kernel.assign(keras.ops.flip(kernel, axis=2))
    return Trunk(model, scaling)


def from_convnext(version: int, *, size: int, folder: Path | None) -> Trunk:
    model, head_norm = build_convnext(size, version=version)
    if folder:
        load_timm_weights([*model.layers, head_norm], folder / "model.safetensors")
    return Trunk(model, IMAGENET, [head_norm])


def from_keras_hub(name: str, settings: dict[str, Any], *, size: int, folder: Path | None) -> Trunk:
    """A KerasHub backbone: converted from a Hugging Face folder, or random, from `settings`."""
    import keras_hub  # Takes seconds, and most runs do without it.

    kind = getattr(keras_hub.models, name)
    shape = {"input_shape" if name == "EfficientNetBackbone" else "image_shape": (size, size, 3)}
    model = kind.from_preset(str(folder), **shape) if folder else kind(**settings, **shape)
    if len(model.output.shape) == 4:
        # As a plain model it can be frozen layer by layer, and loads without KerasHub.
        return Trunk(keras.Model(model.input, model.output), IMAGENET)
    # Swin stays whole, since its layers cannot be saved apart. Its tokens lie on a square grid.
    _, tokens, width = model.output.shape
    image, side = keras.Input((size, size, 3)), round(tokens**0.5)
    grid = keras.layers.Reshape((side, side, width), name="grid")(model(image))
    return Trunk(keras.Model(image, grid), IMAGENET)


def densenet121_from_keras_hub(*, size: int, folder: Path) -> Trunk:
    """KerasHub's weights in Keras's DenseNet, since KerasHub's own pads unlike the original."""
    trunk = from_applications("DenseNet121", IMAGENET, size=size, weights=None)
    converted = from_keras_hub("DenseNetBackbone", {}, size=size, folder=folder)
    trunk.model.set_weights(converted.model.get_weights())
    return trunk
