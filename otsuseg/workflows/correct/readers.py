"""Read a person's labels from a table, LabelMe files or sorted crops.

In a file that otsuseg wrote, most labels are the model's. Only what was changed is an answer.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_table
from otsuseg.files.names import file_names
from otsuseg.files.ownership import read_ownership
from otsuseg.files.tables import parse_number
from otsuseg.files.text import name_key
from otsuseg.images import find_images, read_image
from otsuseg.labels import read_labelme
from otsuseg.labels.marked_cells import CELL_SPELLINGS, NO_LABEL
from otsuseg.progress import log
from otsuseg.samples import Photo
from otsuseg.smears import PARASITE_LABELS, CountedCell, Label
from otsuseg.smears.corrections import cell_at, label_and_stage
from otsuseg.workflows.correct.answers import Answer, Answers, PhotoIndex
from otsuseg.workflows.count.crops import PATIENTS, crop_starts

_YES = ("yes", "y", "x", "true", "1", "ok")


def read_answers(path: Path, index: PhotoIndex, *, every: bool) -> Answers:
    found, files = Answers(), list(find_images(path, suffixes=(".json",)))
    if files and files[0].suffix.lower() == ".json":
        for file in files:
            _from_labelme(found, file, index, every)
    elif path.is_dir():
        _from_crops(found, path, index, every)
    else:
        _from_table(found, path, index, every)
    if not index.named:
        raise OtsusegError(f"{path} holds no labels")
    return found


def _from_table(found: Answers, path: Path, index: PhotoIndex, every: bool) -> None:
    for row in read_table(path, ["image", "x", "y", "label"], spellings=CELL_SPELLINGS):
        source = f"{path} ({row['image']} at {row['x']}, {row['y']})"
        label, stage = row["label"] or row.get("stage", ""), row.get("stage") or None
        try:
            x, y = parse_number(row["x"]), parse_number(row["y"])
            photo = index.find(source, row["image"], row.get("sample", ""), at=(x, y))
            answer = Answer(source, photo, x, y, label, stage)
            if name_key(label) in NO_LABEL:
                found.passed_over += 1
            elif "reviewed" in row and row.get("cell"):
                _from_our_row(found, answer, row, index, every)
            else:
                found.answers.append(answer)
        except (ValueError, UsageError) as error:
            raise OtsusegError(f"{source}: {error}") from error


def _from_our_row(
    found: Answers, answer: Answer, row: dict[str, str], index: PhotoIndex, every: bool
) -> None:
    """Our own table may be older than the results, so only what was edited in it counts."""
    found.listed.add((answer.photo.id, int(parse_number(row["cell"]))))
    was, was_reviewed, *was_stage = (row.get("written") or _as_judged(answer, row, index)).split()
    label, in_label = label_and_stage(answer.label)
    relabelled = label != was or (in_label is not None and [in_label] != was_stage)
    if [answer.stage] == was_stage and (relabelled or not every):
        answer = replace(answer, stage=None)
    ticked = name_key(row["reviewed"]) in _YES and was_reviewed == "no"
    if every or relabelled or ticked or answer.stage:
        found.answers.append(answer)
    else:
        found.pass_over(cell_at(index.results.field(answer.photo), answer.x, answer.y), label)


def _as_judged(answer: Answer, row: dict[str, str], index: PhotoIndex) -> str:
    """What a row without `written` must have said, if the model is still the same."""
    model, chance = cell_at(index.judged(answer.photo), answer.x, answer.y), row.get("probability")
    if not model or (chance and abs(parse_number(chance) - (model.probability or 0)) > 0.006):
        if name_key(row["reviewed"]) in _YES:
            return f"{answer.label.split()[0]} no"
        raise UsageError(
            "the photo has been counted again since this row was written, so an edit cannot be "
            "told from the earlier model's label; keep your own rows, and set reviewed to yes"
        )
    return f"{model.label} no {model.stage or ''}"


def _from_labelme(found: Answers, path: Path, index: PhotoIndex, every: bool) -> None:
    annotation = read_labelme(path)
    origin, shapes = annotation.origin, annotation.shapes
    if "shapes" in origin:
        raise OtsusegError(f"{path} holds the parasite masks of `segment`, not labels of cells")
    try:
        image = str(origin.get("image") or annotation.image_path or path.stem)
        listed = [
            (str(label), complex(x, y), complex(u, v))
            for label, x, y, u, v in origin.get("cells", ())
        ]
    except (TypeError, ValueError) as error:
        raise OtsusegError(f"{path}: its list of the cells as written is damaged") from error
    at = (listed[0][1].real, listed[0][1].imag) if listed else None
    photo = index.find(str(path), image, str(origin.get("sample", "")), at=at)
    if (annotation.width or photo.width, annotation.height or photo.height) != (
        photo.width,
        photo.height,
    ):
        raise OtsusegError(
            f"{path} was drawn on {annotation.width}x{annotation.height} pixels, but "
            f"{photo.name} has {photo.width}x{photo.height}"
        )
    unseen, middles = dict(enumerate(listed)), np.array([middle for _, _, middle in listed])
    for number, shape in enumerate(shapes, 1):
        written, place, gaps = None, shape.middle, np.abs(middles - shape.middle)
        if listed and gaps.min() < photo.diameter / 3:
            written, place, _ = listed[gaps.argmin()]
            unseen.pop(int(gaps.argmin()), None)
        if (written == shape.label and not every) or name_key(shape.label) in NO_LABEL:
            found.passed_over += 1
        else:
            source = f"{path} (shape {number})"
            found.answers.append(Answer(source, photo, place.real, place.imag, shape.label))
    if 2 * len(unseen) > len(listed):
        log.warning("%s has lost most of its shapes; their cells stay as they are.", path)
    else:
        for _, place, _ in unseen.values():
            source = f"{path} (a deleted shape)"
            found.answers.append(Answer(source, photo, place.real, place.imag, Label.DEBRIS))
    found.confirmed |= {photo.id} if annotation.checked else set()


def _from_crops(found: Answers, folder: Path, index: PhotoIndex, every: bool) -> None:
    """Where the list of patients is there, the folder is a whole export and not a person's pick."""
    whole, written = (folder / PATIENTS).exists() and not every, read_ownership(folder).files
    samples, starts = index.results.samples(), {}
    for sample, plain in zip(samples, file_names(s.name for s in samples), strict=True):
        photos = index.results.photos(sample.id)
        for photo, start in zip(photos, crop_starts(photos, plain), strict=True):
            starts[name_key(start)] = sample, photo
    if not (files := list(find_images(folder))):
        raise OtsusegError(f"{folder} holds no LabelMe files and no crops")
    for file in files:
        start, _, number = name_key(file.stem).rpartition("_")
        cells = index.results.field(starts[start][1]).cells if start in starts else ()
        if not (number.isdecimal() and 1 <= int(number) <= len(cells)):
            raise OtsusegError(f"{file} is named after no cell of these results")
        (sample, photo), cell = starts[start], cells[int(number) - 1]
        index.named.add(sample.id)
        try:
            label, stage = label_and_stage(file.parent.name)
        except UsageError as error:
            raise OtsusegError(f"{file.parent}: {error}") from error
        if label is Label.INFECTED and not stage and cell.label in PARASITE_LABELS:
            label = cell.label  # Gametocytes are exported among the infected cells.
        as_it_is = label is cell.label and not stage
        if whole and (as_it_is or file.relative_to(folder).as_posix() in written):
            found.pass_over(cell, label)
            continue
        _check_crop(file, photo, cell)
        found.answers.append(Answer(str(file), photo, cell.cell.x, cell.cell.y, label, stage))


def _check_crop(file: Path, photo: Photo, cell: CountedCell) -> None:
    """Numbers change when cells are found anew, and then the size seldom fits."""
    size = np.ptp(cell.cell.outline.clip(0, (photo.width - 1, photo.height - 1)), axis=0)[::-1]
    if photo.finder and np.abs(read_image(file).shape[:2] - size - 1).max() > 3:
        raise OtsusegError(f"{file} is not cell {cell.number} of {photo.name} as it is counted now")
