"""From photos of whole fields to each sample's parasitaemia."""

from collections.abc import Iterable, Sequence
from typing import Any

from otsuseg.files.output import PathLike
from otsuseg.samples.counted import counted
from otsuseg.workflows.count.result import CountResult
from otsuseg.workflows.count.steps import counting


def count(
    paths: PathLike | Iterable[PathLike] | Any,
    *,
    out: PathLike | None = None,
    model: PathLike | None = None,
    samples: PathLike | None = None,
    sample_pattern: str | None = None,
    control: PathLike | None = None,
    red_cells_per_ul: float | None = None,
    culture: bool = False,
    diameter: float | None = None,
    export: str | Sequence[str] = (),
    crops: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
) -> CountResult:
    """Count infected red cells in photos of thin films. Each folder of photos is one sample.

    Args:
        paths: Photos, or folders that are searched for them; or RGB arrays, which are one sample.
        out: The results folder. Its other samples and its corrections stay. None writes nothing.
        model: A taught model or a run folder. None is the one that `out` was last counted with,
            or else the built-in `compact`.
        samples: A sheet with `image`, `sample`, and any of `red_cells_per_ul`, `manual_percent`
            and columns of your own.
        sample_pattern: A regular expression whose first group is the sample in a photo's name.
        control: Photos of a negative slide, which give this laboratory's false-positive rate.
        red_cells_per_ul: For samples that have no count in the sheet; None assumes 5 million.
        culture: Assume no red-cell count, and so give no density without one.
        diameter: Of a red cell in pixels; None estimates it for each photo.
        export: Any of `geojson`, `imagej`, `labelme` and `labels`, for the cells' outlines.
        crops: Folder that receives the red cells as class folders, for training.
        overwrite: Drop what `out` holds of other photos, but no other sample that a person has
            worked on. Replace edited files, there and in `crops`.
        jobs: Photos worked on at once; None is one for each core.

    >>> (sample,) = count("examples/fields").samples
    >>> sample.infected_cells, sample.red_cells
    (8, 160)
    """
    with counting(**locals()) as done:
        counts = tuple(counted(done.results, sample.id).count for sample in done.samples)
    return CountResult(counts, tuple(done.summaries), done.model, done.failed, done.results.folder)
