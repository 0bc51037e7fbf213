"""The work behind the API: analyse an upload, keep it, and pool a sample."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from werkzeug.exceptions import NotFound, TooManyRequests

from otsuseg.errors import ImageError
from otsuseg.explanations.explainer import Explainer, Explanation
from otsuseg.explanations.facts import is_doubtful
from otsuseg.explanations.rewording import LanguageModel
from otsuseg.files import write_bytes
from otsuseg.images import Image, encode_jpeg, read_image, resized
from otsuseg.images.pictures import decode_photo, decode_picture
from otsuseg.reports.count_pictures import close_up
from otsuseg.smears import (
    CountedCell,
    Field,
    Label,
    SampleCount,
    analyse_field,
    crop_cell,
    pool_fields,
    shows_same_cells,
)
from otsuseg.smears.repeats import as_repeat, photo_digest
from otsuseg.web.lanes import Lane
from otsuseg.web.limits import Limits
from otsuseg.web.store import Store, StoredPhoto, StoredSample

FIELD_THREADS = min(os.cpu_count() or 1, 4)
_VIEW_DIAMETER = 112  # Enough to see a ring by, in a fraction of a phone photo's bytes.


class Analyser:
    """One model and its visitors' samples. `control` holds the fields of a negative slide."""

    def __init__(
        self,
        explainer: Explainer,
        store: Store,
        limits: Limits,
        *,
        llm: LanguageModel | None = None,
        control: Sequence[Field] | None = None,
    ) -> None:
        self.explainer, self.store, self.limits, self.llm = explainer, store, limits, llm
        self.classifier, self._control = explainer.classifier, control
        # Two lanes, so that a single cell never waits behind other people's fields.
        self.fields = Lane(FIELD_THREADS, waiting=limits.waiting)
        self._cells = Lane(1, waiting=limits.waiting)

    def explain_upload(self, data: bytes, method: str | None) -> Explanation:
        def work() -> Explanation:
            image, made_by = decode_picture(data)
            return self.explainer.explain(image, method=method, segmented_with=made_by)

        return self.explainer.reworded(self._cells.run(work), self.llm)

    def explain_cell(self, photo: StoredPhoto, number: int, method: str | None) -> Explanation:
        counted = numbered(photo.load(), number)
        crop = self.fields.run(lambda: crop_cell(read_image(photo.original), counted.cell))
        probability = counted.probability
        if probability is None:  # Set aside, or added by a person.
            probability = float(self.classifier.positive_probability([crop])[0])
        found = self._cells.run(
            lambda: self.explainer.explain(crop, method=method, field_probability=probability)
        )
        return self.explainer.reworded(found, self.llm)

    def add_photo(
        self, visitor: str, sample: StoredSample, data: bytes, name: str, diameter: float | None
    ) -> StoredPhoto:
        """A photo that cannot be counted is listed with its reason, and its pixels are not kept."""
        self.store.check_room(visitor, sample, len(data))
        result, digest, view, close_ups = self.fields.run(lambda: self._analyse(data, diameter))
        with sample.lock:
            if sample.deleted:
                raise NotFound("the sample was deleted meanwhile")
            self.store.check_room(visitor, sample, len(data))
            result = replace(result, name=_unused_name(name, sample))
            if not result.refusal and (twin := _twin(sample, result, digest)):
                result = as_repeat(result, of=twin.name)
            sample.uploads += 1
            folder = sample.folder / str(sample.uploads)
            photo = StoredPhoto(sample.uploads, folder, result.name, digest="", size=0)
            if not result.refusal:
                files = {photo.original: data, photo.view: view}
                files |= {photo.close_up(number): jpeg for number, jpeg in close_ups.items()}
                for path, content in files.items():
                    write_bytes(path, content)
                photo.digest, photo.size = digest, sum(map(len, files.values()))
            photo.save(result)
            sample.photos[photo.id] = photo
            sample.size += photo.size
            return photo

    def correct(self, photo: StoredPhoto, correction: Callable[[Field], Field]) -> None:
        corrected = correction(photo.load())
        if len(corrected.cells) > self.limits.cells_per_photo:
            raise TooManyRequests(f"a photo holds at most {self.limits.cells_per_photo:,} cells")
        photo.save(corrected)

    def close_ups(self, photo: StoredPhoto, cells: Sequence[CountedCell]) -> dict[int, bytes]:
        """JPEG pictures by cell number. The photo is decoded only for those not made before."""
        if missing := [cell for cell in cells if not photo.close_up(cell.number).is_file()]:
            made = self.fields.run(
                lambda: _close_ups(read_image(photo.original), photo.load(), missing)
            )
            for number, jpeg in made.items():
                write_bytes(photo.close_up(number), jpeg)
        return {cell.number: photo.close_up(cell.number).read_bytes() for cell in cells}

    def pooled(self, sample: StoredSample) -> SampleCount:
        return pool_fields(
            sample.name,
            [photo.load() for photo in sample.photos.values()],
            errors=self.classifier.info.errors,
            control=self._control,
            red_cells_per_ul=sample.red_cells_per_ul,
        )

    def group(self, counted: CountedCell) -> str | None:
        """Which part of the gallery shows a cell. Correcting it there never moves it."""
        info, probability = self.classifier.info, counted.probability
        if probability is not None:
            if probability >= info.field_threshold:
                return "flagged"
            # Also what would have been called infected, or nearly so, as a single cell.
            if probability >= info.threshold or is_doubtful(probability, info.threshold):
                return "doubtful"
        if counted.cell.kind == Label.WHITE_CELL.value:
            return "set_aside"
        return "marked" if counted.reviewed else None

    def _analyse(
        self, data: bytes, diameter: float | None
    ) -> tuple[Field, str, bytes, dict[int, bytes]]:
        try:
            image = decode_photo(data)
        except ImageError as error:
            return Field("", refusal=str(error)), "", b"", {}
        result = analyse_field(image, self.classifier, diameter=diameter)
        if result.refusal:
            return result, "", b"", {}
        view = encode_jpeg(resized(image, min(1, _VIEW_DIAMETER / result.diameter)))
        shown = [counted for counted in result.cells if self.group(counted)]
        return result, photo_digest(image), view, _close_ups(image, result, shown)


def numbered(result: Field, number: int) -> CountedCell:
    if not 1 <= number <= len(result.cells):
        raise NotFound("this field has no such cell")
    return result.cells[number - 1]


def _close_ups(image: Image, result: Field, cells: Sequence[CountedCell]) -> dict[int, bytes]:
    return {cell.number: encode_jpeg(close_up(image, result, cell)) for cell in cells}


def _twin(sample: StoredSample, result: Field, digest: str) -> StoredPhoto | None:
    earlier = sample.photos.values()
    twins = (p for p in earlier if p.digest == digest or shows_same_cells(p.load(), result))
    return next(twins, None)


def _unused_name(name: str, sample: StoredSample) -> str:
    """Phones call every photo image.jpg, and tables tell photos apart by name."""
    taken, path = {photo.name for photo in sample.photos.values()}, PurePosixPath(name)
    copies = (f"{path.stem} ({copy}){path.suffix}" for copy in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *copies) if candidate not in taken)
