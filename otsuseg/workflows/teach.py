"""`teach`: learn a laboratory's cells from those that a person has reviewed."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError
from otsuseg.files import write_text
from otsuseg.files.output import PathLike, claim, places
from otsuseg.inference.field_model import built_in_field_model
from otsuseg.inference.taught import FILE, write_taught
from otsuseg.progress import log
from otsuseg.reports.lesson import lesson_lines
from otsuseg.samples import Results
from otsuseg.samples.counted import counted
from otsuseg.samples.opening import opened
from otsuseg.smears import Field
from otsuseg.smears.lessons import Lesson
from otsuseg.smears.teaching import learn

_CHECK = "check.txt"
_MOST_FIELDS = 600


@dataclass(frozen=True, repr=False)
class TeachResult:
    """`out` is the model's folder, for `count` and `serve`."""

    out: Path
    lesson: Lesson

    def summary(self) -> dict[str, Any]:
        return {"out": str(self.out), **asdict(self.lesson), "lines": lesson_lines(self.lesson)}

    def __repr__(self) -> str:
        return "\n".join(lesson_lines(self.lesson))


def teach(
    results: PathLike | Iterable[PathLike], *, out: PathLike, overwrite: bool = False
) -> TeachResult:
    """Learn from the labels and stages that a person gave in results folders. No photo is read.

    Args:
        results: Folders that `count` or `serve` wrote.
        out: Folder for the model.
        overwrite: Replace a model that was taught from other results.

    >>> study = otsuseg.count("examples/fields", out="lesson").out
    >>> _ = otsuseg.correct(study, study / "review.csv", every=True)
    >>> teach(study, out="our-lab").lesson.before.infected
    8
    """
    given = [results] if isinstance(results, str | os.PathLike) else results
    folders = dict.fromkeys(Path(folder).resolve() for folder in given)
    with ExitStack() as stack:
        stores = [stack.enter_context(opened(folder)) for folder in folders]
        return teach_from(stores, out, overwrite=overwrite)


def teach_from(
    stores: Sequence[Results], out: PathLike, *, owner: str | None = None, overwrite: bool = False
) -> TeachResult:
    inputs = places(*(store.folder for store in stores))
    with claim(
        out, command="teach", inputs=inputs, writes=[FILE, _CHECK], overwrite=overwrite
    ) as output:
        taught, lesson = learn(_reviewed_samples(stores, owner))
        write_taught(output.staged, taught)
        write_text(output.staged / _CHECK, "\n".join(lesson_lines(lesson)) + "\n")
        output.publish()
    return TeachResult(output.path, lesson)


def _reviewed_samples(stores: Sequence[Results], owner: str | None) -> list[list[Field]]:
    """The latest first. A photo that two folders hold is used once, or it would check itself."""
    touched = [
        (step, store, sample.id)
        for store in stores
        for sample in store.samples(owner)
        if (step := store.last_step(sample.id))
    ]
    samples: list[list[Field]] = []
    seen, outdated, current = set[str](), 0, built_in_field_model().weights_version
    for _, store, sample_id in sorted(touched, key=lambda entry: -entry[0]):
        if len(seen) >= _MOST_FIELDS:
            log.info("Learning from the %s samples that were reviewed last.", len(samples))
            break
        usable = counted(store, sample_id).usable
        outdated += sum(photo.finder != current for photo, _ in usable)
        samples.append([])
        for photo, field in usable:
            if photo.finder == current and photo.pixels not in seen:
                seen.add(photo.pixels)
                described = store.judged(photo, features=True).cells
                pairs = zip(field.cells, described, strict=False)  # Added cells have no features.
                cells = tuple(replace(own, cell=other.cell) for own, other in pairs)
                samples[-1].append(replace(field, cells=cells))
    if outdated:
        log.warning(
            "%s photos are from an earlier release; count them again to use them.", outdated
        )
    if not any(
        c.reviewed and c.probability is not None for s in samples for f in s for c in f.cells
    ):
        raise OtsusegError("there is nothing to learn from: review some cells first")
    return samples
