"""``predict``: a verdict for each picture of a single cell."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError
from otsuseg.images import find_images
from otsuseg.images.arrays import given_pictures
from otsuseg.inference.ensemble import Ensemble, Models, Source, Verdict
from otsuseg.progress import track
from otsuseg.reports.notebook import ROWS_SHOWN, data_frame, html_table, text_table


class Verdicts(Iterator[Verdict]):
    """An iterator, which a notebook shows as a short table. Showing it uses none of it up."""

    def __init__(self, verdicts: Iterator[Verdict], classes: Sequence[str]) -> None:
        self.columns = ["file", "label", *(f"p_{name}" for name in classes), "status"]
        self._ahead, self._rest = deque[Verdict](), verdicts

    def __next__(self) -> Verdict:
        return self._ahead.popleft() if self._ahead else next(self._rest)

    def to_dataframe(self) -> Any:
        """The verdicts that have not been taken yet, as a pandas DataFrame."""
        self._ahead.extend(self._rest)
        return data_frame((verdict.row(6) for verdict in self._ahead), self.columns)

    def __repr__(self) -> str:
        return text_table(self.columns, self._first_rows(), more="and more")

    def _repr_html_(self) -> str:
        return html_table(self.columns, self._first_rows(), more="and more")

    def _first_rows(self) -> list[list[object]]:
        self._ahead.extend(islice(self._rest, max(0, ROWS_SHOWN + 1 - len(self._ahead))))
        return [verdict.row(3) for verdict in islice(self._ahead, ROWS_SHOWN + 1)]


def predict(
    paths: Any,
    *,
    model: Models = None,
    weights: Sequence[float] = (),
    jobs: int | None = None,
) -> Verdicts:
    """Classify pictures of single cells. Several models form a weighted ensemble.

    A verdict never depends on the other pictures. One that cannot be judged has no label, and its
    status says why. Verdicts are computed as they are asked for, so memory stays flat.

    Args:
        paths: Files, folders that are searched for them, or RGB arrays.
        model: One or more run folders or exported files; None is the built-in model.
        weights: One for each model; by default they are equal.
        jobs: Worker processes; None is one for each core.

    >>> [verdict.label for verdict in predict("examples/cells/Parasitized")][:2]
    ['Parasitized', 'Parasitized']
    """
    given, ensemble = given_pictures(paths), Ensemble(model, weights)
    sources: Iterator[Path | Source] = chain(
        *(
            find_images(each) if isinstance(each, Path) else [(f"array-{number}", each)]
            for number, each in enumerate(given, 1)
        )
    )
    if (first := next(sources, None)) is None:
        raise OtsusegError(f"no pictures in {', '.join(map(str, given))}")
    verdicts = ensemble.verdicts(chain([first], sources), labelled=False, jobs=jobs)
    return Verdicts(track(verdicts, "Classifying"), ensemble.classes)
