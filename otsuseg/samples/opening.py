"""Open a results folder that a person names, whichever release wrote it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files.exchange import visible_files
from otsuseg.files.ownership import read_ownership
from otsuseg.images import find_images
from otsuseg.progress import log
from otsuseg.samples.database import FILE
from otsuseg.samples.linking import link_photos, missing_photos
from otsuseg.samples.released import summaries_in, take_in
from otsuseg.samples.results import Results, open_results

_NEARBY_DEPTH = 3


def has_store(folder: Path) -> bool:
    return (folder / FILE).is_file()


def holds_results(folder: Path) -> bool:
    ours = read_ownership(folder).command in ("", "count")
    return has_store(folder) or (ours and bool(summaries_in(folder)))


@contextmanager
def opened(
    folder: Path, *, photos: Iterable[Path] | None = None, create: bool = False
) -> Iterator[Results]:
    """`photos` are files among which to look for those that have moved."""
    if not holds_results(folder):
        if not create or folder.is_file() or visible_files(folder, "*", folders=True):
            raise UsageError(f"{folder} is not a results folder; `otsuseg count --out` writes one")
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with open_results(folder) as results:
        if not (results.samples() or results.note("written")) and summaries_in(folder):
            take_in(results, folder)
            photos = _nearby(folder) if photos is None else photos
        if photos is not None:
            link_photos(results, photos)
        yield results


def warn_of_missing_photos(results: Results) -> None:
    if missing := missing_photos(results):
        log.warning(
            "%s photos are missing: %s. Name the folder that holds them with --photos.",
            f"{len(missing):,}",
            few(f"{photo.name} of {sample.name}" for sample, photo in missing),
        )


def _nearby(folder: Path) -> Iterator[Path]:
    """Release 0.1.0 noted no paths, but its results usually lie beside the photos."""
    with suppress(OtsusegError):
        yield from find_images(folder.absolute().parent, depth=_NEARBY_DEPTH)
