"""Whose cell is this? From a CSV file, a pattern, or names that say so."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from otsuseg.datasets.labelled import COLUMNS, Dataset
from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files import read_table, read_text
from otsuseg.files.tables import is_workbook
from otsuseg.files.text import composed, name_key

# Drawn cells, and the crops that `count` exports: the sample, the photo and the cell's number.
_CROP = re.compile(r"(.+?)__(.+)_\d+\.")
_KNOWN_NAMES = (
    # NIH: the P number is missing for healthy donors, and one patient has two microscopes.
    re.compile(r"(C\d+).*_cell_\d+"),
    # The same behind a prefix, as augmented copies have.
    re.compile(r".*?[ _-](C\d+)(?:P\d+)?N?_?(?i:thin).*_cell_\d+"),
    _CROP,
)


def assign_patients(
    dataset: Dataset, *, table: Path | None = None, pattern: str | None = None
) -> Dataset:
    """Fill in each image's patient.

    A ``table`` or ``pattern`` must cover every file. Without them, patients come from the labels
    file, from a ``patients.csv`` at the top of the folder, or from known names.
    """
    if table and pattern:
        raise UsageError("give either --patients or --patient-pattern, not both")
    if table or pattern:
        lookup = _table_lookup(table) if table else _pattern_lookup(pattern or "")
        patients = [lookup(image.name) for image in dataset.images]
        if missed := [s.name for s, p in zip(dataset.images, patients, strict=True) if not p]:
            raise OtsusegError(f"{table or pattern} gives no patient for {few(missed)}")
    else:
        beside = dataset.root / "patients.csv"
        lookup = _table_lookup(beside) if beside.is_file() else lambda name: None
        patients = [s.patient or lookup(s.name) or patient_in_name(s.name) for s in dataset.images]
    # "p01" and "P01" in one sheet are one person, and must not land on both sides.
    spellings: dict[str, str] = {}
    images = (
        replace(image, patient=patient and spellings.setdefault(name_key(patient), patient))
        for image, patient in zip(dataset.images, patients, strict=True)
    )
    return replace(dataset, images=tuple(images))


def patient_in_name(name: str) -> str | None:
    file_name = name.rpartition("/")[2]
    return next((found[1] for known in _KNOWN_NAMES if (found := known.match(file_name))), None)


def field_in_name(name: str) -> str | None:
    """The sample and the photo that a crop of ``count`` comes from."""
    found = _CROP.match(name.rpartition("/")[2])
    return found and "__".join(found.groups())


def read_groups(path: Path) -> set[str]:
    """Patients from a CSV with a ``group`` or ``patient`` column, or from a list of one a line."""
    text = "," if is_workbook(path) else read_text(path)
    if re.search("[,;\t]", text):
        return {
            row["patient"]
            for row in read_table(path, ["patient"], spellings={"patient": COLUMNS["patient"]})
        }
    return {line.strip().strip('"') for line in text.splitlines()} - {""}


def _pattern_lookup(pattern: str) -> Callable[[str], str | None]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise UsageError(f"--patient-pattern is not a regular expression: {error}") from error

    def lookup(name: str) -> str | None:
        found = compiled.search(name.rpartition("/")[2]) or compiled.search(name)
        return found[1 if compiled.groups else 0] if found else None

    return lookup


def _table_lookup(path: Path) -> Callable[[str], str | None]:
    """By path, or else by stem: correcting a label moves a file, and segmenting renames it."""
    patients: dict[str, set[str]] = defaultdict(set)
    for row in read_table(
        path, ["file", "patient"], spellings={k: COLUMNS[k] for k in ("file", "patient")}
    ):
        name = PurePosixPath(composed(row["file"]).replace("\\", "/"))
        for key in (f"/{name}", name.name, name.stem) if row["patient"] else ():
            patients[key].add(row["patient"])

    def lookup(name: str) -> str | None:
        file = PurePosixPath(name := composed(name))
        found = patients.get(f"/{name}") or patients.get(file.name) or patients.get(file.stem)
        if found and len({name_key(patient) for patient in found}) > 1:
            raise OtsusegError(f"{path} gives several patients for {name}: {few(sorted(found))}")
        return min(found) if found else None

    return lookup
