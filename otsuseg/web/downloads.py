"""A sample's pictures and files, made by the writers of `count`."""

import io
import json
import tempfile
import zipfile
from collections.abc import Sequence
from functools import partial
from typing import IO

from flask import Blueprint, Response, send_file

from otsuseg.files.names import file_names, file_stems
from otsuseg.files.tables import csv_content
from otsuseg.images import encode_jpeg, resized
from otsuseg.reports.count_pictures import marked_jpeg
from otsuseg.reports.count_tables import CELL_COLUMNS, cell_rows, summary_record
from otsuseg.samples import Counted, Sample
from otsuseg.samples.photo_files import MissingPhotoError, read_photo
from otsuseg.web.api import FIELD, SAMPLE
from otsuseg.web.service import Service, numbered, own_count, own_field, own_sample, service
from otsuseg.workflows.count.crops import PATIENT_COLUMNS, PATIENTS, training_crops
from otsuseg.workflows.count.photos import sample_report, stored_close_ups

downloads = Blueprint("downloads", __name__, url_prefix="/api")
_VIEW_DIAMETER = 112  # Enough to see a ring by, in a fraction of a phone photo's bytes.


@downloads.get(f"{FIELD}/picture.jpg")
def picture(sample_id: str, photo_id: int) -> Response:
    (photo, _), folder = own_field(sample_id, photo_id), service().results.folder
    scale = min(1, _VIEW_DIAMETER / photo.diameter)
    jpeg = service().fields.run(lambda: encode_jpeg(resized(read_photo(photo, folder), scale)))
    return Response(jpeg, mimetype="image/jpeg")


@downloads.get(f"{FIELD}/marked.jpg")
def marked(sample_id: str, photo_id: int) -> Response:
    (photo, field), folder = own_field(sample_id, photo_id), service().results.folder
    jpeg = service().fields.run(lambda: marked_jpeg(read_photo(photo, folder), field))
    name = f"{file_stems([photo.name])[0]}.jpg"
    return _attachment(own_sample(sample_id), name, io.BytesIO(jpeg), "image/jpeg")


@downloads.get(f"{FIELD}/cells/<int:number>/picture.jpg")
def cell_picture(sample_id: str, photo_id: int, number: int) -> Response:
    (photo, field), results = own_field(sample_id, photo_id), service().results
    counted = numbered(field, number)
    cut = partial(stored_close_ups, results, photo, [counted])
    if jpeg := results.close_up(photo, counted.cell) or service().fields.run(cut).get(number):
        return Response(jpeg, mimetype="image/jpeg")
    raise MissingPhotoError(photo)


@downloads.get(f"{SAMPLE}/report.html")
def report(sample_id: str) -> Response:
    counted = own_count(sample_id)
    page = service().fields.run(partial(sample_report, service().results, counted))
    content = io.BytesIO(page.encode("utf-8", "backslashreplace"))
    return _attachment(counted.sample, "report.html", content, "text/html")


@downloads.get(f"{SAMPLE}/summary.json")
def summary(sample_id: str) -> Response:
    counted = own_count(sample_id)
    content = io.BytesIO(json.dumps(summary_record(counted), indent=2).encode())
    return _attachment(counted.sample, "summary.json", content, "application/json")


@downloads.get(f"{SAMPLE}/cells.csv")
def cells(sample_id: str) -> Response:
    counted = own_count(sample_id)
    table = io.BytesIO(csv_content([CELL_COLUMNS, *cell_rows(counted.count)]))
    return _attachment(counted.sample, "cells.csv", table, "text/csv")


@downloads.get(f"{SAMPLE}/training.zip")
def training(sample_id: str) -> Response:
    counted = own_count(sample_id)
    file = service().fields.run(partial(_training_zip, service(), counted))
    return _attachment(counted.sample, "training.zip", file, "application/zip")


def _training_zip(own: Service, counted: Counted) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115  (The response closes it.)
    read, name = partial(read_photo, folder=own.results.folder), counted.sample.name
    crops = training_crops(counted, own.classifier.info, read, sample=file_names([name])[0])
    patients: list[Sequence[object]] = [PATIENT_COLUMNS]
    with zipfile.ZipFile(file, "w") as archive:
        for path, content, row in crops:
            archive.writestr(str(path), content)
            patients.append(row)
        archive.writestr(PATIENTS, csv_content(patients))
    file.seek(0)
    return file


def _attachment(sample: Sample, name: str, file: IO[bytes], media_type: str) -> Response:
    name = f"{file_names([sample.name])[0]} {name}"
    return send_file(file, media_type, as_attachment=True, download_name=name)
