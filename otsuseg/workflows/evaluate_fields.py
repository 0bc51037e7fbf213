"""`evaluate --cells`: score the whole of `count` against the cells that people have marked."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from otsuseg.errors import ImageError, OtsusegError, UsageError, few
from otsuseg.files import write_csv, write_json, write_text
from otsuseg.files.names import listed_as, path_key, short_names
from otsuseg.files.output import PathLike, claim, places
from otsuseg.images import find_images, read_file
from otsuseg.images.pictures import decode_photo
from otsuseg.inference import Classifier, load_classifier
from otsuseg.labels.marked_cells import Spot, read_marked_cells
from otsuseg.progress import log, track
from otsuseg.reports.field_errors import (
    ERROR_COLUMNS,
    FieldCheck,
    error_rows,
    errors_page,
    with_pictures,
)
from otsuseg.smears import Field, analyse_field
from otsuseg.smears.fields import model_version
from otsuseg.smears.scoring import field_metrics, match_marked, plain_spot
from otsuseg.workflows.count.filling import thread_count

FILES = ("metrics.json", "errors.csv", "report.html")


def evaluate_fields(
    photos: Path,
    cells: Path,
    *,
    model: PathLike | None,
    out: PathLike | None,
    overwrite: bool,
    jobs: int | None,
) -> tuple[Path | None, dict[str, Any]]:
    classifier = load_classifier(Path(model) if model else None)
    version, marked = model_version(classifier), _marked_photos(photos, cells)
    inputs = [*places(photos, cells), classifier.name]
    with ExitStack() as stack:
        own = partial(claim, command="evaluate", inputs=inputs, writes=FILES, overwrite=overwrite)
        output = stack.enter_context(own(out)) if out else None
        threads = stack.enter_context(ThreadPoolExecutor(thread_count(jobs)))
        check = partial(_check, classifier, short_names(list(marked)), pictures=bool(out))
        checks = list(
            track(threads.map(check, marked, marked.values()), "Fields", total=len(marked))
        )
        metrics: dict[str, Any] = {
            "model": classifier.name,
            "model_version": version,
            "fields": len(checks),
        }
        metrics |= field_metrics([each.matches for each in checks if not each.failed])
        metrics["refused"] = {
            c.field.name: c.field.refusal for c in checks if c.field.refusal and not c.failed
        }
        metrics["failed"] = {c.field.name: c.field.refusal for c in checks if c.failed}
        if output:
            write_json(output.staged / FILES[0], metrics)
            write_csv(output.staged / FILES[1], ERROR_COLUMNS, error_rows(checks))
            write_text(output.staged / FILES[2], errors_page(checks, metrics))
            output.publish()
    return output.path if output else None, metrics


def _marked_photos(root: Path, table: Path) -> dict[Path, list[Spot]]:
    """Only photos that the table lists can be scored."""
    listed: dict[str, list[Spot]] = {}
    for image, spots in read_marked_cells(table).items():
        try:
            listed.setdefault(path_key(image), []).extend(map(plain_spot, spots))
        except UsageError as error:
            raise OtsusegError(f"{table}: a cell of {image}: {error}") from error
    keys = {photo: listed_as(photo, listed) for photo in map(Path.absolute, find_images(root))}
    uses = Counter(keys.values())
    if twice := [key for key, count in uses.items() if key and count > 1]:
        raise OtsusegError(f"{table}: several photos are called {few(twice)}; write the folder too")
    if not any(uses):
        raise OtsusegError(f"{table} names no photo in {root}")
    if uses[""]:
        log.warning("%s photos have no marked cell, and are not scored.", f"{uses['']:,}")
    if absent := listed.keys() - uses.keys():
        log.warning("%s lists photos that were not given: %s", table, few(sorted(absent)))
    return {photo: listed[key] for photo, key in keys.items() if key}


def _check(
    classifier: Classifier,
    names: dict[Path, str],
    photo: Path,
    marked: list[Spot],
    *,
    pictures: bool,
) -> FieldCheck:
    try:
        image = decode_photo(read_file(photo))
    except ImageError as error:
        log.warning("%s cannot be scored: %s", photo, error)
        return FieldCheck(Field(names[photo], refusal=str(error)), [], failed=True)
    field = analyse_field(image, classifier, name=names[photo])
    if outside := [s for s in marked if s.x > 1.05 * field.width or s.y > 1.05 * field.height]:
        raise OtsusegError(
            f"the mark at ({outside[0].x:g}, {outside[0].y:g}) is outside {photo}, which has "
            f"{field.width}x{field.height} pixels when it is upright"
        )
    if field.refusal:
        log.warning("%s is left out, so its cells are missed: %s", photo, field.refusal)
    check = FieldCheck(field, match_marked(field, marked))
    return with_pictures(check, image) if pictures else check
