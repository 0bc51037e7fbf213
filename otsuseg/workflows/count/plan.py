"""Fit the photos that `count` was given to those that a results folder already holds.

A photo is known by its content, so it keeps its cells and corrections when it is moved, renamed or
put into another sample.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from otsuseg.errors import few
from otsuseg.samples import Photo, Results, Sample
from otsuseg.samples.photo_files import paths_to, places_of
from otsuseg.samples.records import OWNER
from otsuseg.workflows.count.samples import Group

Digests = Mapping[tuple[int, str], str]
"""By a group's place and a photo's name. A file that cannot be read has an empty one."""


@dataclass
class Plan:
    groups: Sequence[Group]
    samples: list[Sample | None] = field(default_factory=list)
    """For each group, the stored sample that it continues."""
    photos: dict[tuple[int, str], tuple[Sample, Photo]] = field(default_factory=dict)
    """The stored photos that were given again."""
    not_given: list[tuple[Sample, Photo]] = field(default_factory=list)
    """The other photos that `count` had put into the samples that it now changes."""
    emptied: list[Sample] = field(default_factory=list)
    others: list[Sample] = field(default_factory=list)

    def holders(self, place: int) -> list[Sample]:
        """The samples that have so far held a group's photos."""
        keys = ((place, name) for name in self.groups[place].photos)
        return [self.photos[key][0] for key in keys if key in self.photos]

    def refusal(self, *, adds: bool) -> str | None:
        """Why going on would lose a count, or pool two patients."""
        if lost := [(sample, photo) for sample, photo in self.not_given if not photo.refusal]:
            sample = lost[0][0]
            names = few((photo.name for own, photo in lost if own is sample), shown=3)
            return f"holds a sample {sample.name} with photos that were not given ({names})"
        if not adds and any(not sample.is_control for sample in self.others):
            return "holds the result of other inputs"
        return None


def plan_count(results: Results, groups: Sequence[Group], digests: Digests) -> Plan:
    plan, named = Plan(groups), {(group.name, group.is_control) for group in groups}
    places = defaultdict(set)
    for (n, name), digest in digests.items():
        source = groups[n].photos[name]
        places[digest].add(source if isinstance(source, Path) else None)

    def is_given(photo: Photo) -> bool:
        """A copy of a file that is still in its place is another photo."""
        stored = places_of(photo, results.folder)
        return photo.digest in places and not (stored and places[photo.digest].isdisjoint(stored))

    touched, free = [], defaultdict(list)
    for sample in results.samples(OWNER):
        own = [photo for photo in results.photos(sample.id) if photo.by_count]
        given = [is_given(photo) for photo in own if not photo.refusal]
        if (sample.counted_as, sample.is_control) in named or (given and all(given)):
            touched.append(sample)
            for photo in own:
                free[photo.digest].append((sample, photo))
        else:
            plan.others.append(sample)
            for photo in filter(is_given, own):
                free[photo.digest].append((sample, photo))
    for rank in (2, 1, 0):  # Of equal files, each takes the stored photo that is most like it.
        for (n, name), digest in digests.items():
            for sample, photo in () if (n, name) in plan.photos else free[digest]:
                if (sample.counted_as == groups[n].name) + (photo.name == name) == rank:
                    plan.photos[n, name] = sample, photo
                    free[digest].remove((sample, photo))
                    break
    plan.not_given = [pair for pairs in free.values() for pair in pairs if pair[0] in touched]
    by_name = {(sample.counted_as, sample.is_control): sample for sample in touched}
    plan.samples = [by_name.pop((group.name, group.is_control), None) for group in groups]
    for n, group in enumerate(groups):  # A sample under a new name keeps its date and settings.
        sources = {holder.counted_as for holder in plan.holders(n)}
        if not plan.samples[n] and len(sources) == 1:
            plan.samples[n] = by_name.pop((sources.pop(), group.is_control), None)
    plan.emptied = list(by_name.values())
    return plan


def carry_out(results: Results, plan: Plan, digests: Digests, *, overwrite: bool) -> list[Sample]:
    """Give each group its sample and each file its photo, not yet analysed if it is new."""
    samples = []
    with results.changing():
        results.delete(photos=[photo for _, photo in plan.not_given])
        for n, (group, stored) in enumerate(zip(plan.groups, plan.samples, strict=True)):
            counts = {holder.red_cells_per_ul for holder in plan.holders(n)}
            new = Sample(group.name, red_cells_per_ul=counts.pop() if len(counts) == 1 else None)
            sample = results.sample(stored.id) if stored else new
            name = sample.name if sample.counted_as == group.name else group.name
            results.save_sample(
                replace(sample, name=name, counted_as=group.name, is_control=group.is_control)
            )
            for order, (name, source) in enumerate(group.photos.items(), 1):
                holder, photo = plan.photos.get(
                    (n, name), (None, Photo(name, digest=digests[n, name]))
                )
                placed = replace(photo, name=name, order=order)
                if isinstance(source, Path):
                    placed = replace(placed, paths=paths_to(source, results.folder), uploaded=False)
                if not holder or holder.id != sample.id:
                    placed = replace(results.add_photos(sample.id, [placed])[0], order=order)
                results.save_photo(placed)
            samples.append(results.sample(sample.id))
        gone = [sample for sample in plan.emptied if not results.photos(sample.id)]
        if overwrite:
            gone += [sample for sample in plan.others if not _holds_a_persons_work(results, sample)]
        results.delete(samples=[sample.id for sample in gone])
    return samples


def _holds_a_persons_work(results: Results, sample: Sample) -> bool:
    uploads = any(not photo.by_count for photo in results.photos(sample.id))
    return uploads or results.last_step(sample.id) is not None
