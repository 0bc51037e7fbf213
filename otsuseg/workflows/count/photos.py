"""Read and analyse photos side by side, and leave out those that repeat an earlier one."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from otsuseg.errors import ImageError
from otsuseg.images import read_file
from otsuseg.images.pictures import decode_photo
from otsuseg.inference import Classifier
from otsuseg.progress import log, track
from otsuseg.reports.count_pictures import close_ups, marked_jpeg
from otsuseg.smears import Field, analyse_field, shows_same_cells
from otsuseg.smears.repeats import as_repeat, photo_digest
from otsuseg.workflows.count.output import file_names, photo_stems, training_crops
from otsuseg.workflows.count.samples import Sample

# Each thread holds a decoded photo, which can take hundreds of megabytes.
_MOST_THREADS = 8


@dataclass(frozen=True)
class Photo:
    """A field's result with its encoded pictures, so that the pixels need not be kept."""

    field: Field
    digest: str = ""
    marked: bytes = b""
    close_ups: dict[int, bytes] | None = None
    crops: tuple[tuple[PurePosixPath, bytes], ...] = ()


class PhotoReader:
    """Analyses photos on threads: OpenCV and ONNX Runtime release the interpreter as they work."""

    def __init__(self, classifier: Classifier, *, diameter: float | None, jobs: int | None) -> None:
        self.failed = 0
        self._classifier, self._diameter = classifier, diameter
        self._jobs = jobs or min(os.cpu_count() or 1, _MOST_THREADS)
        self._threads = ThreadPoolExecutor(self._jobs)

    def __enter__(self) -> "PhotoReader":
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    def read(
        self, samples: Sequence[Sample], *, pictures: bool = False, crops: bool = False
    ) -> Iterator[Photo]:
        """Yield the samples' photos in order. One that is left out has its reason in its field."""
        order = [(sample.name, path) for sample in samples for path in sample.photos.values()]
        analysed = track(self._analyse_all(samples, pictures, crops), "Fields", total=len(order))
        by_digest: dict[str, str] = {}
        by_sample: dict[str, list[Field]] = {}
        for photo, (sample, path) in zip(analysed, order, strict=True):
            earlier = by_sample.setdefault(sample, [])
            twins = (other.name for other in earlier if shows_same_cells(other, photo.field))
            if photo.field.refusal:
                self.failed += 1
            elif twin := by_digest.get(photo.digest) or next(twins, None):
                photo = Photo(as_repeat(photo.field, of=twin))
            else:
                by_digest[photo.digest] = f"{photo.field.name} of sample {sample}"
                earlier.append(photo.field)
            if photo.field.refusal:
                log.warning("%s is left out: %s", path, photo.field.refusal)
            yield photo

    def _analyse_all(
        self, samples: Sequence[Sample], pictures: bool, crops: bool
    ) -> Iterator[Photo]:
        plain = file_names(sample.name for sample in samples)
        pending: deque[Future[Photo]] = deque()
        for sample in samples:
            stems = photo_stems(sample.photos)
            for name, path in sample.photos.items():
                crop_name = (plain[sample.name], stems[name]) if crops else None
                pending.append(self._threads.submit(self._analyse, path, name, pictures, crop_name))
                if len(pending) > 2 * self._jobs:
                    yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def _analyse(
        self, path: Path, name: str, pictures: bool, crop_name: tuple[str, str] | None
    ) -> Photo:
        try:
            image = decode_photo(read_file(path))
            found = analyse_field(image, self._classifier, name=name, diameter=self._diameter)
        except ImageError as error:
            return Photo(Field(name, refusal=str(error)))
        if found.refusal:
            return Photo(found)
        photo = Photo(found, photo_digest(image))
        if pictures:
            marked = marked_jpeg(image, found)
            photo = replace(photo, marked=marked, close_ups=close_ups(image, found))
        if crop_name:
            sample, stem = crop_name
            cut = training_crops(image, found, self._classifier.info, sample=sample, stem=stem)
            photo = replace(photo, crops=tuple(cut))
        return photo
