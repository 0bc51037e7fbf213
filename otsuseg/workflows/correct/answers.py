"""A person's answer for one cell, and the stored photo that a name in their file means."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from otsuseg.errors import OtsusegError, few
from otsuseg.files.names import endings, path_key
from otsuseg.files.text import name_key
from otsuseg.samples import Photo, Results, Sample
from otsuseg.smears import CountedCell, Label
from otsuseg.smears.corrections import cell_at

_SAME_PLACE = 0.2  # Tables give tenths of a pixel.


@dataclass(frozen=True)
class Answer:
    """`source` says where in the person's files it stands."""

    source: str
    photo: Photo
    x: float
    y: float
    label: str
    stage: str | None = None


@dataclass
class Answers:
    answers: list[Answer] = field(default_factory=list)
    passed_over: int = 0
    confirmed: set[int] = field(default_factory=set)
    """The ids of photos that a person has ticked off."""
    listed: set[tuple[int, int]] = field(default_factory=set)
    """The photo's id and the cell's number in each row of one of our own tables."""
    outdated: int = 0
    """Those passed over whose cell has had another label from a person since."""

    def pass_over(self, cell: CountedCell | None, label: Label) -> None:
        self.passed_over += 1
        self.outdated += bool(cell and cell.reviewed and cell.label is not label)


class PhotoIndex:
    """`named` gathers the ids of the samples whose photos have been asked for."""

    def __init__(self, results: Results) -> None:
        self.results, self.named = results, set[str]()
        self.judged = lru_cache(256)(results.judged)
        self.photos = [(s, photo) for s in results.samples() for photo in results.photos(s.id)]
        self._known: dict[str, list[tuple[Sample, Photo]]] = defaultdict(list)
        for sample, photo in self.photos:
            paths = [f"{sample.name}/{photo.name}", *(() if photo.uploaded else photo.paths)]
            names = {ending for path in paths for ending in endings(PurePosixPath(path))}
            for key in set(map(path_key, {*names, PurePosixPath(photo.name).stem})):
                self._known[key].append((sample, photo))

    def find(
        self, source: str, image: str, sample: str = "", *, at: tuple[float, float] | None = None
    ) -> Photo:
        """Of namesakes, a photo is meant if it alone has a cell centred exactly `at` that place."""
        found: list[tuple[Sample, Photo]] = []
        for key in reversed(endings(PurePosixPath(path_key(image)))):
            found = [
                (own, photo)
                for own, photo in self._known.get(key, ())
                if _key(sample) in ("", _key(own.name), _key(own.counted_as or ""))
            ]
            if found:
                break
        else:
            where = f" in a sample {sample}" if sample else ""
            raise OtsusegError(f"{source}: the results have no photo {image}{where}")
        if len(found) > 1:
            found = [pair for pair in found if at and self._has_cell(pair[1], *at)] or found
        if len(found) > 1:
            raise OtsusegError(
                f"{source}: {image} could be of {few(own.name for own, _ in found)}; "
                "name its sample or its folder"
            )
        self.named.add(found[0][0].id)
        return found[0][1]

    def _has_cell(self, photo: Photo, x: float, y: float) -> bool:
        known = cell_at(self.results.field(photo), x, y)
        return bool(known and abs(complex(known.cell.x - x, known.cell.y - y)) < _SAME_PLACE)


def _key(sample: str) -> str:
    """A spreadsheet saves the sample 007 as 7."""
    return str(int(sample)) if sample.isdecimal() else name_key(sample)
