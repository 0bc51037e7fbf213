"""The JSON API for the server's state and for samples. docs/web.md describes it."""

import time
from contextlib import suppress
from dataclasses import replace

from flask import Blueprint, current_app
from werkzeug.exceptions import Conflict, TooManyRequests

import otsuseg
from otsuseg.errors import UsageError
from otsuseg.samples import Sample
from otsuseg.samples.records import OWNER
from otsuseg.samples.results import NoSuchSampleError
from otsuseg.smears.finder import check_diameter
from otsuseg.smears.pooling import ENOUGH_RED_CELLS, parse_count
from otsuseg.web import inputs
from otsuseg.web.access import visitor
from otsuseg.web.records import Record, listed_record, sample_record
from otsuseg.web.service import own_count, own_limits, own_sample, service

api = Blueprint("api", __name__, url_prefix="/api")
SAMPLE = "/samples/<sample_id>"
FIELD = f"{SAMPLE}/fields/<int:photo_id>"
_SETTINGS = ("name", "red_cells_per_ul", "diameter", "culture")


@api.get("/status")
def status() -> Record:
    return {
        "version": otsuseg.__version__,
        "model": service().classifier.name,
        "taught": bool(service().classifier.taught),
        "methods": service().explainer.methods,
        "storage": current_app.config["STORAGE_NOTICE"],
        "owner": visitor() == OWNER,
        "upload_bytes": own_limits().upload_bytes,
        "photos_per_sample": own_limits().photos_per_sample,
        "enough_red_cells": ENOUGH_RED_CELLS,
    }


@api.get("/samples")
def list_samples() -> Record:
    results, listed = service().results, []
    for sample in results.samples(None if visitor() == OWNER else visitor()):
        with suppress(NoSuchSampleError):
            listed.append(listed_record(results, sample))
    return {"samples": listed}


@api.post("/samples")
def create_sample() -> tuple[Record, int]:
    # The name becomes the patient of exported crops, so two samples should not share the default.
    own, settings = service(), _settings(inputs.json_body(*_SETTINGS))
    sample = Sample(
        settings.pop("name", time.strftime("Sample %Y-%m-%d %H.%M.%S")),
        **settings,
        owner=visitor(),
        model=own.classifier.name,
        control=own.control,
        keep_seconds=own.keep_seconds,
    )
    with own.results.changing():
        owners, most = own.results.owners(), own_limits().samples_per_visitor
        if owners[visitor()] >= most:
            raise TooManyRequests(f"you have reached the limit of {most} samples; delete one")
        if visitor() != OWNER and owners.total() - owners[OWNER] >= own.limits.samples:
            raise TooManyRequests("the server holds as many samples as it may; delete one")
        own.results.save_sample(sample)
    return read_sample(sample.id), 201


@api.get(SAMPLE)
def read_sample(sample_id: str) -> Record:
    return sample_record(service().results, own_count(sample_id))


@api.patch(SAMPLE)
def change_sample(sample_id: str) -> Record:
    with service().results.changing():
        sample, body = own_sample(sample_id), inputs.json_body(*_SETTINGS, "revision")
        check_revision(sample, body)
        service().results.save_sample(replace(sample, **_settings(body)))
    return read_sample(sample_id)


@api.delete(SAMPLE)
def delete_sample(sample_id: str) -> tuple[str, int]:
    service().keeper.delete(samples=[own_sample(sample_id).id])
    return "", 204


def check_revision(sample: Sample, body: Record) -> None:
    """A client that says which state it has seen acts on no other."""
    if body.get("revision", sample.revision) != sample.revision:
        raise Conflict("the sample has changed since it was shown; look at it again")


def _settings(body: Record) -> Record:
    settings = {key: body[key] for key in _SETTINGS if key in body}
    if "name" in settings:
        settings["name"] = inputs.sample_name(settings["name"])
    if (count := settings.get("red_cells_per_ul")) is not None:
        settings["red_cells_per_ul"] = parse_count(str(count))
    if (diameter := settings.get("diameter")) is not None:
        settings["diameter"] = inputs.number(diameter, "the diameter")
        check_diameter(settings["diameter"])
    if not isinstance(settings.get("culture", False), bool):
        raise UsageError("culture must be true or false")
    return settings
