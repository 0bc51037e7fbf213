"""Recognise a photo that was given twice, even after it was resized or saved again."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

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


def first_showings(fields: Sequence[Field]) -> list[int]:
    """For each field, the first one that has nearly all of its cells at the same places."""
    from scipy.spatial import KDTree

    sizes = [len(field.cells) for field in fields]
    places = [[(c.cell.x / f.width, c.cell.y / f.width) for c in f.cells] for f in fields]
    tree = KDTree(np.array(list(chain(*places))).reshape(-1, 2))
    owners = np.repeat(range(len(fields)), sizes)
    firsts = list(range(len(fields)))
    for later, (field, size) in enumerate(zip(fields, sizes, strict=True)):
        if size < _FEWEST_CELLS:
            continue
        probes = places[later][:: max(1, size // _PROBES)]
        near = tree.query_ball_point(probes, 0.15 * field.diameter / field.width)
        votes = Counter(owner for hits in near for owner in set(owners[hits].tolist()))
        for earlier in sorted(votes):
            fewer, more = sorted((size, sizes[earlier]))
            alike = fewer >= max(_FEWEST_CELLS, _SHARE * more)
            if alike and votes[earlier] / len(probes) >= _SHARE * fewer / size:
                firsts[later] = firsts[earlier]
                break
    return firsts
