"""A field's cells, as the model left them, to and from bytes."""

import math
from collections.abc import Sequence

import numpy as np

from otsuseg.smears import Cell, CountedCell, Kind, Label, Stage
from otsuseg.smears.cells import CORNERS

# These orders, and the layout of a row, are part of the stored format.
_KINDS = (Kind.RED_CELL, Kind.WHITE_CELL, Kind.DEBRIS)
_LABELS = (Label.UNINFECTED, Label.INFECTED, Label.WHITE_CELL, Label.DEBRIS, Label.GAMETOCYTE)
_STAGES = (None, Stage.RING, Stage.TROPHOZOITE, Stage.SCHIZONT, Stage.GAMETOCYTE)
_ROW = np.dtype(
    [
        ("numbers", "<f8", 5),  # x, y, radius, the judge's probability and the model's; or NaN
        ("codes", "u1", 3),  # kind, label, stage
        ("outline", "<f2", (CORNERS, 2)),  # from the centre
    ]
)


def pack_cells(cells: Sequence[CountedCell]) -> tuple[bytes, bytes]:
    """The cells, and apart from them their features, which few readers need."""
    rows = [
        (
            (c.cell.x, c.cell.y, c.cell.radius, c.cell.probability, c.probability),
            (_KINDS.index(c.cell.kind), _LABELS.index(c.label), _STAGES.index(c.stage)),
            c.cell.outline - (c.cell.x, c.cell.y),
        )
        for c in cells
    ]
    features = [c.cell.features for c in cells if c.cell.features is not None]
    return np.array(rows, _ROW).tobytes(), np.array(features, "<f2").tobytes()


def unpack_cells(cells: bytes, features: bytes = b"") -> tuple[CountedCell, ...]:
    rows = np.frombuffer(cells, _ROW)
    outlines = (rows["outline"] + rows["numbers"][:, None, :2]).astype(np.float32)
    seen = np.frombuffer(features, "<f2").reshape(len(rows), -1) if features else None
    unpacked = []
    pairs = zip(rows["numbers"].tolist(), rows["codes"].tolist(), strict=True)
    for n, ((x, y, radius, *chances), (kind, label, stage)) in enumerate(pairs):
        own, probability = (None if math.isnan(chance) else chance for chance in chances)
        described = None if seen is None else seen[n]
        cell = Cell(x, y, radius, _KINDS[kind], False, outlines[n], own, described)
        flagged = _LABELS[label] is Label.INFECTED
        unpacked.append(
            CountedCell(
                n + 1, cell, _LABELS[label], probability, flagged=flagged, stage=_STAGES[stage]
            )
        )
    return tuple(unpacked)
