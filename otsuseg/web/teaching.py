"""The API behind the Teach button. Only the folder's owner may change the server's model."""

from pathlib import Path

from flask import Blueprint
from werkzeug.exceptions import Conflict, Forbidden

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.explanations.explainer import Explainer
from otsuseg.inference.taught import FILE
from otsuseg.samples import Results
from otsuseg.samples.model import remember_model, remembered_model
from otsuseg.samples.records import OWNER
from otsuseg.web import inputs
from otsuseg.web.access import visitor
from otsuseg.web.records import Record
from otsuseg.web.service import service
from otsuseg.workflows.count.filling import Filling
from otsuseg.workflows.count.writing import TAUGHT
from otsuseg.workflows.teach import teach_from

teaching = Blueprint("teaching", __name__, url_prefix="/api")


@teaching.before_request
def only_for_the_owner() -> None:
    if visitor() != OWNER:
        raise Forbidden("teaching needs the link that was printed when the server started")


@teaching.post("/teach")
def teach() -> Record:
    """It learns from the owner's samples alone, and never replaces the model that is in use."""
    results = service().results
    folders = (Path(results.folder or "", f"{TAUGHT}-{number}").absolute() for number in (1, 2))
    out = next(folder for folder in folders if folder != remembered_model(results))
    try:
        result = service().fields.run(
            lambda: teach_from([results], out, owner=OWNER, overwrite=True)
        )
    except OtsusegError as error:
        raise Conflict(str(error)) from error
    return result.summary() | {"name": out.name}


@teaching.put("/model")
def use_model() -> Record:
    """Judge the owner's samples again with a taught model, or with the built-in one."""
    own, name = service(), inputs.json_body("name").get("name")
    folder = _taught(own.results, name)
    if name is not None and not folder:
        raise UsageError("name must be one that teaching gave, or null for the built-in model")
    own.explainer = Explainer(folder)
    remember_model(own.results, folder)
    samples = [(sample, None) for sample in own.results.samples(OWNER)]
    own.fields.run(lambda: Filling(own.results, own.classifier, None, 1).fill(samples))
    return {"model": own.classifier.name}


def _taught(results: Results, name: object) -> Path | None:
    known = {
        path.parent.name: path.parent
        for path in Path(results.folder or "").glob(f"{TAUGHT}-*/{FILE}")
    }
    return known.get(str(name))
