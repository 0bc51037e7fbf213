"""From photos of whole fields to each sample's parasitaemia."""

import glob
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import write_bytes, write_csv
from otsuseg.files.output import PathLike, claim, contents
from otsuseg.images import OUTPUT_MARKER, find_images
from otsuseg.inference import load_classifier
from otsuseg.reports.count_text import summary_record
from otsuseg.smears import SampleCount, pool_fields
from otsuseg.smears.finder import check_diameter
from otsuseg.smears.pooling import checked_count, with_control
from otsuseg.workflows.count.output import file_names, photo_stems, write_sample, write_tables
from otsuseg.workflows.count.photos import PhotoReader
from otsuseg.workflows.count.samples import Sample, group_photos, short_names

_MARKED = "marked"


@dataclass(frozen=True)
class CountResult:
    """Every sample's count.

    Attributes:
        samples: In the order of their first photos.
        model: The model's name.
        failed: Photos that could not be read or were refused. A repeated photo is no failure.
        out: The folder that was written.
    """

    samples: tuple[SampleCount, ...]
    model: str
    failed: int
    out: Path | None = None

    def summary(self) -> dict[str, Any]:
        """Return each `summary.json` under `samples`; a single sample's keys are also on top."""
        records = [summary_record(sample, model=self.model) for sample in self.samples]
        return {**(records[0] if len(records) == 1 else {}), "samples": records, "out": self.out}


def count(
    paths: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    model: PathLike | None = None,
    samples: PathLike | None = None,
    sample_pattern: str | None = None,
    control: PathLike | None = None,
    red_cells_per_ul: float | None = None,
    diameter: float | None = None,
    crops: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
) -> CountResult:
    """Count infected red cells in photos of thin films. Each folder of photos is one sample.

    Args:
        paths: Photos, or folders that are searched for them.
        out: Folder for the tables, reports and marked-up fields; None writes none.
        model: A run folder; None is the built-in model.
        samples: A CSV file with `image`, `sample` and optionally `red_cells_per_ul`.
        sample_pattern: A regular expression whose first group is the sample in a photo's name.
        control: Photos of a negative slide, which give this laboratory's false-positive rate.
        red_cells_per_ul: For samples that have no count in the sheet; None assumes 5 million.
        diameter: Of a red cell in pixels; None estimates it for each photo.
        crops: Folder that receives the red cells as class folders, for training.
        overwrite: Replace the results of other photos, and edited files, in `out` and `crops`.
        jobs: Photos worked on at once; None is one for each core.

    >>> (sample,) = count("examples/fields").samples
    >>> sample.infected_cells, sample.red_cells
    (8, 160)
    """
    check_diameter(diameter)
    if red_cells_per_ul is not None:
        checked_count(red_cells_per_ul)
    roots = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    control_photos = _find_photos([Path(control)]) if control else []
    photos = _find_photos(roots, without=control_photos)
    groups = group_photos(photos, sheet=Path(samples) if samples else None, pattern=sample_pattern)
    names = file_names(group.name for group in groups)
    folders = {name: Path(plain if len(groups) > 1 else "") for name, plain in names.items()}
    if out and crops and Path(out).resolve().is_relative_to(Path(crops).resolve()):
        raise UsageError("--crops needs a folder of its own, which does not hold --out")
    writes = ["cells.csv", "samples.csv"]
    for folder in map(Path, map(glob.escape, map(str, folders.values()))):
        writes += [str(folder / name) for name in ("summary.json", "report.html", f"{_MARKED}/*")]
    classifier = load_classifier(Path(model) if model else None)
    model_name, errors = classifier.name, classifier.info.errors

    own = partial(claim, inputs=contents(photos), overwrite=overwrite)
    with ExitStack() as stack:
        output = stack.enter_context(own(out, command="count", writes=writes)) if out else None
        # A crop that was moved to the other class is a correction, and must not be lost.
        sorting = (
            own(crops, command="count --crops", writes=["**/*"], option="--crops")
            if crops
            else None
        )
        crop_output = stack.enter_context(sorting) if sorting else None
        stage, crop_stage = output and output.staged, crop_output and crop_output.staged
        reader = stack.enter_context(PhotoReader(classifier, diameter=diameter, jobs=jobs))
        negative = None
        if control:
            slide = Sample("control", {n: p for p, n in short_names(control_photos).items()})
            negative = [photo.field for photo in reader.read([slide])]
            with_control(errors, negative)  # An unusable control fails before the samples are read.
        done = reader.read(groups, pictures=bool(out), crops=bool(crops))
        results, patients = [], []
        for group in groups:
            fields, close_ups, stems = [], {}, photo_stems(group.photos)
            for name, photo in zip(group.photos, done, strict=False):
                fields.append(photo.field)
                close_ups[name] = photo.close_ups or {}
                if stage and photo.marked:
                    marked = stage / folders[group.name] / _MARKED
                    write_bytes(marked / OUTPUT_MARKER, b"")
                    write_bytes(marked / f"{stems[name]}.jpg", photo.marked)
                if crop_stage:
                    for path, content in photo.crops:
                        write_bytes(crop_stage / path, content)
                        patients.append((path.name, group.name))
            blood = group.red_cells_per_ul or red_cells_per_ul
            results.append(
                pool_fields(
                    group.name, fields, errors=errors, control=negative, red_cells_per_ul=blood
                )
            )
            if stage:
                write_sample(stage / folders[group.name], results[-1], close_ups, model=model_name)
        if output:
            write_tables(output.staged, results, model=model_name)
            output.publish()
        if crop_output:
            write_bytes(crop_output.staged / OUTPUT_MARKER, b"")
            write_csv(crop_output.staged / "patients.csv", ("file", "patient"), patients)
            crop_output.publish()
    return CountResult(tuple(results), model_name, reader.failed, output.path if output else None)


def _find_photos(roots: Sequence[Path], *, without: Sequence[Path] = ()) -> list[Path]:
    for root in roots:
        if (root / OUTPUT_MARKER).is_file():
            raise UsageError(f"{root} holds otsuseg's own output; give the original photos")
    left_out = set(map(os.path.abspath, without))
    found = {os.path.abspath(photo): photo for root in roots for photo in find_images(root)}
    if photos := [photo for key, photo in found.items() if key not in left_out]:
        return photos
    besides = " besides those of the control" if found else ""
    raise OtsusegError(f"no photos in {', '.join(map(str, roots))}{besides}")
