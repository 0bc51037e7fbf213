"""Find photos again that are not where the results folder last saw them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from otsuseg.errors import ImageError
from otsuseg.files.text import name_key
from otsuseg.images import read_file
from otsuseg.images.pictures import decode_photo
from otsuseg.samples.photo_files import file_digest, paths_to, places_of
from otsuseg.samples.records import Photo, Sample
from otsuseg.samples.results import Results
from otsuseg.smears import RED_LABELS, find_cells
from otsuseg.smears.corrections import cell_at
from otsuseg.smears.repeats import photo_digest

_LEAST_AGREEING = 0.6


def missing_photos(results: Results) -> list[tuple[Sample, Photo]]:
    return [
        (sample, photo)
        for sample in results.samples()
        for photo in results.photos(sample.id)
        if not photo.refusal and not places_of(photo, results.folder)
    ]


def link_photos(results: Results, files: Iterable[Path]) -> None:
    """A name is never enough, since cameras reuse them: the content or the cells must agree."""
    if not (missing := missing_photos(results)):
        return
    by_name, by_size, taken = defaultdict(list), defaultdict(list), set()
    for file in files:
        with suppress(OSError):
            by_size[os.path.getsize(file)].append(file)
            by_name[name_key(file.name)].append(file)
    for sample, photo in missing:
        named = by_name[name_key(PurePosixPath(photo.name).name)]
        likeliest = sorted(named, key=lambda file: sample.name not in file.as_posix())
        for file in by_size[photo.size] if photo.digest else likeliest:
            with suppress(ImageError):
                if (photo.digest or file not in taken) and (
                    found := _recognised(results, photo, file)
                ):
                    results.save_photo(
                        replace(found, paths=paths_to(file, results.folder), uploaded=False)
                    )
                    taken.add(file)
                    break


def _recognised(results: Results, photo: Photo, file: Path) -> Photo | None:
    content = read_file(file)
    if photo.digest:
        return photo if file_digest(content) == photo.digest else None
    image, field = decode_photo(content), results.judged(photo)
    stored = field.labelled(*RED_LABELS)
    hits = ((cell_at(field, cell.x, cell.y), cell) for cell in find_cells(image).cells)
    agreeing = sum(
        abs(complex(known.cell.x - cell.x, known.cell.y - cell.y)) < field.diameter / 5
        for known, cell in hits
        if known
    )
    if agreeing < _LEAST_AGREEING * len(stored):
        return None
    photo = replace(photo, digest=file_digest(content), pixels=photo_digest(image))
    return replace(photo, size=len(content), width=image.shape[1], height=image.shape[0])
