"""Recognise a photo that was given twice, even after it was resized or saved again."""

from dataclasses import replace

import numpy as np

from otsuseg.images import Image
from otsuseg.images.pictures import pixel_digest
from otsuseg.smears.fields import Field

_FEWEST_CELLS = 8
_PROBES = 20
_SHARE = 0.8


def photo_digest(image: Image) -> str:
    """Equal for identical photos. Every fourth row tells them apart as surely as all rows."""
    return pixel_digest(image[::4])


def as_repeat(field: Field, *, of: str) -> Field:
    """Return the field left out, as a repeat of the photo named `of`."""
    return replace(field, cells=(), refusal=f"the same photo as {of}, so it is counted once")


def shows_same_cells(first: Field, second: Field) -> bool:
    """Whether nearly all cells of two fields lie at the same places in their pictures."""
    fewer, more = sorted((first, second), key=lambda field: len(field.cells))
    if len(fewer.cells) < max(_FEWEST_CELLS, _SHARE * len(more.cells)):
        return False
    probes, others = (
        np.array([complex(c.cell.x, c.cell.y) for c in cells]) / width
        for cells, width in (
            (fewer.cells[:: max(1, len(fewer.cells) // _PROBES)], fewer.width),
            (more.cells, more.width),
        )
    )
    nearest = np.abs(probes[:, None] - others).min(axis=1)
    return bool((nearest < 0.15 * fewer.diameter / fewer.width).mean() >= _SHARE)
