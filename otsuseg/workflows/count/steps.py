"""The steps of `count`: find the photos, claim the folders, fill the store, write the results."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files import write_bytes, write_csv
from otsuseg.files.exchange import visible_files
from otsuseg.files.names import file_names
from otsuseg.files.output import FirstFree, Output, PathLike, claim
from otsuseg.files.ownership import read_ownership
from otsuseg.images import OUTPUT_MARKER, Image, find_images
from otsuseg.images.arrays import given_pictures
from otsuseg.inference import Classifier, load_classifier
from otsuseg.labels.outlines import EXPORTS
from otsuseg.progress import log
from otsuseg.samples import Photo, Results, Sample, open_results
from otsuseg.samples.counted import checked_control, counted
from otsuseg.samples.model import remember_model, remembered_model
from otsuseg.samples.opening import has_store, holds_results, opened
from otsuseg.samples.photo_files import read_photo
from otsuseg.smears import quality
from otsuseg.smears.fields import model_version
from otsuseg.smears.finder import check_diameter
from otsuseg.smears.pooling import checked_count
from otsuseg.workflows.count import writing
from otsuseg.workflows.count.crops import PATIENT_COLUMNS, PATIENTS, training_crops
from otsuseg.workflows.count.field_files import MARKED
from otsuseg.workflows.count.filling import Filling, digests_of, thread_count
from otsuseg.workflows.count.plan import Digests, carry_out, plan_count
from otsuseg.workflows.count.samples import Group, by_name, group_photos


@dataclass(frozen=True)
class Done:
    results: Results
    samples: list[Sample]
    summaries: list[dict[str, Any]]
    model: str
    failed: int


@contextmanager
def counting(
    paths: Any,
    *,
    out: PathLike | None,
    model: PathLike | None,
    samples: PathLike | None,
    sample_pattern: str | None,
    control: PathLike | None,
    red_cells_per_ul: float | None,
    culture: bool,
    diameter: float | None,
    export: str | Sequence[str],
    crops: PathLike | None,
    overwrite: bool,
    jobs: int | None,
) -> Iterator[Done]:
    """Do all that `count` does, and give the open store, so that no caller need hold every cell."""
    check_diameter(diameter)
    blood = None if red_cells_per_ul is None else checked_count(red_cells_per_ul)
    exports = {export} if isinstance(export, str) else set(export)
    if unknown := exports - EXPORTS.keys():
        raise UsageError(f"cannot export {few(sorted(unknown))}; choose from {', '.join(EXPORTS)}")
    if exports and not out:
        raise UsageError("export needs out, the folder to write to")
    if out and crops and Path(out).resolve().is_relative_to(Path(crops).resolve()):
        raise UsageError("--crops needs a folder of its own, which does not hold --out")
    slides = [_control_group(Path(control))] if control else []
    groups = _groups(paths, samples, sample_pattern, without=slides)
    classifier, jobs = load_classifier(Path(model) if model else None), thread_count(jobs)
    model_version(classifier)
    everything = [*slides, *groups]
    digests = digests_of(everything, jobs)

    with ExitStack() as stack:
        output = stack.enter_context(_claim(out, everything, digests, overwrite)) if out else None
        # A crop that was moved to the other class is a correction, and must not be lost.
        sorting = crops and stack.enter_context(
            claim(
                crops,
                command="count --crops",
                inputs=digests.values(),
                writes=["**/*"],
                overwrite=overwrite,
                option="--crops",
            )
        )
        results = stack.enter_context(open_results(output.path if output else None))
        if not (model or overwrite) and (model := remembered_model(results)):
            log.info("Counting with %s, as before; --model compact is the built-in one.", model)
            classifier = load_classifier(model)
        plan = plan_count(results, everything, digests)
        stored = carry_out(results, plan, digests, overwrite=overwrite)
        drawn = output.work / writing.DRAWN if output else None
        filling = Filling(results, classifier, diameter, jobs, drawn)
        negative = _count_control(filling, stored.pop(0), slides[0]) if slides else None
        remember_model(results, Path(model) if model else None)
        for sample, group in zip(stored, groups, strict=True):
            earlier = Sample("") if overwrite else sample
            results.save_sample(
                replace(
                    results.sample(sample.id),
                    model=classifier.name,
                    control=negative,
                    red_cells_per_ul=group.red_cells_per_ul or blood or earlier.red_cells_per_ul,
                    culture=culture or earlier.culture,
                    manual_percent=(group if samples else earlier).manual_percent,
                    columns=(group if samples else earlier).columns,
                    exports=tuple(sorted({*exports, *earlier.exports})),
                )
            )
        filling.fill(zip(stored, groups, strict=True))
        if output:
            results.sweep()
            writing.write_results(results, output, jobs=jobs)
        if sorting:
            _write_crops(results, stored, groups, classifier, sorting)
        summaries = [writing.summary_of(results, results.sample(sample.id)) for sample in stored]
        failed = sum(map(partial(_name_left_out, results), stored, groups, summaries, strict=True))
        yield Done(results, stored, summaries, classifier.name, failed)


def add_control(results: Results, folder: Path, classifier: Classifier) -> str:
    """Count a negative slide into a store, and return its id."""
    group, jobs = _control_group(folder), thread_count(None)
    digests = digests_of([group], jobs)
    (sample,) = carry_out(results, plan_count(results, [group], digests), digests, overwrite=False)
    return _count_control(Filling(results, classifier, None, jobs), sample, group)


def _control_group(folder: Path) -> Group:
    name = f"{Path(os.path.abspath(folder)).name} (control)"
    return Group(name, by_name(_find_photos([folder])), is_control=True)


def _count_control(filling: Filling, sample: Sample, group: Group) -> str:
    """Return its id. One that is refused stays in the store, where it can be reviewed."""
    replace(filling, drawn=None).fill([(sample, group)])
    summary = writing.summary_of(filling.results, filling.results.sample(sample.id))
    _name_left_out(filling.results, sample, group, summary)
    try:
        return checked_control(filling.results, sample.id).sample.id
    except OtsusegError as error:
        folder = filling.results.folder
        where = f", with `otsuseg serve {folder}`" if folder and summary["red_cells"] else ""
        raise OtsusegError(f"{error}{where}") from error


def _groups(
    paths: Any, sheet: PathLike | None, pattern: str | None, *, without: Sequence[Group]
) -> list[Group]:
    given = given_pictures(paths)
    if roots := [each for each in given if isinstance(each, Path)]:
        if len(roots) < len(given):
            raise UsageError("give either files or arrays, not both")
        controls = [path for slide in without for path in slide.photos.values()]
        photos = _find_photos(roots, without=controls)
        return group_photos(photos, sheet=Path(sheet) if sheet else None, pattern=pattern)
    if sheet or pattern or not given:
        raise UsageError("give photos; arrays have no names for a sheet or a pattern to use")
    return [Group("arrays", {f"array-{n}": image for n, image in enumerate(given, 1)})]


def _find_photos(roots: Sequence[Path], *, without: Sequence[object] = ()) -> list[Path]:
    for root in roots:
        if (root / OUTPUT_MARKER).is_file():
            raise UsageError(f"{root} holds otsuseg's own output; give the original photos")
    found = dict.fromkeys(Path(os.path.abspath(p)) for root in roots for p in find_images(root))
    left_out = set(without)
    if photos := [photo for photo in found if photo not in left_out]:
        return photos
    besides = " besides those of the control" if found else ""
    raise OtsusegError(f"no photos in {', '.join(map(str, roots))}{besides}")


def _claim(out: PathLike, groups: Sequence[Group], digests: Digests, overwrite: bool) -> Any:
    """A folder that was named takes more samples. The default one gives way to another name."""
    adds, names = not isinstance(out, FirstFree), [g.name for g in groups if not g.is_control]
    folders = [Path(glob.escape(folder)) for folder in writing.sample_folders(names)]
    own = ("summary.json", "report.html", f"{MARKED}/*")
    writes = [*writing.TABLES, writing.OVERVIEW, *(str(f / name) for f in folders for name in own)]

    def refusal(output: Output) -> str | None:
        if not (holds_results(output.path) if adds else has_store(output.path)):
            return output.refusal()
        files = [p for group in groups for p in group.photos.values() if isinstance(p, Path)]
        with opened(output.path, photos=None if has_store(output.path) else files) as results:
            reason = plan_count(results, groups, digests).refusal(adds=adds)
        record = read_ownership(output.path)
        present = [name for name in writing.TABLES if visible_files(output.path, name)]
        if edited := [name for name in present if not record.owns(output.path, name)]:
            reason = f"holds an edited {edited[0]} (`otsuseg correct` takes labels from it)"
        return f"{output.path} {reason}" if reason and not overwrite else None

    return claim(out, command="count", writes=writes, overwrite=overwrite, refusal=refusal, wait=5)


def _name_left_out(results: Results, sample: Sample, group: Group, summary: dict[str, Any]) -> int:
    """Return how many of them failed."""
    for photo in summary["left_out"]:
        source = group.photos.get(photo["image"])
        hint = "; for single cells, use `otsuseg predict`" * (photo["reason"] == quality.ONE_CELL)
        name = source if isinstance(source, Path) else photo["image"]
        log.warning("%s is left out: %s%s", name, photo["reason"], hint)
    return sum(bool(photo.refusal and photo.by_count) for photo in results.photos(sample.id))


def _write_crops(
    results: Results,
    samples: Sequence[Sample],
    groups: Sequence[Group],
    classifier: Classifier,
    output: Output,
) -> None:
    def read(group: Group, photo: Photo) -> Image:
        source = group.photos.get(photo.name)
        return source if isinstance(source, np.ndarray) else read_photo(photo, results.folder)

    listed = results.samples()
    plain = dict(zip((s.id for s in listed), file_names(s.name for s in listed), strict=True))
    patients = []
    for sample, group in zip(samples, groups, strict=True):
        whole, own = counted(results, sample.id), partial(read, group)
        crops = training_crops(whole, classifier.info, own, sample=plain[sample.id])
        for path, content, row in crops:
            write_bytes(output.staged / path, content)
            patients.append(row)
    write_bytes(output.staged / OUTPUT_MARKER, b"")
    write_csv(output.staged / PATIENTS, PATIENT_COLUMNS, patients)
    output.publish()
