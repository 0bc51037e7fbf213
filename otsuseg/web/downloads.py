"""A sample's pictures and files, made by the writers of `count`."""

import io
import json
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from flask import Blueprint, Response, send_file

from otsuseg.files.tables import byte_order_mark, row_writer
from otsuseg.images import read_image
from otsuseg.reports.count import count_report
from otsuseg.reports.count_pictures import marked_jpeg
from otsuseg.reports.count_text import CELL_COLUMNS, cell_rows, summary_record
from otsuseg.runs.info import RunInfo
from otsuseg.smears import Label
from otsuseg.web.analyser import numbered
from otsuseg.web.api import FIELD, SAMPLE, analyser, counted_photo, own_sample
from otsuseg.web.store import StoredPhoto, StoredSample
from otsuseg.workflows.count.output import file_names, photo_stems, training_crops

downloads = Blueprint("downloads", __name__, url_prefix="/api")


@downloads.get(f"{FIELD}/picture.jpg")
def picture(sample_id: str, photo_id: int) -> Response:
    with own_sample(sample_id) as sample:
        return Response(counted_photo(sample, photo_id).view.read_bytes(), mimetype="image/jpeg")


@downloads.get(f"{FIELD}/marked.jpg")
def marked(sample_id: str, photo_id: int) -> Response:
    with own_sample(sample_id) as sample:
        photo = counted_photo(sample, photo_id)
        jpeg = analyser().fields.run(lambda: marked_jpeg(read_image(photo.original), photo.load()))
        stem = photo_stems([photo.name])[photo.name]
        return _attachment(sample, f"{stem}.jpg", io.BytesIO(jpeg), "image/jpeg")


@downloads.get(f"{FIELD}/cells/<int:number>/picture.jpg")
def cell_picture(sample_id: str, photo_id: int, number: int) -> Response:
    with own_sample(sample_id) as sample:
        photo = counted_photo(sample, photo_id)
        jpeg = analyser().close_ups(photo, [numbered(photo.load(), number)])[number]
        return Response(jpeg, mimetype="image/jpeg")


@downloads.get(f"{SAMPLE}/report.html")
def report(sample_id: str) -> Response:
    shown = set(Label) - {Label.UNINFECTED}
    with own_sample(sample_id) as sample:
        close_ups = {
            photo.name: analyser().close_ups(photo, photo.load().labelled(*shown))
            for photo in sample.photos.values()
        }
        page = count_report(analyser().pooled(sample), close_ups, model=analyser().classifier.name)
        return _attachment(sample, "report.html", io.BytesIO(page.encode()), "text/html")


@downloads.get(f"{SAMPLE}/summary.json")
def summary(sample_id: str) -> Response:
    with own_sample(sample_id) as sample:
        record = summary_record(analyser().pooled(sample), model=analyser().classifier.name)
        content = io.BytesIO(json.dumps(record, indent=2).encode())
        return _attachment(sample, "summary.json", content, "application/json")


@downloads.get(f"{SAMPLE}/cells.csv")
def cells(sample_id: str) -> Response:
    with own_sample(sample_id) as sample:
        table = _csv([CELL_COLUMNS, *cell_rows(analyser().pooled(sample))])
        return _attachment(sample, "cells.csv", io.BytesIO(table), "text/csv")


@downloads.get(f"{SAMPLE}/training.zip")
def training(sample_id: str) -> Response:
    file = tempfile.TemporaryFile()  # noqa: SIM115  (The response closes it.)
    with own_sample(sample_id) as sample, zipfile.ZipFile(file, "w") as archive:
        photos = [photo for photo in sample.photos.values() if not photo.load().refusal]
        stems, patients = photo_stems(photo.name for photo in photos), [("file", "patient")]
        for photo in photos:
            cut = partial(_crops, photo, analyser().classifier.info, sample, stems[photo.name])
            for path, content in analyser().fields.run(cut):
                archive.writestr(str(path), content)
                patients.append((path.name, sample.name))
        archive.writestr("patients.csv", _csv(patients))
    file.seek(0)
    return _attachment(sample, "training.zip", file, "application/zip")


def _crops(
    photo: StoredPhoto, info: RunInfo, sample: StoredSample, stem: str
) -> list[tuple[PurePosixPath, bytes]]:
    image = read_image(photo.original)
    return list(training_crops(image, photo.load(), info, sample=_file_name(sample), stem=stem))


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    write_row = row_writer(text)
    for row in rows:
        write_row(row)
    content = text.getvalue().encode()
    return byte_order_mark([content]) + content


def _file_name(sample: StoredSample) -> str:
    return file_names([sample.name])[sample.name]


def _attachment(sample: StoredSample, name: str, file: IO[bytes], media_type: str) -> Response:
    name = f"{_file_name(sample)} {name}"
    return send_file(file, media_type, as_attachment=True, download_name=name)
