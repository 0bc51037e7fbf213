"""Labelled pictures, from class folders or from a CSV file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from otsuseg.datasets.classes import class_key
from otsuseg.datasets.layout import SUBSETS, Layout
from otsuseg.errors import OtsusegError, few
from otsuseg.files import read_table
from otsuseg.files.tables import FILE_NAME, Spellings
from otsuseg.images import find_images

_ID = r"( ?(id|no|nr|number|code|name))?"
COLUMNS = {
    "file": FILE_NAME,
    "label": Spellings((r"(class|category|label)( ?(name|label))?",)),
    "patient": Spellings(
        (f"(patient|subject|donor|participant){_ID}|pid", f"(group|case|sample|slide){_ID}"),
        suspect="patient|subject|donor",
    ),
    "subset": Spellings((r"(data ?)?(split|subset|partition)",), suspect=r"split|train|subset"),
}


@dataclass(frozen=True, slots=True)
class LabelledImage:
    name: str
    """The path from the data set's root, with forward slashes."""
    label: str
    patient: str | None = None
    subset: str | None = None
    """``train``, ``validation`` or ``test``, where the data comes with its own split."""
    digest: str = ""
    """Of the pixels, once they have been read."""
    upright_digest: str = ""
    """Likewise, but shared with its mirror images and quarter turns."""

    @property
    def group(self) -> str:
        return self.patient or self.name


@dataclass(frozen=True)
class Dataset:
    root: Path
    images: tuple[LabelledImage, ...]
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({image.label for image in self.images}))


def read_dataset(source: Path) -> Dataset:
    """From a folder of class folders, or a CSV with ``file,label`` and maybe ``patient,subset``."""
    dataset = _from_table(source) if source.is_file() else _from_folders(source)
    if not dataset.images:
        raise OtsusegError(
            f"{source}: no labelled pictures; expected a folder for each class, "
            "such as Parasitized/ and Uninfected/, or a CSV file with file and label columns"
        )
    return dataset


class _ClassNames(dict[str, str]):
    """The first spelling of each class stands for the others."""

    def __missing__(self, label: str) -> str:
        same = (known for known in self.values() if class_key(known) == class_key(label))
        return self.setdefault(label, next(same, label))


def _from_table(path: Path) -> Dataset:
    images, spellings = [], _ClassNames()
    for row in read_table(path, ["file", "label"], spellings=COLUMNS):
        if not row["file"] or not row["label"]:
            raise OtsusegError(f"{path}: the row {list(row.values())} lacks a file or a label")
        subset = row.get("subset", "").casefold()
        if subset == "unused":
            continue
        if subset and subset not in SUBSETS:
            raise OtsusegError(f"{path}: the subset {subset!r} is not train, validation or test")
        name, label = (
            _as_on_disk(path.parent, row["file"].replace("\\", "/")),
            spellings[row["label"]],
        )
        images.append(LabelledImage(name, label, row.get("patient") or None, SUBSETS.get(subset)))
    return Dataset(path.parent, tuple(sorted(images, key=lambda image: image.name)))


def _as_on_disk(root: Path, name: str) -> str:
    """A sheet and a disk may hold the accents of one name in different forms."""
    forms = () if name.isascii() else (name, *(normalize(form, name) for form in ("NFC", "NFD")))
    return next((form for form in forms if (root / form).exists()), name)


def _from_folders(root: Path) -> Dataset:
    start = len(root.parts)
    paths = [path.parts[start:] for path in find_images(root)]
    layout, spellings = Layout({parts[:-1] for parts in paths}), _ClassNames()
    images, loose = [], []
    for parts in paths:
        label, subset = layout.label(parts[:-1]), layout.subset(parts[:-1])
        if label is None:
            loose.append(os.path.join(*parts))
        else:
            images.append(LabelledImage("/".join(parts), spellings[label], subset=subset))
    notes = [f"Left out, as in no class folder: {few(loose)}."] if loose else []
    return Dataset(root, tuple(images), (*notes, *layout.doubts()))


def distinct_rows(images: Sequence[LabelledImage]) -> tuple[list[int], list[str]]:
    """One copy of each picture, by preference on a given test side, and notes on the others."""
    chosen: dict[str, int] = {}
    disputed: dict[str, str] = {}
    for row, image in enumerate(images):
        digest = image.upright_digest or image.digest
        other = images[chosen.setdefault(digest, row)]
        if other.label != image.label:
            disputed[digest] = image.name
        elif _preference(image) < _preference(other):
            chosen[digest] = row
    notes = []
    if copies := len(images) - len(chosen):
        notes.append(f"{copies:,} duplicate pictures were left out, mirrored and turned ones too.")
    if disputed:
        notes.append(f"Left out, as the same picture has two labels: {few(disputed.values())}.")
    return sorted(row for digest, row in chosen.items() if digest not in disputed), notes


def _preference(image: LabelledImage) -> tuple[bool, int]:
    # A copy's name is its original's with something added, which may hide the patient.
    return image.subset != "test", len(image.name.rpartition("/")[2])
