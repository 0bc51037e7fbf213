"""The API for a person's corrections. Each is on the disk before it is answered."""

from flask import Blueprint, request
from werkzeug.exceptions import Conflict, TooManyRequests

from otsuseg.samples import Photo
from otsuseg.smears import Field
from otsuseg.smears.corrections import Act, Correction, confirmation, labelling
from otsuseg.web import inputs
from otsuseg.web.api import FIELD, SAMPLE, check_revision, read_sample
from otsuseg.web.photos import field_and_sample
from otsuseg.web.records import Record
from otsuseg.web.service import numbered, own_count, own_field, own_sample, service

review = Blueprint("review", __name__, url_prefix="/api")


@review.post(f"{FIELD}/cells")
def label_place(sample_id: str, photo_id: int) -> Record:
    photo, field = own_field(sample_id, photo_id)
    body = inputs.json_body("x", "y", "label", "stage")
    x, y = (inputs.number(body.get(key), key) for key in "xy")
    return _label(sample_id, photo, field, x, y, {"label": "infected"} | body)


@review.put(f"{FIELD}/cells/<int:number>")
def label_cell(sample_id: str, photo_id: int, number: int) -> Record:
    photo, field = own_field(sample_id, photo_id)
    body, cell = inputs.json_body("label", "stage"), numbered(field, number).cell
    return _label(sample_id, photo, field, cell.x, cell.y, body)


@review.route(f"{SAMPLE}/confirm", methods=["POST", "DELETE"])
def confirm_or_withdraw(sample_id: str) -> Record:
    with service().results.changing():
        counted = own_count(sample_id)
        check_revision(counted.sample, inputs.json_body("revision"))
        if request.method == "POST":
            step = [(p, confirmation(f)) for p, f in counted.usable if not f.is_reviewed]
        else:
            step = [(p, Correction(Act.WITHDRAW)) for p, _ in counted.usable]
        service().results.correct(sample_id, step)
    return read_sample(sample_id)


@review.post(f"{SAMPLE}/undo")
def undo(sample_id: str) -> Record:
    results = service().results
    with results.changing():
        check_revision(own_sample(sample_id), inputs.json_body("revision"))
        if results.last_step(sample_id) is None:
            raise Conflict("there is nothing to undo")
        photo, last = results.undo(sample_id)[0]
    x, y = last.places[0] if last.act == Act.LABEL else (None, None)
    undone = {"act": last.act, "field": photo.number, "x": x, "y": y}
    return read_sample(sample_id) | {"undone": undone}


def _label(sample_id: str, photo: Photo, field: Field, x: float, y: float, body: Record) -> Record:
    results, most = service().results, service().limits.corrections_per_photo
    stage = None if body.get("stage") is None else str(body["stage"])
    correction = labelling(field, x, y, str(body.get("label", stage)), stage)
    if len(results.corrections(photo)) >= most:
        raise TooManyRequests(f"a photo holds at most {most:,} corrections")
    results.correct(sample_id, [(photo, correction)])
    return field_and_sample(sample_id, photo.number, cells=True)
