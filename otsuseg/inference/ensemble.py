"""One or more models that answer together, on picture files."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.classes import class_key
from otsuseg.errors import UsageError
from otsuseg.images import Image
from otsuseg.inference.classifier import load_classifier


class Ensemble:
    """The weighted mean of its members' probabilities, under the first member's class names."""

    def __init__(
        self,
        models: Sequence[str | Path | None],
        weights: Sequence[float] = (),
        *,
        threads: int = 1,
    ) -> None:
        weights = weights or [1.0] * len(models)
        if len(weights) != len(models) or min(weights) < 0 or not 0 < sum(weights) < math.inf:
            raise UsageError("give one --weight for each --model: none negative, and not all zero")
        self.members = [load_classifier(model, threads=threads) for model in models]
        self._shares = [weight / sum(weights) for weight in weights]
        first = self.members[0]
        self.classes, self.positive = first.info.classes, first.info.positive
        keys = [class_key(name) for name in self.classes]
        self._columns, self.threshold = [], 0.0
        for member, share in zip(self.members, self._shares, strict=True):
            own = [class_key(name) for name in member.info.classes]
            if sorted(own) != sorted(keys):
                raise UsageError(f"{first.name} and {member.name} have different classes")
            self._columns.append([own.index(key) for key in keys])
            self.threshold += share * member.info.threshold

    def prepare(self, image: Image, *, segmented_with: str | None, screen: bool) -> list[Image]:
        """Each member's input; ``ImageError`` if any of them refuses the picture."""
        return [
            m.prepare(image, segmented_with=segmented_with, screen=screen) for m in self.members
        ]

    def probabilities(self, prepared: Sequence[list[Image]]) -> NDArray[Any]:
        total = np.zeros((len(prepared), len(self.classes)))
        for index, inputs in enumerate(zip(*prepared, strict=True)):
            probabilities = self.members[index].session.probabilities(np.array(inputs))
            total += self._shares[index] * probabilities[:, self._columns[index]]
        return total
