"""Find reference masks, and the image that each belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath

from otsuseg.errors import ImageError, OtsusegError
from otsuseg.images import Image, Mask, find_images, read_image, read_mask
from otsuseg.images.stamp import read_stamp
from otsuseg.labels.labelme import Annotation, read_labelme

MASK_SUFFIX = re.compile(r"[_-]masks?$", re.IGNORECASE)
SELF_SCORING = "written by `segment` and never edited, so it would score the method against itself"


@dataclass(frozen=True)
class Reference:
    """A LabelMe file or mask picture, and its image; None if that is embedded in the file."""

    path: Path
    image: Path | None

    def load(self, labels: Collection[str]) -> tuple[Image, Mask]:
        """Return the RGB image and its bool mask. `labels` selects among LabelMe's shapes."""
        if self.image and not is_labelme(self.path):
            image = self._read(self.image)
            return image, self._read_mask(image)
        annotation = read_labelme(self.path)
        image = self._read(self.image) if self.image else annotation.embedded_image()
        return image, annotation.mask(image.shape[:2], labels=labels)

    def _read(self, image: Path) -> Image:
        try:
            if read_stamp(image):
                raise ImageError("it was made by `segment`; give the original picture")
            return read_image(image)
        except ImageError as error:
            raise OtsusegError(f"{self.path}: its image {image}: {error}") from error

    def _read_mask(self, image: Image) -> Mask:
        try:
            mask = read_mask(self.path)
        except ImageError as error:
            raise OtsusegError(f"{self.path}: {error}") from error
        if mask.shape != image.shape[:2]:
            raise OtsusegError(
                f"{self.path}: the mask has {mask.shape[1]}x{mask.shape[0]} pixels, "
                f"but {self.image} has {image.shape[1]}x{image.shape[0]}"
            )
        if mask.all():
            raise OtsusegError(f"{self.path}: not a mask, since it has no zero (black) background")
        return mask


def is_labelme(path: Path) -> bool:
    return path.suffix.lower() == ".json"


class ImageIndex:
    """The pictures under a folder, by name and by stem."""

    def __init__(self, root: Path | None, *, exclude: Iterable[Path] = ()) -> None:
        self.root = root
        self._pictures: dict[str, list[Path]] = defaultdict(list)
        for path in find_images(root, exclude=exclude) if root else ():
            for key in {_key(path.name), _key(path.stem)}:
                self._pictures[key].append(path)

    def find(self, reference: Path, names: Iterable[str], *folders: PurePath) -> Path | None:
        """Return the picture called by the first of `names` that any has, or None.

        Among namesakes, the one whose folders end most like one of `folders` is taken.
        """
        for name in names:
            found = [p for p in self._pictures.get(_key(name), ()) if not _same(p, reference)]
            if not found:
                continue
            likeness = [
                # `segment` gives the plain name to the PNG, and a.jpg.png to its namesake.
                (max(_shared_ending(path.parent, f) for f in folders), path.name == reference.name)
                for path in found
            ]
            best = [p for p, like in zip(found, likeness, strict=True) if like == max(likeness)]
            if len(best) > 1:
                raise OtsusegError(f"{reference}: its image could be {best[0]} or {best[1]}")
            return best[0]
        return None


def pair_annotation(annotation: Annotation, index: ImageIndex) -> Reference:
    """Look for the image in the index, in the file itself, at its stated path, then beside it."""
    path, stated = annotation.path, PurePosixPath(annotation.image_path)
    if annotation.unedited:
        raise OtsusegError(f"{path}: {SELF_SCORING}")
    expected = Path(os.path.normpath(path.parent / stated))
    names = (stated.name, stated.stem) if stated.name else (path.stem,)
    if image := index.find(path, names, stated.parent, path.parent):
        return Reference(path, image)
    if annotation.image_data:
        return Reference(path, None)
    for image in (expected, path.parent / stated, path.parent / stated.name):
        if os.path.isfile(image) and not is_labelme(image):
            return Reference(path, image)
    advice = f"nor under {index.root}" if index.root else "name its folder with --images"
    missing = expected if stated.name else "(it states no imagePath)"
    raise OtsusegError(f"{path}: its image {missing} was not found; {advice}")


def pair_mask(path: Path, index: ImageIndex) -> Reference:
    """A mask has its image's name, with any suffix, and perhaps `_mask` before it."""
    if read_stamp(path):
        raise OtsusegError(f"{path}: {SELF_SCORING}")
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise OtsusegError(f"{path}: JPEG blurs a mask's zeros; export the mask as PNG")
    image = index.find(path, (path.stem, MASK_SUFFIX.sub("", path.stem)), path.parent)
    if image is None:
        raise OtsusegError(f"{path}: no image named {path.stem} under {index.root}")
    return Reference(path, image)


def _key(name: str) -> str:
    # macOS stores accents decomposed, and Windows ignores case.
    return unicodedata.normalize("NFC", name).casefold()


def _same(first: Path, second: Path) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _shared_ending(first: PurePath, second: PurePath) -> int:
    pairs = zip(reversed(first.parts), reversed(second.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
