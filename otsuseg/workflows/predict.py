"""``predict``: a verdict for each picture of a single cell."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from otsuseg.errors import OtsusegError
from otsuseg.images import find_images
from otsuseg.workflows.progress import track
from otsuseg.workflows.verdicts import Judge, Models, Verdict


@dataclass(frozen=True)
class Verdicts:
    """Iterate once. Verdicts are computed as they are asked for, so memory stays flat."""

    classes: tuple[str, ...]
    _verdicts: Iterator[Verdict]

    def __iter__(self) -> Iterator[Verdict]:
        return self._verdicts


def predict(
    paths: str | Path | Iterable[str | Path],
    *,
    model: Models = None,
    weights: Sequence[float] = (),
    jobs: int | None = None,
) -> Verdicts:
    """Classify files, or every picture below folders. Several models form a weighted ensemble.

    A verdict never depends on the other files. A picture that cannot be judged has no label, and
    its status says why.
    """
    roots = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    judge = Judge(model, weights)
    files = chain(*map(find_images, roots))
    first = next(files, None)
    if first is None:
        raise OtsusegError(f"no pictures in {', '.join(map(str, roots))}")
    verdicts = judge.verdicts(chain([first], files), labelled=False, jobs=jobs)
    return Verdicts(judge.ensemble.classes, track(verdicts, "Classifying"))
