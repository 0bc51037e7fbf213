"""Models' answers for picture files, computed on every core."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from uuid import uuid4

from otsuseg.datasets.pictures import pixel_digest, read_picture
from otsuseg.errors import ImageError
from otsuseg.inference.ensemble import Ensemble
from otsuseg.scoring.predictions import decide
from otsuseg.workflows.pool import map_chunks

Models = str | Path | Sequence[str | Path] | None


@dataclass(frozen=True, slots=True)
class Verdict:
    file: str
    status: str
    """``ok``, or why there is no verdict."""
    label: str | None = None
    probabilities: tuple[float, ...] = ()
    """In the order of the model's classes."""
    digest: str = ""


class Judge:
    """Loads the models here, so that a bad one is reported before any picture is read."""

    def __init__(self, model: Models, weights: Sequence[float] = ()) -> None:
        models = (model,) if isinstance(model, str | Path) else tuple(model or [None])
        # The random part keeps a model that was retrained in place from being served stale.
        self._key = (models, tuple(weights), uuid4())
        self.ensemble = _loaded(*self._key)

    def verdicts(
        self, files: Iterable[Path], *, labelled: bool, jobs: int | None = None
    ) -> Iterator[Verdict]:
        """``labelled`` pictures are known to suit the model, so they get a digest, not a screen."""
        work = partial(_judge, self._key, labelled)
        return map_chunks(work, map(str, files), jobs=jobs, chunk_size=96, local_chunks=6)


@lru_cache(1)
def _loaded(
    models: tuple[str | Path | None, ...], weights: tuple[float, ...], _: object
) -> Ensemble:
    return Ensemble(models, weights)


def _judge(key: tuple[object, ...], labelled: bool, files: list[str]) -> list[Verdict]:
    ensemble = _loaded(*key)
    prepared, digests, refused = [], {}, {}
    for position, file in enumerate(files):
        try:
            image, method = read_picture(file)
            prepared.append(ensemble.prepare(image, segmented_with=method, screen=not labelled))
            digests[position] = pixel_digest(image) if labelled else ""
        except ImageError as error:
            refused[position] = Verdict(file, str(error))
    probabilities = ensemble.probabilities(prepared)
    decisions = decide(probabilities, ensemble.positive, ensemble.threshold).tolist()
    answers = zip(decisions, probabilities.tolist(), digests.items(), strict=True)
    verdicts = refused | {
        position: Verdict(files[position], "ok", ensemble.classes[decision], tuple(row), digest)
        for decision, row, (position, digest) in answers
    }
    return [verdicts[position] for position in range(len(files))]
