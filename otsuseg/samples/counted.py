"""A stored sample as it counts now: with its corrections, without repeats, and pooled."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from otsuseg.errors import OtsusegError
from otsuseg.samples.records import REMOVED, Judge, Photo, Sample, from_json
from otsuseg.samples.results import Results
from otsuseg.smears import Field, SampleCount, pool_fields
from otsuseg.smears.pooling import with_control
from otsuseg.smears.repeats import first_showings
from otsuseg.smears.review import Look, cells_to_review

REPEAT = "the same photo as {}, so it is counted once"


@dataclass(frozen=True)
class Counted:
    """`photos` are in the order of `count.fields`. `judges` are the models that counted them."""

    sample: Sample
    photos: tuple[Photo, ...]
    count: SampleCount
    judges: tuple[Judge, ...]

    @cached_property
    def review(self) -> list[Look]:
        return cells_to_review(self.count.fields)

    @property
    def model(self) -> str:
        return " + ".join(judge.name for judge in self.judges) or self.sample.model

    @property
    def pairs(self) -> list[tuple[Photo, Field]]:
        return list(zip(self.photos, self.count.fields, strict=True))

    @property
    def usable(self) -> list[tuple[Photo, Field]]:
        return [(photo, field) for photo, field in self.pairs if not field.refusal]


def counted(results: Results, sample_id: str) -> Counted:
    with results.changing(writes=False):
        sample, photos = results.sample(sample_id), results.photos(sample_id)
        fields = _without_repeats(results, sample, photos)
        versions = list(dict.fromkeys(field.model for field in fields if not field.refusal))
        judges = tuple(map(results.judge, versions))
        control = _control(results, sample, versions)
    count = pool_fields(
        sample.name,
        fields,
        errors=judges[0].errors if len(judges) == 1 else None,
        control=control,
        red_cells_per_ul=sample.red_cells_per_ul,
        culture=sample.culture,
    )
    if any(judge.controlled for judge in judges):
        count = replace(count, controlled=True)
    return Counted(sample, tuple(photos), count, judges)


def checked_control(results: Results, sample_id: str) -> Counted:
    """`OtsusegError` if the sample cannot serve as a negative slide."""
    control = counted(results, sample_id)
    with_control(control.count.errors, control.count.fields)
    return control


def _control(results: Results, sample: Sample, versions: list[str]) -> tuple[Field, ...] | None:
    """None also if it has been deleted, found infected, or counted with another model."""
    if sample.control and not sample.is_control:
        with suppress(OtsusegError):
            control = checked_control(results, sample.control)
            if set(versions) <= {field.model for _, field in control.usable}:
                return control.count.fields
    return None


def _without_repeats(results: Results, sample: Sample, photos: list[Photo]) -> list[Field]:
    """Of two showings the one that came first counts, since it may have been reviewed."""
    by_age, fields = sorted(photos, key=lambda photo: photo.id), []
    for photo in by_age:
        field = results.field(photo)
        if photo.removed:
            field = field.left_out(REMOVED)
        elif not field.refusal and (twin := _identical(results, sample, photo)):
            field = field.left_out(REPEAT.format(twin))
        fields.append(field)
    kept = {
        photo.id: field
        if fields[first] is field
        else field.left_out(REPEAT.format(fields[first].name))
        for photo, field, first in zip(by_age, fields, first_showings(fields), strict=True)
    }
    return [kept[photo.id] for photo in photos]


def _identical(results: Results, sample: Sample, photo: Photo) -> str | None:
    """The name of an earlier photo of the same owner that has the very same pixels."""
    for own, other in results.database.run(
        "SELECT photos.record, samples.record FROM photos JOIN samples ON sample = samples.id "
        "WHERE pixels = ? AND photos.id < ? AND owner = ? ORDER BY photos.id",
        photo.pixels or None,
        photo.id,
        sample.owner,
    ):
        name, holder = from_json(Photo, own).name, from_json(Sample, other)
        if holder.id == sample.id:
            return name
        if not (holder.is_control or sample.is_control):
            return f"{name} of sample {holder.name}"
    return None
