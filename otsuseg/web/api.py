"""The JSON API for cells, samples and corrections. docs/web.md describes it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from flask import Blueprint, Response, current_app, request
from werkzeug.exceptions import NotFound

import otsuseg
from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.images import encode_jpeg, encode_png
from otsuseg.smears import Field, add_cell, confirm_flagged, relabel_cell
from otsuseg.smears.finder import check_diameter
from otsuseg.smears.pooling import ENOUGH_RED_CELLS, checked_count
from otsuseg.web import inputs
from otsuseg.web.access import visitor
from otsuseg.web.analyser import Analyser, numbered
from otsuseg.web.records import explanation_record, field_record, sample_record
from otsuseg.web.store import StoredPhoto, StoredSample

api = Blueprint("api", __name__, url_prefix="/api")
SAMPLE = "/samples/<sample_id>"
FIELD = f"{SAMPLE}/fields/<int:photo_id>"
Record = dict[str, Any]


def analyser() -> Analyser:
    found: Analyser = current_app.extensions["otsuseg"]
    return found


@contextmanager
def own_sample(sample_id: str) -> Iterator[StoredSample]:
    sample = analyser().store.find(visitor(), sample_id)
    with sample.lock:
        yield sample


def counted_photo(sample: StoredSample, photo_id: int) -> StoredPhoto:
    photo = sample.photo(photo_id)
    if refusal := photo.load().refusal:
        raise NotFound(f"this photo is left out: {refusal}")
    return photo


@api.get("/status")
def status() -> Record:
    limits = analyser().limits
    return {
        "version": otsuseg.__version__,
        "model": analyser().classifier.name,
        "methods": analyser().explainer.methods,
        "storage": current_app.config["STORAGE_NOTICE"],
        "upload_bytes": limits.upload_bytes,
        "photos_per_sample": limits.photos_per_sample,
        "enough_red_cells": ENOUGH_RED_CELLS,
    }


@api.get("/examples/<any(infected, uninfected, field):kind>/<int(max=99):seed>")
def example(kind: str, seed: int) -> Response:
    if kind == "field":
        field = analyser().fields.run(lambda: draw_field(seed, cells=110, infected=3).image)
        return Response(encode_jpeg(field, quality=95), mimetype="image/jpeg")
    cell = draw_cell(seed, infected=kind == "infected").image
    return Response(encode_png(cell), mimetype="image/png")


@api.post("/cells")
def explain_upload() -> Record:
    data, name = inputs.upload()
    explanation = analyser().explain_upload(data, request.args.get("method"))
    return {"name": name, **explanation_record(explanation)}


@api.get("/samples")
def list_samples() -> Record:
    samples = analyser().store.samples(visitor())
    return {"samples": [{"id": s.id, "name": s.name, "photos": len(s.photos)} for s in samples]}


@api.post("/samples")
def create_sample() -> tuple[Record, int]:
    # The name becomes the patient of exported crops, so two samples should not share the default.
    default, settings = time.strftime("Sample %Y-%m-%d %H.%M.%S"), _settings()
    sample = analyser().store.create(visitor(), settings.get("name", default))
    sample.red_cells_per_ul = settings.get("red_cells_per_ul")
    return sample_record(analyser(), sample), 201


@api.route(SAMPLE, methods=["GET", "PATCH"])
def read_or_change_sample(sample_id: str) -> Record:
    with own_sample(sample_id) as sample:
        if request.method == "PATCH":
            for key, value in _settings().items():
                setattr(sample, key, value)
        return sample_record(analyser(), sample)


@api.delete(SAMPLE)
def delete_sample(sample_id: str) -> tuple[str, int]:
    analyser().store.delete(visitor(), analyser().store.find(visitor(), sample_id))
    return "", 204


@api.post(f"{SAMPLE}/confirm")
def confirm(sample_id: str) -> Record:
    with own_sample(sample_id) as sample:
        for photo in sample.photos.values():
            if not photo.load().refusal:
                analyser().correct(photo, confirm_flagged)
        return sample_record(analyser(), sample)


@api.post(f"{SAMPLE}/fields")
def add_field(sample_id: str) -> tuple[Record, int]:
    sample = analyser().store.find(visitor(), sample_id)
    given = request.args.get("diameter")
    diameter = inputs.number(given, "diameter") if given else None
    check_diameter(diameter)
    photo = analyser().add_photo(visitor(), sample, *inputs.upload(), diameter)
    with own_sample(sample_id):
        return {"field": field_record(photo), "sample": sample_record(analyser(), sample)}, 201


@api.get(FIELD)
def read_field(sample_id: str, photo_id: int) -> Record:
    with own_sample(sample_id) as sample:
        return field_record(sample.photo(photo_id), cells=True)


@api.delete(FIELD)
def delete_field(sample_id: str, photo_id: int) -> Record:
    with own_sample(sample_id) as sample:
        sample.remove(photo_id)
        return sample_record(analyser(), sample)


@api.post(f"{FIELD}/cells")
def add_missed_cell(sample_id: str, photo_id: int) -> Record:
    body = inputs.json_body("x", "y", "label")
    x, y = (inputs.number(body.get(key), key) for key in "xy")
    label = str(body.get("label", "infected"))
    return _corrected(sample_id, photo_id, lambda field: add_cell(field, x, y, label))


@api.put(f"{FIELD}/cells/<int:number>")
def correct_cell(sample_id: str, photo_id: int, number: int) -> Record:
    label = str(inputs.json_body("label").get("label"))
    return _corrected(
        sample_id,
        photo_id,
        lambda field: relabel_cell(field, numbered(field, number).number, label),
    )


@api.get(f"{FIELD}/cells/<int:number>/explanation")
def explain_cell(sample_id: str, photo_id: int, number: int) -> Record:
    with own_sample(sample_id) as sample:
        photo = counted_photo(sample, photo_id)
    return explanation_record(analyser().explain_cell(photo, number, request.args.get("method")))


def _corrected(sample_id: str, photo_id: int, correction: Callable[[Field], Field]) -> Record:
    with own_sample(sample_id) as sample:
        photo = counted_photo(sample, photo_id)
        analyser().correct(photo, correction)
        return {
            "field": field_record(photo, cells=True),
            "sample": sample_record(analyser(), sample),
        }


def _settings() -> Record:
    settings = inputs.json_body("name", "red_cells_per_ul")
    if "name" in settings:
        settings["name"] = inputs.sample_name(settings["name"])
    if (count := settings.get("red_cells_per_ul")) is not None:
        settings["red_cells_per_ul"] = checked_count(inputs.number(count, "red_cells_per_ul"))
    return settings
