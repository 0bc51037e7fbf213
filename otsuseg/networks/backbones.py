"""The table of backbones, and the function that builds one from pixels to features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import keras

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.networks import hub
from otsuseg.networks.scaling import CAFFE, IMAGENET, SIGNED, Scaling
from otsuseg.networks.sources import (
    Trunk,
    densenet121_from_keras_hub,
    from_applications,
    from_convnext,
    from_keras_hub,
)


@dataclass(frozen=True)
class Backbone:
    """Where a network and its weights come from. It needs `application`, `converter` or both."""

    application: Callable[..., Trunk] | None = None  # Takes Keras's weights.
    converter: Callable[..., Trunk] | None = None  # Takes Hugging Face's.
    architecture: str = ""  # What the config.json of such weights must say.
    imagenet: str = ""  # The Hugging Face name of the default weights; without one, Keras's.
    smallest: int = 32
    size_step: int = 1


def _keras(name: str, scaling: Scaling) -> Callable[..., Trunk]:
    return partial(from_applications, name, scaling)


def _keras_hub(name: str, **settings: object) -> Callable[..., Trunk]:
    return partial(from_keras_hub, f"{name}Backbone", settings)


def _efficientnet(scale: int, imagenet: str = "") -> Backbone:
    converter = _keras_hub("EfficientNet") if scale <= 5 else None  # KerasHub stops at B5.
    application = _keras(f"EfficientNetB{scale}", IMAGENET)
    return Backbone(application, converter, f"efficientnet_b{scale}", imagenet)


_RESNET18 = _keras_hub(
    "ResNet",
    input_conv_filters=[64],
    input_conv_kernel_sizes=[7],
    stackwise_num_filters=[64, 128, 256, 512],
    stackwise_num_blocks=[2, 2, 2, 2],
    stackwise_num_strides=[1, 2, 2, 2],
    block_type="basic_block",
)
_SWIN_TINY = _keras_hub(
    "SwinTransformer", embed_dim=96, depths=(2, 2, 6, 2), num_heads=(3, 6, 12, 24), window_size=7
)

BACKBONES: dict[str, Backbone] = {
    "vgg16": Backbone(_keras("VGG16", CAFFE), _keras_hub("VGG"), "vgg16", "timm/vgg16.tv_in1k"),
    "vgg19": Backbone(_keras("VGG19", CAFFE), _keras_hub("VGG"), "vgg19"),
    "resnet18": Backbone(None, _RESNET18, "resnet18", "timm/resnet18.a1_in1k"),
    "resnet50": Backbone(
        _keras("ResNet50", CAFFE), _keras_hub("ResNet"), "resnet50", "timm/resnet50.a1_in1k"
    ),
    "densenet121": Backbone(
        _keras("DenseNet121", IMAGENET),
        densenet121_from_keras_hub,
        "densenet121",
        "timm/densenet121.tv_in1k",
    ),
    "xception": Backbone(_keras("Xception", SIGNED), smallest=71),
    "inception-v3": Backbone(_keras("InceptionV3", SIGNED), smallest=75),
    "mobilenetv2": Backbone(_keras("MobileNetV2", SIGNED)),
    "efficientnet-b0": _efficientnet(0, "timm/efficientnet_b0.ra_in1k"),
    **{f"efficientnet-b{scale}": _efficientnet(scale) for scale in range(1, 8)},
    "convnext-tiny": Backbone(
        None, partial(from_convnext, 1), "convnext_tiny", "timm/convnext_tiny.fb_in1k"
    ),
    "convnextv2-tiny": Backbone(
        None, partial(from_convnext, 2), "convnextv2_tiny", "timm/convnextv2_tiny.fcmae_ft_in1k"
    ),
    # Windows of 7 by 7 tokens must tile every stage, down to a 32nd of the image.
    "swin-tiny": Backbone(
        None, _SWIN_TINY, "swin", "microsoft/swin-tiny-patch4-window7-224", 224, size_step=224
    ),
}

_POOLINGS = {"average": keras.layers.GlobalAveragePooling2D, "flatten": keras.layers.Flatten}


def build_backbone(
    name: str,
    *,
    size: int,
    weights: str,
    frozen: str,
    pooling: str = "average",
    mean: Sequence[float] = (),
    std: Sequence[float] = (),
) -> keras.Model:
    """A model named "backbone" from (N, size, size, 3) RGB in 0..255 to (N, features).

    `weights` is "imagenet", "none", a Keras .h5 file, a Hugging Face name or a folder downloaded
    from there. `frozen` is "all", "none" or the name of the last frozen layer. `mean` and `std`,
    in units of 255, replace the scaling that the weights expect. The input of the layer "pooling"
    is the last feature map.
    """
    _check(name, size, pooling)
    trunk = _trunk(name, size, weights)
    trunk.model.name = name
    _freeze([*trunk.model.layers[1:], *trunk.after_pooling], frozen, name)
    pixels = keras.Input((size, size, 3))
    x = trunk.model(trunk.scaling.overridden(mean, std).layer()(pixels))
    # Layers made for the pooled vector work on each position of a map that is to be flattened.
    pool = _POOLINGS[pooling](name="pooling")
    steps = [pool, *trunk.after_pooling] if pooling == "average" else [*trunk.after_pooling, pool]
    for layer in steps:
        x = layer(x)
    return keras.Model(pixels, x, name="backbone")


def _check(name: str, size: int, pooling: str) -> None:
    if name not in BACKBONES:
        raise UsageError(f"There is no backbone {name!r}. Choose from {', '.join(BACKBONES)}.")
    if pooling not in _POOLINGS:
        raise UsageError(f"pooling must be {' or '.join(_POOLINGS)}, not {pooling!r}.")
    entry = BACKBONES[name]
    if size % entry.size_step:
        raise UsageError(f"{name} needs a size that is a multiple of {entry.size_step}.")
    if size < entry.smallest:
        raise UsageError(f"{name} needs a size of at least {entry.smallest}, not {size}.")


def _trunk(name: str, size: int, weights: str) -> Trunk:
    entry = BACKBONES[name]
    source = entry.imagenet if weights == "imagenet" and entry.imagenet else weights
    try:
        if source == "none" and entry.application:
            return entry.application(size=size, weights=None)
        if source != "imagenet" and not source.endswith(".h5"):
            return _converted(name, size, source)
        if entry.application is None:
            raise OtsusegError(f"{name} takes weights in Hugging Face's layout, not a Keras file.")
        if source != "imagenet" and not Path(source).is_file():
            raise OtsusegError(f"The weights {source} do not exist.")
        return entry.application(size=size, weights=source)
    except OtsusegError:
        raise
    except ModuleNotFoundError as error:
        raise OtsusegError(
            f'{name} needs {error.name}. In the project\'s folder, run: pip install ".[backbones]"'
        ) from error
    except Exception as error:  # Keras reports a failed download as a bare Exception.
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        raise OtsusegError(
            f"The weights {source} for {name} could not be loaded: {cause}\n"
            "Check the connection, or copy the weights from another machine and give their path "
            "as --weights. To start from random weights on purpose, give --weights none."
        ) from error


def _converted(name: str, size: int, source: str) -> Trunk:
    entry = BACKBONES[name]
    if entry.converter is None:
        raise OtsusegError(f"{name} takes the .h5 weights of keras.applications, not {source}.")
    if source == "none":
        return entry.converter(size=size, folder=None)
    folder = hub.find_folder(source)
    if (found := hub.architecture(folder)) != entry.architecture:
        raise OtsusegError(f"The weights {source} are for {found}, not for {name}.")
    trunk = entry.converter(size=size, folder=folder)
    return replace(trunk, scaling=hub.stated_scaling(folder) or trunk.scaling)


def _freeze(layers: list[keras.Layer], frozen: str, name: str) -> None:
    names = [layer.name for layer in layers]
    counts = {"none": 0, "all": len(layers)} | {x: index + 1 for index, x in enumerate(names)}
    if frozen not in counts:
        raise UsageError(
            f"{name} has no layer {frozen!r} to freeze up to. "
            f"Give all, none or one of: {', '.join(names)}."
        )
    for layer in layers[: counts[frozen]]:
        layer.trainable = False
        # Frozen layers give the same features in training as afterwards, so these can be cached.
        for part in layer._flatten_layers():
            if isinstance(part, keras.layers.Dropout):
                part.rate = 0.0
            elif hasattr(part, "drop_prob"):
                part.drop_prob = 0.0
