"""The API for single cells, the reasons for a verdict, and drawn examples."""

from functools import partial

from flask import Blueprint, Response, request

from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.explanations.explainer import Explanation
from otsuseg.images import encode_jpeg, encode_png
from otsuseg.images.pictures import decode_picture
from otsuseg.samples.photo_files import read_photo
from otsuseg.smears import crop_cell
from otsuseg.web import inputs
from otsuseg.web.api import FIELD
from otsuseg.web.records import Record, explanation_record
from otsuseg.web.service import numbered, own_field, service

explanations = Blueprint("explanations", __name__, url_prefix="/api")


@explanations.get("/examples/<any(infected, uninfected, field):kind>/<int(max=99):seed>")
def example(kind: str, seed: int) -> Response:
    if kind == "field":
        field = service().fields.run(lambda: draw_field(seed, cells=110, infected=3).image)
        return Response(encode_jpeg(field, quality=95), mimetype="image/jpeg")
    cell = draw_cell(seed, infected=kind == "infected").image
    return Response(encode_png(cell), mimetype="image/png")


@explanations.post("/cells")
def explain_upload() -> Record:
    (content, name), method = inputs.upload(), request.args.get("method")
    explainer = service().explainer

    def work() -> Explanation:
        image, made_by = decode_picture(content)
        return explainer.explain(image, method=method, segmented_with=made_by)

    return {"name": name, **_record(service().cells.run(work))}


@explanations.get(f"{FIELD}/cells/<int:number>/explanation")
def explain_cell(sample_id: str, photo_id: int, number: int) -> Record:
    own, method = service(), request.args.get("method")
    photo, field = own_field(sample_id, photo_id)
    counted = numbered(field, number)
    crop = own.fields.run(lambda: crop_cell(read_photo(photo, own.results.folder), counted.cell))
    probability = counted.probability
    if probability is None:  # Set aside, or added by a person.
        probability = counted.cell.probability if own.classifier.built_in else None
    if probability is None:
        probability = float(own.classifier.judged([crop])[0][0])
    explain = partial(own.explainer.explain, method=method, in_field=(probability, field.threshold))
    return _record(own.cells.run(lambda: explain(crop)))


def _record(found: Explanation) -> Record:
    return explanation_record(service().explainer.reworded(found, service().llm))
