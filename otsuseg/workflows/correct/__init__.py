"""Apply a person's labels to a results folder, and write its tables and reports anew."""

import glob
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files.output import EDITED, PathLike
from otsuseg.images import find_images
from otsuseg.progress import log
from otsuseg.samples import Photo, Results
from otsuseg.samples.counted import counted
from otsuseg.samples.opening import opened, warn_of_missing_photos
from otsuseg.smears import PARASITE_LABELS, Field, Label
from otsuseg.smears.corrections import Correction, cell_at, confirmation, corrected, labelling
from otsuseg.workflows.correct.answers import Answer, PhotoIndex
from otsuseg.workflows.correct.readers import read_answers
from otsuseg.workflows.count.filling import thread_count
from otsuseg.workflows.count.writing import claim_results, summary_of, write_results


@dataclass(frozen=True)
class CorrectResult:
    """What was applied.

    Attributes:
        labelled: Cells that got a person's label, or another than before.
        changed: Those of them whose label or stage is now another, or that were added.
        passed_over: Entries that are as otsuseg wrote them, or that give no label.
        summaries: The `summary.json` of each sample that the file names.
    """

    labelled: int
    changed: int
    passed_over: int
    summaries: tuple[dict[str, Any], ...] = field(repr=False)

    def summary(self) -> dict[str, Any]:
        counts = {key: value for key, value in vars(self).items() if key != "summaries"}
        return counts | {"samples": list(self.summaries)}


def correct(
    results: PathLike,
    labels: PathLike,
    *,
    every: bool = False,
    confirm: bool = False,
    photos: PathLike | None = None,
) -> CorrectResult:
    """Apply all of a file's labels, or none if any cannot be.

    Args:
        results: A folder that `count` wrote.
        labels: A table with `image`, `x`, `y`, `label` and optionally `sample` and `stage`; an
            edited `cells.csv` or `review.csv`; LabelMe files; or a folder of sorted crops.
        every: In files that otsuseg wrote, take the unchanged labels as a person's too.
        confirm: Also mark as reviewed each sample that the file names.
        photos: A folder in which to look for photos that have moved.

    >>> study = otsuseg.count("examples/fields", out="study").out
    >>> correct(study, study / "review.csv", confirm=True).summaries[0]["reviewed"]
    True
    """
    folder, files = Path(results), find_images(Path(photos)) if photos else None
    with opened(folder, photos=files) as store, claim_results(folder) as output:
        with store.changing():
            index = PhotoIndex(store)
            found = read_answers(Path(labels), index, every=every)
            by_photo = defaultdict(list)
            for answer in found.answers:
                by_photo[answer.photo.id].append(answer)
            named = [sample.id for sample in store.samples() if sample.id in index.named]
            confirmed = {p.id for each in named if confirm for p in store.photos(each)}
            shown = found.listed if confirm else set()
            changes = [
                change
                for sample_id in named
                for change in _apply(store, sample_id, by_photo, confirmed | found.confirmed, shown)
            ]
        write_results(store, output, jobs=thread_count(None))
        warn_of_missing_photos(store)
        if found.outdated:
            log.warning(
                "%s cells keep a label that they got after %s was written. To change one, give it "
                "in a table of image, x, y and label.",
                found.outdated,
                labels,
            )
        if not changes and (
            copies := sorted(folder.glob(f"{EDITED}*/{glob.escape(Path(labels).name)}"))
        ):
            log.warning(
                "Edits that were made before it was written anew are in %s.", few(map(str, copies))
            )
        summaries = tuple(summary_of(store, store.sample(each)) for each in named)
    return CorrectResult(len(changes), sum(changes), found.passed_over, summaries)


def _apply(
    store: Results,
    sample_id: str,
    answers: dict[int, list[Answer]],
    confirmed: set[int],
    shown: set[tuple[int, int]],
) -> list[bool]:
    """Return for each new label whether it changed its cell. Only `shown` cells are confirmed."""
    step: list[tuple[Photo, Correction]] = []
    changes = []
    for photo, own in counted(store, sample_id).pairs:
        for correction in _corrections(own, answers[photo.id]):
            before, own = own, corrected(own, [correction])
            was, now = (cell_at(each, *correction.places[0]) for each in (before, own))
            if now and now != was:
                step.append((photo, correction))
                changes.append(not was or (was.label, was.stage) != (now.label, now.stage))
        if photo.id in confirmed and not (own.refusal or (own.confirmed and own.is_reviewed)):
            unseen = (c for c in own.counted(Label.INFECTED) if (photo.id, c.number) not in shown)
            if shown and any(not cell.reviewed for cell in unseen):
                raise OtsusegError(
                    f"{photo.name} has flagged cells that are not in this table, so it cannot be "
                    "confirmed; look at today's review.csv"
                )
            step.append((photo, confirmation(own)))
    if step:
        store.correct(sample_id, step)
    return changes


def _corrections(own: Field, answers: Sequence[Answer]) -> list[Correction]:
    """One for each cell. Two marks far apart in one outline are two cells found as one."""
    chosen: dict[object, tuple[Answer, Correction]] = {}
    for answer in answers:
        try:
            new = labelling(own, answer.x, answer.y, answer.label, answer.stage)
        except UsageError as error:
            raise OtsusegError(f"{answer.source}: {error}") from error
        other, old = chosen.setdefault(new.places[0], (answer, new))
        agree = old.label == new.label and (
            old.stage == new.stage or None in (old.stage, new.stage)
        )
        if not agree and abs(complex(other.x - answer.x, other.y - answer.y)) < own.diameter / 4:
            raise OtsusegError(f"{other.source} and {answer.source} give one cell different labels")
        if (new.label in PARASITE_LABELS, bool(new.stage)) > (
            old.label in PARASITE_LABELS,
            bool(old.stage),
        ):
            chosen[new.places[0]] = answer, new
    return [correction for _, correction in chosen.values()]
