"""Count groups of photos into a store, side by side, and only where it lacks their result."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from otsuseg.errors import ImageError
from otsuseg.files import write_bytes
from otsuseg.images import Image, encode_png, read_file
from otsuseg.inference import Classifier
from otsuseg.progress import log, track
from otsuseg.reports.count_pictures import marked_jpeg
from otsuseg.samples import Photo, Results, Sample
from otsuseg.samples.photo_files import MissingPhotoError, file_digest, keep_upload, read_content
from otsuseg.workflows.count.field_files import marked_state
from otsuseg.workflows.count.photos import Analysis, analyse_photo, judged_again, store_analysis
from otsuseg.workflows.count.plan import Digests
from otsuseg.workflows.count.samples import Group

# Each thread holds a decoded photo, which can take hundreds of megabytes.
_MOST_THREADS = 8


def thread_count(jobs: int | None) -> int:
    return jobs or min(os.process_cpu_count() or 1, _MOST_THREADS)


def digests_of(groups: Sequence[Group], jobs: int) -> Digests:
    def digest(source: Path | Image) -> str:
        try:
            return file_digest(_content(source))
        except ImageError:
            return ""

    sources = {(n, name): s for n, group in enumerate(groups) for name, s in group.photos.items()}
    return dict(zip(sources, _on_threads(digest, sources.values(), jobs), strict=True))


@dataclass(frozen=True)
class Filling:
    """`drawn` receives the marked pictures, since the photos are in memory anyway."""

    results: Results
    classifier: Classifier
    diameter: float | None
    jobs: int
    drawn: Path | None = None

    def fill(self, samples: Iterable[tuple[Sample, Group | None]]) -> None:
        """Each photo is stored as it is done, so an interrupted count goes on where it stopped."""
        work = [
            (photo, group.photos.get(photo.name) if group and photo.by_count else None)
            for sample, group in samples
            for photo in self.results.photos(sample.id)
            if not photo.refusal or (group and photo.by_count)
        ]
        done = _on_threads(lambda pair: self._count(*pair), work, self.jobs)
        if kept := sum(not changed for changed in track(done, "Fields", total=len(work))):
            log.info("%s photos had been counted before.", f"{kept:,}")

    def _count(self, photo: Photo, source: Path | Image | None) -> bool:
        folder = self.results.folder
        diameter = photo.given_diameter if source is None else self.diameter
        analysis = judged_again(self.results, photo, self.classifier, diameter)
        if analysis and not analysis.found:
            return False
        try:
            if not analysis:
                content = read_content(photo, folder) if source is None else _content(source)
                analysis = analyse_photo(photo, content, self.classifier, diameter)
        except MissingPhotoError:
            return False
        except ImageError as error:
            analysis = Analysis(replace(photo, refusal=str(error)))
        with self.results.changing():
            if folder and analysis.image is not None and not photo.paths:  # An array has no file.
                kept = keep_upload(content, "array.png", folder)
                analysis = replace(
                    analysis, photo=replace(analysis.photo, paths=(kept,), uploaded=True)
                )
            store_analysis(self.results, analysis, self.classifier)
        if self.drawn and analysis.image is not None:
            field = self.results.field(analysis.photo)
            name = marked_state(analysis.photo, field)
            write_bytes(self.drawn / name, marked_jpeg(analysis.image, field))
        return True


def _content(source: Path | Image) -> bytes:
    return read_file(source) if isinstance(source, Path) else encode_png(source)


def _on_threads(work: Callable[[Any], Any], items: Iterable[Any], jobs: int) -> Iterator[Any]:
    """OpenCV and ONNX Runtime release the interpreter as they work."""
    with ThreadPoolExecutor(jobs) as threads:
        yield from threads.map(work, items)
