"""Copies of one picture, which must never lie on both sides of a split."""

import hashlib
import re
from dataclasses import replace
from pathlib import PurePosixPath

import cv2

from otsuseg.datasets.labelled import Dataset
from otsuseg.errors import few
from otsuseg.images import Image

_AUGMENTED = re.compile(
    r"(?<![a-z0-9])(aug(mented)?|[hv]?flip(ped)?|mirror(ed)?|rot(ated?)?|zoom(ed)?|copy)"
    r"([ _-]?(\d+|h|v|lr|ud))?(?![a-z0-9])"
)


def upright_digest(image: Image) -> str:
    """Equal for a picture, its mirror images and its quarter turns."""
    sums = (cv2.reduce(image, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for axis in (0, 1))
    lines = (each.reshape(-1, 3) for each in sums)
    profiles = sorted(min(line.tobytes(), line[::-1].tobytes()) for line in lines)
    return hashlib.sha256(b"".join(profiles)).hexdigest()[:16]


def without_named_copies(dataset: Dataset) -> Dataset:
    """Leave out the likes of ``a_rot15.jpg`` and ``aug_0_a.png`` where ``a`` is there too.

    Such a copy's pixels are all new, so only its name gives it away.
    """
    stems = {image: PurePosixPath(image.name).stem.casefold() for image in dataset.images}
    present = {(image.label, stem) for image, stem in stems.items()}
    copies = {
        image.name
        for image, stem in stems.items()
        if _AUGMENTED.search(stem)
        and (image.label, _AUGMENTED.sub("", stem).strip(" _-()")) in present
    }
    if not copies:
        return dataset
    note = f"Left out, as their names say that they are augmented copies: {few(sorted(copies))}."
    kept = tuple(image for image in dataset.images if image.name not in copies)
    return replace(dataset, images=kept, notes=(*dataset.notes, note))
