"""Analyse one photo into the store, and cut pictures from it later. The web app does the same."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from otsuseg.errors import ImageError
from otsuseg.images import Image
from otsuseg.images.pictures import decode_photo
from otsuseg.inference import Classifier
from otsuseg.inference.field_model import built_in_field_model
from otsuseg.reports.count import count_report, largest_debris, shown_cells
from otsuseg.reports.count_pictures import close_ups
from otsuseg.samples import Counted, Photo, Results
from otsuseg.samples.photo_files import MissingPhotoError, file_digest, read_photo
from otsuseg.samples.records import judge_of
from otsuseg.smears import Cell, CountedCell, Field, analyse_field
from otsuseg.smears.fields import judged_field, model_version
from otsuseg.smears.repeats import photo_digest
from otsuseg.smears.review import cells_to_review


@dataclass(frozen=True)
class Analysis:
    photo: Photo
    found: Field | None = None
    close_ups: dict[Cell, bytes] = field(default_factory=dict)
    image: Image | None = None


def analyse_photo(
    photo: Photo, content: bytes, classifier: Classifier, diameter: float | None
) -> Analysis:
    """It has the close-ups that a review will want, so that the photo is decoded only once."""
    photo = replace(photo, digest=file_digest(content), size=len(content), given_diameter=diameter)
    try:
        image = decode_photo(content)
    except ImageError as error:
        return Analysis(replace(photo, refusal=str(error)))
    found = analyse_field(image, classifier, diameter=diameter)
    photo = replace(photo, refusal=found.refusal, width=found.width, height=found.height)
    if found.refusal:
        return Analysis(photo)
    photo = replace(
        photo,
        pixels=photo_digest(image),
        diameter=found.diameter,
        finder=built_in_field_model().weights_version,
        model=found.model,
    )
    shown = [look.cell for look in cells_to_review([found])] + largest_debris(found)
    return Analysis(photo, found, close_ups(image, found, shown), image)


def judged_again(
    results: Results, photo: Photo, classifier: Classifier, diameter: float | None
) -> Analysis | None:
    """The photo's result without reading it, where the stored cells are enough."""
    same_cells = (built_in_field_model().weights_version, diameter)
    if photo.refusal or (photo.finder, photo.given_diameter) != same_cells:
        return None
    if photo.model == model_version(classifier):
        return Analysis(photo)
    if not classifier.built_in:
        return None
    stored = results.judged(photo, features=True)
    again = judged_field(stored, [counted.cell for counted in stored.cells], classifier)
    return Analysis(replace(photo, model=again.model), again)


def store_analysis(results: Results, analysis: Analysis, classifier: Classifier) -> None:
    with results.changing():
        if analysis.found:
            results.save_judge(analysis.found.model, judge_of(classifier))
        results.save_photo(analysis.photo, analysis.found)
        results.save_close_ups(analysis.photo, analysis.close_ups)


def stored_close_ups(
    results: Results, photo: Photo, cells: Sequence[CountedCell]
) -> dict[int, bytes]:
    """JPEG pictures by cell number, without those that need a photo which is missing."""
    known = {counted.cell: results.close_up(photo, counted.cell) for counted in cells}
    if wanted := [counted for counted in cells if not known[counted.cell]]:
        with suppress(MissingPhotoError):
            made = close_ups(read_photo(photo, results.folder), results.field(photo), wanted)
            results.save_close_ups(photo, made)
            known |= made
    return {counted.number: jpeg for counted in cells if (jpeg := known[counted.cell])}


def sample_report(results: Results, counted: Counted) -> str:
    shown: dict[int, list[CountedCell]] = {}
    for place, cell in shown_cells(counted):
        shown.setdefault(place, []).append(cell)
    pictures = {
        (place, number): jpeg
        for place, cells in shown.items()
        for number, jpeg in stored_close_ups(results, counted.photos[place], cells).items()
    }
    return count_report(counted, pictures)
