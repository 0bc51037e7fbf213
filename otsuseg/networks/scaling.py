"""The one layer that turns 0..255 pixels into what a network expects."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras


@dataclass(frozen=True)
class Scaling:
    """Red, green and blue become (pixel / 255 - mean) / std."""

    mean: Sequence[float]
    std: Sequence[float]

    def overridden(self, mean: Sequence[float], std: Sequence[float]) -> Scaling:
        """This scaling, but for what a recipe states."""
        return Scaling(mean or self.mean, std or self.std)

    def layer(self) -> keras.Layer:
        return keras.layers.Rescaling(
            [1 / (255 * std) for std in self.std],
            [-mean / std for mean, std in zip(self.mean, self.std, strict=True)],
            name="scaling",
        )


UNIT = Scaling((0, 0, 0), (1, 1, 1))
SIGNED = Scaling((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
IMAGENET = Scaling((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CAFFE = Scaling((123.68 / 255, 116.779 / 255, 103.939 / 255), (1 / 255, 1 / 255, 1 / 255))
