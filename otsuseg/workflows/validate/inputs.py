"""Gather the references that `validate` is to score, and settle which labels are parasites."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.images import find_images
from otsuseg.labels import read_labelme
from otsuseg.labels.labelme import plain_label
from otsuseg.labels.references import (
    MASK_SUFFIX,
    ImageIndex,
    Reference,
    is_labelme,
    pair_annotation,
    pair_mask,
)
from otsuseg.progress import log


@dataclass(frozen=True)
class Inputs:
    """The usable references, the cause for each other file, and the labels in use."""

    references: list[Reference] = field(default_factory=list)
    errors: dict[Path, str] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)


def gather(masks: Path, images: Path | None) -> Inputs:
    """Pair each LabelMe file and mask picture under `masks` with its image."""
    pictures = [path for path in find_images(masks) if not is_labelme(path)]
    annotations = list(filter(is_labelme, find_images(masks, suffixes=(".json",))))
    if not pictures and not annotations:
        raise OtsusegError(f"no LabelMe files or mask pictures in {masks}")
    if images is None and not annotations:
        images = _images_beside(masks)
    index = ImageIndex(images, exclude=[masks])
    inputs = Inputs()
    for path in [*annotations, *_masks_among(pictures, annotations, masks, images)]:
        try:
            if is_labelme(path):
                annotation = read_labelme(path)
                inputs.references.append(pair_annotation(annotation, index))
                inputs.labels.update(annotation.labels)
            else:
                inputs.references.append(pair_mask(path, index))
        except OtsusegError as error:
            inputs.errors[path] = str(error)
    if not inputs.references and not inputs.errors:
        raise UsageError("masks that share a folder with their images need names like a_mask.png")
    return inputs


def choose_labels(found: set[str], chosen: Sequence[str], *, complete: bool) -> tuple[str, ...]:
    """Return the labels that count as parasite: those `chosen`, or the only one in use.

    `found` is not `complete` where the values of mask pictures are still to come.
    """
    listed = few(map(repr, sorted(found)), shown=30)
    labels = tuple(sorted(set(map(plain_label, chosen))))
    if not labels and len(found) > 1:
        raise UsageError(
            f"the files use several labels ({listed}); name those of parasites with --label"
        )
    if found and complete and (unknown := [label for label in labels if label not in found]):
        raise UsageError(f"no shape has the label {unknown[0]!r}; the files use {listed}")
    if labels and (others := sorted(found - set(labels))):
        # A mistyped label would otherwise drop its parasite unnoticed.
        log.warning("Left out the shapes labelled %s.", few(map(repr, others), shown=30))
    return labels or tuple(found)


def check_values(values: list[set[str]], shapes: set[str], chosen: Sequence[str]) -> None:
    """Refuse to have merged the classes of mask pictures, given the values in each."""
    found = set[str]().union(*values)
    numbers = sorted(found, key=lambda value: (len(value), value))
    # One mask may say 1 where another says 255.
    several = (
        any(len(own) > 1 for own in values) or len({v for v in found if v.isdigit()} - {"255"}) > 1
    )
    if several and not {*found, "all"} & {*chosen}:
        raise UsageError(
            f"the masks hold several values ({few(numbers, shown=30)}); name those of parasites "
            "with --label, or give --label all"
        )
    if found and (unknown := sorted({*chosen} - {*found, *shapes, "all"})):
        raise UsageError(
            f"no mask has the value {unknown[0]!r}; they hold {few(numbers, shown=30)}"
        )


def _images_beside(masks: Path) -> Path:
    folder = masks.resolve() if masks.is_dir() else masks.resolve().parent
    images = folder.parent / "images"
    if not images.is_dir() or images == folder:
        raise UsageError("mask pictures need --images, the folder of the pictures that they mark")
    log.info("Taking the images from %s.", images)
    return images


def _masks_among(
    pictures: list[Path], annotations: list[Path], masks: Path, images: Path | None
) -> list[Path]:
    """Leave out the images themselves, which LabelMe's users keep beside their annotations."""
    annotated = {path.stem for path in annotations}
    others = [path for path in pictures if not annotated & {path.stem, path.name}]
    if images is None:
        if others:
            log.info("Passed over %d pictures that have no LabelMe file.", len(others))
        return []
    images = images.resolve()
    if images in masks.resolve().parents:
        return others
    among_images = cache(lambda folder: Path(folder).resolve().is_relative_to(images))
    return [
        path
        for path in others
        if not among_images(os.path.dirname(path)) or MASK_SUFFIX.search(path.stem)
    ]
