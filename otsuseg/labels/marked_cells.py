"""Cells that people have marked in fields: a table with `image,x,y,radius,label`."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from otsuseg.errors import OtsusegError
from otsuseg.files import read_table


class Spot(NamedTuple):
    """A marked or a found cell, in pixels of the upright picture."""

    x: float
    y: float
    radius: float
    label: str
    probability: float | None = None


def read_marked_cells(path: Path) -> dict[str, list[Spot]]:
    """Return each image's cells, with labels in lower case."""
    fields = defaultdict(list)
    for row in read_table(path, ["image", "x", "y", "radius", "label"]):
        try:
            x, y, radius = (float(row[key].replace(",", ".")) for key in ("x", "y", "radius"))
        except ValueError as error:
            raise OtsusegError(f"{path}: a cell of {row['image']}: {error}") from error
        fields[row["image"]].append(Spot(x, y, radius, "_".join(row["label"].lower().split())))
    return dict(fields)
