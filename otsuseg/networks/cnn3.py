"""The three-block CNN that the VGG16 paper sets beside its main model."""

from collections.abc import Sequence

import keras
from keras import layers

from otsuseg.errors import UsageError
from otsuseg.networks.scaling import UNIT

_SMALLEST = 22  # Each block takes two pixels off and halves the rest.


def build_cnn3(*, size: int, mean: Sequence[float] = (), std: Sequence[float] = ()) -> keras.Model:
    """A model named "backbone" from (N, size, size, 3) pixels in 0..255 to flat features."""
    if size < _SMALLEST:
        raise UsageError(f"cnn3 needs a size of at least {_SMALLEST}, not {size}.")
    pixels = keras.Input((size, size, 3))
    x = UNIT.overridden(mean, std).layer()(pixels)
    for block, filters in enumerate((32, 64, 128), start=1):
        x = layers.Conv2D(filters, 3, activation="relu", name=f"block{block}_conv")(x)
        x = layers.MaxPooling2D(2, name=f"block{block}_pool")(x)
    return keras.Model(pixels, layers.Flatten(name="pooling")(x), name="backbone")
