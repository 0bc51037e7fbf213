"""The API for a sample's photos: announce, upload, read, remove."""

from dataclasses import replace
from itertools import chain, count
from pathlib import PurePosixPath

from flask import Blueprint, request
from werkzeug.exceptions import Conflict, NotFound, TooManyRequests

from otsuseg.errors import UsageError
from otsuseg.samples import Counted, Photo, Sample
from otsuseg.samples.photo_files import keep_upload
from otsuseg.samples.records import OWNER
from otsuseg.smears.corrections import Act, Correction
from otsuseg.smears.finder import check_diameter
from otsuseg.web import inputs
from otsuseg.web.access import visitor
from otsuseg.web.api import FIELD, SAMPLE, read_sample
from otsuseg.web.limits import MEGABYTE
from otsuseg.web.records import Record, field_record, sample_record
from otsuseg.web.service import own_count, own_limits, own_photo, own_sample, service
from otsuseg.workflows.count.photos import analyse_photo, store_analysis

photos = Blueprint("photos", __name__, url_prefix="/api")
_NOT_RECEIVED = "it has not arrived"
_LARGEST_LIST = 2**19


@photos.post(f"{SAMPLE}/expected")
def expect(sample_id: str) -> tuple[Record, int]:
    """List files before they are sent, so that one which never arrives is not forgotten."""
    sample = own_sample(sample_id)
    files = inputs.json_body("files", largest=_LARGEST_LIST).get("files", [])
    if not isinstance(files, list) or not all(isinstance(file, dict) for file in files):
        raise UsageError("files must be a list of objects with a name and a size")
    with service().results.changing():
        _check_room(sample, photos=len(files))
        names = _unused_names(sample, [inputs.file_name(str(f.get("name", ""))) for f in files])
        sizes = [inputs.number(file.get("size", 0), "size") for file in files]
        limits = own_limits()
        reasons = [limits.too_large if n > limits.upload_bytes else _NOT_RECEIVED for n in sizes]
        listed = [Photo(n, by_count=False, refusal=r) for n, r in zip(names, reasons, strict=True)]
        added = service().results.add_photos(sample.id, listed)
    return {"ids": [photo.number for photo in added], "sample": read_sample(sample_id)}, 201


@photos.post(f"{SAMPLE}/fields")
@photos.put(FIELD)
def upload(sample_id: str, photo_id: int | None = None) -> tuple[Record, int]:
    """A photo that cannot be counted is listed with its reason, and its pixels are not kept."""
    own, sample = service(), own_sample(sample_id)
    given, classifier = request.args.get("diameter"), own.classifier
    diameter = inputs.number(given, "diameter") if given else sample.diameter
    check_diameter(diameter)
    content, name = inputs.upload()

    def place() -> Photo | None:
        _check_room(sample, photos=photo_id is None, size=len(content))
        listed = None if photo_id is None else own_photo(sample_id, photo_id)
        if listed and (listed.by_count or not listed.refusal):
            raise Conflict("only an upload that was left out can be sent again")
        return listed

    place()
    new = Photo(name, by_count=False)
    analysis = own.fields.run(lambda: analyse_photo(new, content, classifier, diameter))
    with own.results.changing():
        listed = place() or own.results.add_photos(sample.id, [new])[0]
        name = name if photo_id is None or "name" in request.args else listed.name
        (name,) = _unused_names(sample, [name], besides=listed)
        photo = replace(
            analysis.photo, id=listed.id, number=listed.number, order=listed.order, name=name
        )
        if not photo.refusal and own.results.folder:
            path = keep_upload(content, name, own.results.folder)
            photo = replace(photo, paths=(path,), uploaded=True)
        store_analysis(own.results, replace(analysis, photo=photo), classifier)
    return field_and_sample(sample_id, photo.number, cells=False), 201


@photos.get(FIELD)
def read_field(sample_id: str, photo_id: int) -> Record:
    return _field(own_count(sample_id), photo_id, cells=True)


@photos.delete(FIELD)
def remove(sample_id: str, photo_id: int) -> Record:
    """An upload is deleted. A photo of `count` is set aside, or it would come back."""
    photo = own_photo(sample_id, photo_id)
    if photo.by_count and not photo.refusal:
        service().results.correct(sample_id, [(photo, Correction(Act.REMOVE))])
    else:
        service().keeper.delete(photos=[photo])
    return read_sample(sample_id)


@photos.post(f"{FIELD}/restore")
def restore(sample_id: str, photo_id: int) -> Record:
    photo = own_photo(sample_id, photo_id)
    service().results.correct(sample_id, [(photo, Correction(Act.RESTORE))] * photo.removed)
    return read_sample(sample_id)


def field_and_sample(sample_id: str, photo_id: int, *, cells: bool) -> Record:
    counted = own_count(sample_id)
    sample = sample_record(service().results, counted)
    return {"field": _field(counted, photo_id, cells=cells), "sample": sample}


def _field(counted: Counted, number: int, *, cells: bool) -> Record:
    for photo, field in counted.pairs:
        if photo.number == number:
            return field_record(service().results, photo, field, cells=cells)
    raise NotFound("this sample has no such field")


def _check_room(sample: Sample, *, photos: int, size: int = 0) -> None:
    results, limits = service().results, own_limits()
    if photos and len(results.photos(sample.id)) + photos > limits.photos_per_sample:
        raise TooManyRequests(f"a sample holds at most {limits.photos_per_sample} photos")
    if visitor() != OWNER:
        sizes = results.visitors_bytes()
        for whose, used, most in (
            ("your", sizes[visitor()], limits.bytes_per_visitor),
            ("the server's", sizes.total(), limits.bytes),
        ):
            if used + size > most:
                raise TooManyRequests(
                    f"{whose} limit of {most / MEGABYTE:,g} MB is reached; delete a sample"
                )


def _unused_names(sample: Sample, names: list[str], *, besides: Photo | None = None) -> list[str]:
    """Phones call every photo image.jpg, and tables tell photos apart by name."""
    taken = {photo.name for photo in service().results.photos(sample.id) if photo != besides}
    unused = []
    for path in map(PurePosixPath, names):
        copies = (f"{path.stem} ({copy}){path.suffix}" for copy in count(2))
        unused.append(next(name for name in chain([path.name], copies) if name not in taken))
        taken.add(unused[-1])
    return unused
