"""``predict``: a verdict for each picture of a single cell."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from otsuseg.errors import OtsusegError
from otsuseg.images import find_images
from otsuseg.inference.ensemble import Ensemble, Models, Verdict
from otsuseg.progress import track


def predict(
    paths: str | Path | Iterable[str | Path],
    *,
    model: Models = None,
    weights: Sequence[float] = (),
    jobs: int | None = None,
) -> Iterator[Verdict]:
    """Classify files, or every picture below folders. Several models form a weighted ensemble.

    A verdict never depends on the other files. A picture that cannot be judged has no label, and
    its status says why. Verdicts are computed as they are asked for, so memory stays flat.

    >>> [verdict.label for verdict in predict("examples/cells/Parasitized")][:2]
    ['Parasitized', 'Parasitized']
    """
    roots = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    ensemble = Ensemble(model, weights)
    files = chain(*map(find_images, roots))
    first = next(files, None)
    if first is None:
        raise OtsusegError(f"no pictures in {', '.join(map(str, roots))}")
    verdicts = ensemble.verdicts(chain([first], files), labelled=False, jobs=jobs)
    return track(verdicts, "Classifying")
