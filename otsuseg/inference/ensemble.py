"""One or more models that answer together, on picture files."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.classes import class_key
from otsuseg.errors import ImageError, UsageError
from otsuseg.images import Image
from otsuseg.images.pictures import pixel_digest, read_picture
from otsuseg.inference.classifier import load_classifier
from otsuseg.inference.screening import refusals
from otsuseg.pool import map_chunks
from otsuseg.scoring.predictions import decide

_BYTES_AT_ONCE = 2**21

Models = str | Path | Sequence[str | Path] | None
Source = str | tuple[str, Image]
"""A file, or an array with its name."""


@dataclass(frozen=True, slots=True)
class Verdict:
    file: str
    classes: tuple[str, ...]
    status: str
    """``ok``, or why there is no verdict."""
    label: str | None = None
    probabilities: tuple[float, ...] = ()
    """In the order of ``classes``."""
    digest: str = ""

    def row(self, digits: int) -> list[object]:
        chances: list[float | None] = [round(p, digits) for p in self.probabilities]
        return [self.file, self.label, *(chances or [None] * len(self.classes)), self.status]


class Ensemble:
    """The weighted mean of its members' probabilities, under the first member's class names."""

    def __init__(self, model: Models, weights: Sequence[float] = ()) -> None:
        models = (model,) if isinstance(model, str | Path) else tuple(model or [None])
        # The random part keeps a model that was retrained in place from being served stale.
        self._key = (models, tuple(weights), uuid4())
        weights = weights or [1.0] * len(models)
        if len(weights) != len(models) or min(weights) < 0 or not 0 < sum(weights) < math.inf:
            raise UsageError("give one --weight for each --model: none negative, and not all zero")
        self.members = [load_classifier(each) for each in models]
        if taught := [member.name for member in self.members if member.taught]:
            raise UsageError(f"{taught[0]} was taught on whole fields, and judges no single cells")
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

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded_once, self._key  # A worker reads the models itself, and keeps them.

    def verdicts(
        self, sources: Iterable[Path | Source], *, labelled: bool, jobs: int | None = None
    ) -> Iterator[Verdict]:
        """``labelled`` pictures are known to suit the model, so they get a digest, not a screen."""
        work = partial(self._judge, labelled)
        plain = (str(source) if isinstance(source, Path) else source for source in sources)
        return map_chunks(work, plain, jobs=jobs, chunk_size=96, local_chunks=6)

    def _judge(self, labelled: bool, sources: list[Source]) -> list[Verdict]:
        files = [source if isinstance(source, str) else source[0] for source in sources]
        prepared, digests, verdicts = [], {}, {}
        screened = not labelled and any(member.info.single_cells for member in self.members)
        for batch in _decoded(sources):
            raw = {
                n: p[0]
                for n, p in batch.items()
                if screened and not isinstance(p, str) and not p[1]
            }
            reasons = dict(zip(raw, refusals(list(raw.values())), strict=True))
            for place, picture in batch.items():
                try:
                    if isinstance(picture, str) or reasons.get(place):
                        raise ImageError(reasons.get(place) or picture)
                    image, method = picture
                    prepared.append([m.prepare(image, segmented_with=method) for m in self.members])
                    digests[place] = pixel_digest(image) if labelled else ""
                except ImageError as error:
                    verdicts[place] = Verdict(files[place], self.classes, str(error))
        rows = self._probabilities(prepared)
        labels = (self.classes[k] for k in decide(rows, self.positive, self.threshold).tolist())
        for label, row, (place, digest) in zip(labels, rows.tolist(), digests.items(), strict=True):
            verdicts[place] = Verdict(files[place], self.classes, "ok", label, tuple(row), digest)
        return [verdicts[place] for place in range(len(files))]

    def _probabilities(self, prepared: Sequence[list[Image]]) -> NDArray[Any]:
        total = np.zeros((len(prepared), len(self.classes)))
        for index, inputs in enumerate(zip(*prepared, strict=True)):
            probabilities = self.members[index].session.probabilities(np.array(inputs))
            total += self._shares[index] * probabilities[:, self._columns[index]]
        return total


def _decoded(sources: Sequence[Source]) -> Iterator[dict[int, tuple[Image, str | None] | str]]:
    """Each picture with its segmentation, or the cause of its failure, a few megabytes at a time.

    Taking many small cells through one step keeps that step's code in the processor's cache.
    """
    batch: dict[int, tuple[Image, str | None] | str] = {}
    held = 0
    for place, source in enumerate(sources):
        try:
            batch[place] = picture = (
                read_picture(source) if isinstance(source, str) else (source[1], None)
            )
            held += picture[0].nbytes
        except ImageError as error:
            batch[place] = str(error)
        if held > _BYTES_AT_ONCE:
            yield batch
            batch, held = {}, 0
    yield batch


@lru_cache(1)
def _loaded_once(model: Models, weights: tuple[float, ...], _: object) -> Ensemble:
    return Ensemble(model, weights)
