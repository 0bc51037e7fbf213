"""Find reference masks, and the image that each belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath

import cv2
import numpy as np

from otsuseg.errors import ImageError, OtsusegError
from otsuseg.files.text import name_key
from otsuseg.images import Image, Mask, decode_image, find_images, read_file
from otsuseg.images.masks import mask_values
from otsuseg.images.stamp import stamp_in
from otsuseg.labels.labelme import Annotation, read_labelme

MASK_SUFFIX = re.compile(r"(_cp)?[_ .-](masks?|labels?|seg|gt)$", re.IGNORECASE)
_CELLPOSE = re.compile(r"_cp_masks$")
_VALUE = re.compile(r"\d+|#[0-9a-f]{6}")
SELF_SCORING = "written by `segment` and never edited, so it would score the method against itself"


@dataclass(frozen=True)
class Reference:
    """A LabelMe file or mask picture, and its image; None if that is embedded in the file."""

    path: Path
    image: Path | None

    def load(self, labels: Collection[str]) -> tuple[Image, Mask, set[str]]:
        """Return the RGB image, its bool mask of `labels`, and the values of a mask picture.

        Unless `labels` names values, every value of a mask picture counts.
        """
        if self.image and not is_labelme(self.path):
            image = self._read(self.image)
            return image, *self._read_mask(image, labels)
        annotation = read_labelme(self.path)
        original = self._read(self.image) if self.image else None
        image = (
            annotation.embedded_image() if annotation.image_data or original is None else original
        )
        # LabelMe embeds a TIFF as JPEG. But a file of that name may by now be another picture.
        if original is not None and _is_same_picture(original, image):
            image = original
        return image, annotation.mask(image.shape[:2], labels=labels), set()

    def _read(self, image: Path) -> Image:
        try:
            if stamp_in(data := read_file(image)):
                raise ImageError("it was made by `segment`; give the original picture")
            return decode_image(data)
        except ImageError as error:
            raise OtsusegError(f"{self.path}: its image {image}: {error}") from error

    def _read_mask(self, image: Image, labels: Collection[str]) -> tuple[Mask, set[str]]:
        try:
            if stamp_in(data := read_file(self.path)):
                raise ImageError(SELF_SCORING)
            mask = mask_values(data)
        except ImageError as error:
            raise OtsusegError(f"{self.path}: {error}") from error
        if mask.shape != image.shape[:2]:
            raise OtsusegError(
                f"{self.path}: the mask has {mask.shape[1]}x{mask.shape[0]} pixels, "
                f"but {self.image} has {image.shape[1]}x{image.shape[0]}"
            )
        if mask.all():
            raise OtsusegError(f"{self.path}: not a mask, since it has no zero (black) background")
        if _CELLPOSE.search(self.path.stem):  # Its values number the objects.
            return mask != 0, set()
        names = {
            v: f"#{v:06x}" if v > 65535 else str(v) for v in np.unique(mask[mask != 0]).tolist()
        }
        wanted = set(filter(_VALUE.fullmatch, labels))
        chosen = [value for value, name in names.items() if name in wanted or not wanted]
        return mask != 0 if len(chosen) == len(names) else np.isin(mask, chosen), set(
            names.values()
        )


def _is_same_picture(first: Image, second: Image) -> bool:
    """By their pattern alone, since LabelMe stretches the contrast of deep pictures."""
    if first is second or first.shape != second.shape:
        return first is second
    a, b = (cv2.resize(x[..., 1], (32, 32), interpolation=cv2.INTER_AREA) for x in (first, second))
    # The worst place counts: two round cells differ only where their parasites are.
    difference = (a - a.mean()) / (a.std() + 1e-6) - (b - b.mean()) / (b.std() + 1e-6)
    return bool(abs(difference).max() < 0.6)


def is_labelme(path: Path) -> bool:
    return path.suffix.lower() == ".json"


class ImageIndex:
    """The pictures under a folder, by name and by stem."""

    def __init__(self, root: Path | None, *, exclude: Iterable[Path] = ()) -> None:
        self.root = root
        self._pictures: dict[str, list[Path]] = defaultdict(list)
        for path in find_images(root, exclude=exclude) if root else ():
            for key in {name_key(path.name), name_key(path.stem)}:
                self._pictures[key].append(path)

    def find(self, reference: Path, names: Iterable[str], *folders: PurePath) -> Path | None:
        """Return the picture called by the first of `names` that any has, or None.

        Among namesakes, the one whose folders end most like its own or one of `folders` is taken.
        """
        for name in names:
            found = [p for p in self._pictures.get(name_key(name), ()) if not _same(p, reference)]
            if not found:
                continue
            if len(found) == 1:
                return found[0]
            near = (reference.parent, *folders)
            likeness = [
                # `segment` gives the plain name to the PNG, and a.jpg.png to its namesake.
                (max(_shared_ending(path.parent, f) for f in near), path.name == reference.name)
                for path in found
            ]
            best = [p for p, like in zip(found, likeness, strict=True) if like == max(likeness)]
            if len(best) > 1:
                raise OtsusegError(f"{reference}: its image could be {best[0]} or {best[1]}")
            return best[0]
        return None


def pair_annotation(annotation: Annotation, index: ImageIndex) -> Reference:
    """Look for the image in the index, at its stated path, beside it, and in the file itself.

    A file that was renamed together with its picture still states the old name.
    """
    path, stated = annotation.path, PurePosixPath(annotation.image_path)
    if annotation.unedited:
        raise OtsusegError(f"{path}: {SELF_SCORING}")
    expected = Path(os.path.normpath(path.parent / stated))
    renamed = name_key(path.stem) not in map(name_key, (stated.stem, stated.name))
    names = [path.stem] * renamed + [stated.name, stated.stem] * bool(stated.name)
    if image := index.find(path, names, stated.parent):
        return Reference(path, image)
    suffixes = (stated.suffix, ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp") if renamed else ()
    namesakes = (path.with_suffix(suffix) for suffix in suffixes)
    for image in (*namesakes, expected, path.parent / stated, path.parent / stated.name):
        if os.path.isfile(image) and not is_labelme(image):
            return Reference(path, image)
    if annotation.image_data:
        return Reference(path, None)
    advice = f"nor under {index.root}" if index.root else "name its folder with --images"
    missing = expected if stated.name else "(it states no imagePath)"
    raise OtsusegError(f"{path}: its image {missing} was not found; {advice}")


def pair_mask(path: Path, index: ImageIndex) -> Reference:
    """A mask has its image's name, with any suffix, and perhaps `_mask` before it."""
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise OtsusegError(f"{path}: JPEG blurs a mask's zeros; export the mask as PNG")
    image = index.find(path, (path.stem, MASK_SUFFIX.sub("", path.stem)))
    if image is None:
        raise OtsusegError(f"{path}: no image named {path.stem} under {index.root}")
    return Reference(path, image)


def _same(first: Path, second: Path) -> bool:
    return first.name == second.name and os.path.samefile(first.parent, second.parent)


def _shared_ending(first: PurePath, second: PurePath) -> int:
    pairs = zip(reversed(first.parts), reversed(second.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
