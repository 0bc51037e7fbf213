"""Segment one file into every wanted output. This runs in the worker processes."""

import errno
import os
import zlib
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from otsuseg.errors import ImageError, OtsusegError
from otsuseg.files import write_bytes
from otsuseg.images import Image, Mask, decode_image, encode_png, read_file
from otsuseg.images.stamp import Stamp, add_stamp, read_stamp, stamp_in
from otsuseg.segmentation import REVISION, apply_mask, find_contours, parasite_mask

SEGMENTED, LABELME = "segmented", "labelme"
_MOST_WAITING_BYTES = 2**18


@dataclass(frozen=True)
class SegmentedFile:
    """What became of one file. With neither a stamp nor an error, it was an output of ours."""

    source: str
    stem: str
    stamp: Stamp | None = None
    error: str = ""
    reused: bool = False
    kept: tuple[Path, ...] = ()
    """Side outputs that were left alone, since a person has made or edited them."""


Steps = Generator[int, None, SegmentedFile]
"""The work on one file. Between steps it yields the bytes it holds; a large file never waits."""


@dataclass(frozen=True)
class Segmenter:
    """The settings of a run.

    Attributes:
        root: The folder that sources are relative to.
        sides: The folder for each wanted kind of side output.
        former: Kinds and folders of side outputs that earlier runs left inside `out`.
        overwrite: Whether a result may go although its source has changed or is gone.
    """

    root: Path
    out: Path
    method: str
    sides: dict[str, Path] = field(default_factory=dict)
    former: tuple[tuple[str, Path], ...] = ()
    overwrite: bool = False

    def __call__(self, names: list[tuple[str, str]]) -> list[SegmentedFile]:
        """Segment a chunk of (source, stem) pairs, taking all of them through one step at a time.

        On small cells that is much quicker than file by file: each step's code stays in the cache.
        """
        outcomes = {}
        running = {pair: self._steps(*pair) for pair in names}
        while running:
            for pair, steps in list(running.items()):
                if outcome := self._advance(steps, *pair):
                    outcomes[pair] = outcome
                    del running[pair]
        return [outcomes[pair] for pair in names]

    def remove_outputs(self, stem: str) -> None:
        """Delete a source's outputs, except any that a person has made or edited."""
        # The segmented image goes last, since a rerun finds stale output by it.
        for kind, folder in (*self.former, *self.sides.items(), (SEGMENTED, self.out)):
            path = _output(kind, folder, stem)
            if _is_ours(kind, path):
                path.unlink()

    def may_replace(self, stamp: Stamp) -> bool:
        """A result may go if it can be made again, since the picture that it came from is here."""
        try:
            return (
                self.overwrite
                or zlib.crc32(read_file(self.root / stamp.source)) == stamp.source_checksum
            )
        except ImageError:
            return False

    def _advance(self, steps: Steps, source: str, stem: str) -> SegmentedFile | None:
        try:
            while next(steps) > _MOST_WAITING_BYTES:
                pass
        except StopIteration as finished:
            return finished.value
        except OtsusegError as error:
            too_long = getattr(error.__cause__, "errno", None) == errno.ENAMETOOLONG
            if not (too_long or isinstance(error, ImageError)):
                raise  # A full or unwritable disk would fail every other file as well.
            if self.overwrite:
                self.remove_outputs(stem)
            return SegmentedFile(source, stem, error=str(error))
        return None

    def _steps(self, source: str, stem: str) -> Steps:
        data = read_file(self.root / source)
        if stamp_in(data):
            return SegmentedFile(source, stem)
        origin = (self.method, REVISION, source, zlib.crc32(data))

        def is_current(stamp: Stamp | None, kind: str) -> bool:
            return stamp is not None and (stamp.kind, *stamp.origin) == (kind, *origin)

        target = _output(SEGMENTED, self.out, stem)
        stamp = read_stamp(target)
        reused = is_current(stamp, SEGMENTED)
        if stamp and not reused:
            if not self.may_replace(stamp):
                raise ImageError(
                    f"{target} was made from another picture of this name; add --overwrite"
                )
            self.remove_outputs(stem)
        sides = {kind: _output(kind, folder, stem) for kind, folder in self.sides.items()}
        due = {kind: path for kind, path in sides.items() if not is_current(read_stamp(path), kind)}
        if reused and not due:
            return SegmentedFile(source, stem, stamp, reused=True)

        yield len(data)
        image = decode_image(data)
        yield image.nbytes
        mask = parasite_mask(image, method=self.method)
        yield image.nbytes
        pixels = cv2.countNonZero(mask.view(np.uint8))
        regions = len(find_contours(mask)) if pixels else 0
        stamp = Stamp(SEGMENTED, *origin, mask.shape[1], mask.shape[0], regions, pixels)
        png = add_stamp(encode_png(apply_mask(image, mask)), stamp)
        yield image.nbytes
        if not (reused or _write_png(target, png, SEGMENTED)):
            raise ImageError(
                f"{target} is in the way: `segment` did not write it, or it was edited"
            )
        kept = tuple(
            path
            for kind, path in due.items()
            if not self._write_side(path, image, mask, replace(stamp, kind=kind))
        )
        return SegmentedFile(source, stem, stamp, reused=reused, kept=kept)

    def _write_side(self, path: Path, image: Image, mask: Mask, stamp: Stamp) -> bool:
        # Imported here, so that plain runs start without Pillow.
        from otsuseg.labels import read_labelme, write_labelme
        from otsuseg.reports.segmentation import overlay, panel

        if (earlier := read_stamp(path)) and not self.may_replace(earlier):
            return False
        if stamp.kind == "masks":
            return _write_picture(path, mask * np.uint8(255), stamp)
        if stamp.kind == "overlays":
            return _write_picture(path, overlay(image, mask), stamp)
        if stamp.kind == "panels":
            return _write_picture(path, panel(image, mask, method=self.method), stamp)
        original = self.root / stamp.source
        on_one_drive = original.drive == path.drive
        image_path = os.path.relpath(original, path.parent) if on_one_drive else original
        if os.path.lexists(path) and not (
            _is_ours(LABELME, path)
            and (self.overwrite or read_labelme(path).image_path == Path(image_path).as_posix())
        ):
            return False
        write_labelme(path, mask, image_path=image_path)
        return True


def _output(kind: str, folder: Path, stem: str) -> Path:
    return folder / (stem + (".json" if kind == LABELME else ".png"))


def _is_ours(kind: str, path: Path) -> bool:
    if kind == LABELME:
        from otsuseg.labels.export import is_untouched

        return is_untouched(path)
    stamp = read_stamp(path)
    return stamp is not None and stamp.kind == kind


def _write_picture(path: Path, picture: Image, stamp: Stamp) -> bool:
    return _write_png(path, add_stamp(encode_png(picture), stamp), stamp.kind)


def _write_png(path: Path, png: bytes, kind: str) -> bool:
    """Write it and return True, unless that would overwrite someone else's file."""
    if os.path.lexists(path) and not _is_ours(kind, path):
        # A power cut or a broken copy leaves the first part of our own file.
        is_short = path.is_file() and path.stat().st_size < len(png)
        if not (is_short and png.startswith(path.read_bytes())):
            return False
    write_bytes(path, png)
    return True
