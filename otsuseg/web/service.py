"""What every request works with: the results folder, the model, and the lanes for heavy work."""

import os
from dataclasses import dataclass, field

from flask import current_app
from werkzeug.exceptions import NotFound

from otsuseg.explanations.explainer import Explainer
from otsuseg.explanations.rewording import LanguageModel
from otsuseg.inference import Classifier
from otsuseg.samples import Counted, Photo, Results, Sample
from otsuseg.samples.counted import counted
from otsuseg.samples.records import OWNER
from otsuseg.samples.results import NoSuchSampleError
from otsuseg.smears import CountedCell, Field
from otsuseg.web.access import visitor
from otsuseg.web.keeper import Keeper
from otsuseg.web.lanes import Lane
from otsuseg.web.limits import Limits

FIELD_THREADS = min(os.process_cpu_count() or 1, 4)


@dataclass
class Service:
    """`control` is the id of the negative slide, and `keep_seconds` the life, of new samples."""

    results: Results
    explainer: Explainer
    limits: Limits
    llm: LanguageModel | None = None
    control: str | None = None
    keep_seconds: float | None = None
    keeper: Keeper = field(init=False)

    def __post_init__(self) -> None:
        self.keeper = Keeper(self.results)
        # Two lanes, so that a single cell never waits behind other people's fields.
        self.fields = Lane(FIELD_THREADS, waiting=self.limits.waiting)
        self.cells = Lane(1, waiting=self.limits.waiting)

    @property
    def classifier(self) -> Classifier:
        return self.explainer.classifier


def service() -> Service:
    found: Service = current_app.extensions["otsuseg"]
    return found


def own_limits() -> Limits:
    return service().limits.for_owner if visitor() == OWNER else service().limits


def own_sample(sample_id: str) -> Sample:
    sample = service().results.sample(sample_id)
    if visitor() not in (OWNER, sample.owner):
        raise NoSuchSampleError
    return sample


def own_count(sample_id: str) -> Counted:
    return counted(service().results, own_sample(sample_id).id)


def own_photo(sample_id: str, number: int) -> Photo:
    for photo in service().results.photos(own_sample(sample_id).id):
        if photo.number == number:
            return photo
    raise NotFound("this sample has no such field")


def own_field(sample_id: str, number: int) -> tuple[Photo, Field]:
    photo = own_photo(sample_id, number)
    if photo.refusal:
        raise NotFound(f"this photo is left out: {photo.refusal}")
    return photo, service().results.field(photo)


def numbered(result: Field, number: int) -> CountedCell:
    if not 1 <= number <= len(result.cells):
        raise NotFound("this field has no such cell")
    return result.cells[number - 1]
