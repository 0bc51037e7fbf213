"""The small networks, and the dense head that every model ends in."""

from typing import Any

from keras import layers

from otsuseg.errors import UsageError
from otsuseg.networks.scaling import UNIT, Scaling
from otsuseg.runs.recipe import Network

# Keras's 0.99 needs hundreds of steps to settle, and ruins validation on small data sets.
_MOMENTUM = 0.9
_AROUND_NEUTRAL = Scaling((0.5, 0.5, 0.5), (0.125, 0.125, 0.125))


def cnn12_features(image: Any, network: Network) -> Any:
    """Rescale, then convolution, batch normalisation and pooling for each block, then flatten."""
    x = UNIT.overridden(network.mean, network.std).layer()(image)
    for filters in network.filters:
        _check_room(x, network.kernel + 1 if network.padding == "valid" else 2)
        x = layers.Conv2D(filters, network.kernel, padding=network.padding, activation="relu")(x)
        steps = [layers.MaxPooling2D()]
        if network.batch_norm:
            steps.insert(network.pool_first, layers.BatchNormalization(momentum=_MOMENTUM))
        for layer in steps:
            x = layer(x)
    return layers.Flatten()(x)


def compact_features(image: Any, network: Network) -> Any:
    """Convolutions and a global maximum: a parasite counts wherever it lies, and however small.

    The first convolution has a stride of two, and the second and third are pooled.
    """
    x = _AROUND_NEUTRAL.overridden(network.mean, network.std).layer()(image)
    for block, filters in enumerate(network.filters):
        kernel, stride = (network.kernel + 1, 2) if block == 0 else (network.kernel, 1)
        x = layers.Conv2D(filters, kernel, stride, "same", use_bias=not network.batch_norm)(x)
        if block in (1, 2):
            x = layers.MaxPooling2D()(x)  # First, which leaves a quarter of the work to the rest.
        if network.batch_norm:
            x = layers.BatchNormalization(momentum=_MOMENTUM)(x)
        x = layers.ReLU()(x)
    return layers.GlobalMaxPooling2D(name="pooling")(x)


def decision(features: Any, network: Network, class_count: int) -> Any:
    for width in network.head:
        features = layers.Dense(width, activation="relu")(features)
    if network.dropout:
        features = layers.Dropout(network.dropout)(features)
    # Float32 even under mixed precision, where a softmax would underflow.
    return layers.Dense(class_count, "softmax", dtype="float32", name="probabilities")(features)


def _check_room(x: Any, needed: int) -> None:
    if x.shape[1] < needed:
        raise UsageError("the size is too small for this many blocks and this kernel")
