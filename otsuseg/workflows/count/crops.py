"""The red cells as class folders, for training or for sorting by hand."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from otsuseg.files.names import file_names, file_stems
from otsuseg.images import Image, encode_png
from otsuseg.runs.adaptation import JUDGE_COLUMN
from otsuseg.runs.info import RunInfo
from otsuseg.samples import Counted, Photo
from otsuseg.smears import RED_LABELS, Label, crop_cell

PATIENTS = "patients.csv"
PATIENT_COLUMNS = ("file", "patient", JUDGE_COLUMN)


def training_crops(
    counted: Counted, info: RunInfo, read: Callable[[Photo], Image], *, sample: str
) -> Iterator[tuple[PurePosixPath, bytes, Sequence[object]]]:
    """Yield each red cell's `<class>/<sample>__<photo>_<number>.png`, its content and its row."""
    names = info.classes if len(info.classes) == 2 else ("Parasitized", "Uninfected")
    infected, uninfected = file_names(names[::-1] if names[1] == info.positive_class else names)
    for (photo, field), start in zip(
        counted.pairs, crop_starts(counted.photos, sample), strict=True
    ):
        if not field.refusal:
            image = read(photo)
            for cell in field.labelled(*RED_LABELS):
                folder = uninfected if cell.label is Label.UNINFECTED else infected
                name = PurePosixPath(folder, f"{start}_{cell.number}.png")
                row = (name.name, counted.sample.name, cell.cell.probability)
                yield name, encode_png(crop_cell(image, cell.cell)), row


def crop_starts(photos: Sequence[Photo], sample: str) -> list[str]:
    return [f"{sample}__{stem}" for stem in file_stems([photo.name for photo in photos])]
