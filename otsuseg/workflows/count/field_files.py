"""The files that each field gets: its marked picture, and its outlines for other tools."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from otsuseg.files.names import file_stems
from otsuseg.files.stored import fingerprint
from otsuseg.labels.outlines import EXPORTS, Outline, OutlinedField
from otsuseg.reports.count_pictures import marked_jpeg
from otsuseg.reports.count_tables import LISTED
from otsuseg.samples import Counted, Photo
from otsuseg.samples.photo_files import paths_to, places_of, read_photo
from otsuseg.smears import Field
from otsuseg.smears.corrections import labels_digest

MARKED = "marked"
FOLDERS = (MARKED, *EXPORTS)


@dataclass(frozen=True)
class FieldFile:
    """`key` outlasts a change of `name`. `state` changes whenever the content would."""

    key: str
    name: str
    state: str
    make: Callable[[], bytes]


def field_files(counted: Counted, root: Path, folder: str) -> Iterator[FieldFile]:
    """Names are relative to `root`, the results folder."""
    stems = file_stems([photo.name for photo in counted.photos])
    for (photo, field), stem in zip(counted.pairs, stems, strict=True):
        if field.refusal:
            continue
        name = str(PurePosixPath(folder, MARKED, f"{stem}.jpg"))
        state = marked_state(photo, field)
        yield FieldFile(f"{MARKED} {photo.id}", name, state, partial(_marked, photo, field, root))
        for kind in counted.sample.exports:
            suffix, write = EXPORTS[kind]
            name = str(PurePosixPath(folder, kind, stem + suffix))
            outlined = _outlined(counted.sample.name, photo, field, root, (root / name).parent)
            labels = [outline.label for outline in outlined.outlines]
            own = fingerprint(state, photo.model, labels, outlined.sample, outlined.image_path)
            yield FieldFile(f"{kind} {photo.id}", name, own, partial(write, outlined))


def marked_state(photo: Photo, field: Field) -> str:
    return fingerprint(photo.id, photo.digest, photo.finder, labels_digest(field))


def _marked(photo: Photo, field: Field, root: Path) -> bytes:
    return marked_jpeg(read_photo(photo, root), field)


def _outlined(sample: str, photo: Photo, field: Field, root: Path, folder: Path) -> OutlinedField:
    place = next(iter(places_of(photo, root)), Path(os.path.abspath(root / photo.name)))
    outlines = [
        Outline(
            c.number, str(c.stage or c.label), c.cell.x, c.cell.y, c.cell.outline, c.probability
        )
        for c in field.labelled(*LISTED)
    ]
    path = paths_to(place, folder)[0]
    return OutlinedField(sample, field.name, path, field.width, field.height, outlines)
