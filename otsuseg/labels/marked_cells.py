"""Cells that people have marked in fields: a table with `image,x,y,label`, and perhaps more."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from otsuseg.errors import OtsusegError
from otsuseg.files import read_table
from otsuseg.files.tables import FILE_NAME, Spellings, parse_number

CELL_SPELLINGS = {
    "image": FILE_NAME,
    "sample": Spellings(("(sample|specimen|slide)( ?(id|name))?",)),
    "x": Spellings(("(cent(re|er|roid) )?x( px| cent(re|er))?",)),
    "y": Spellings(("(cent(re|er|roid) )?y( px| cent(re|er))?",)),
    "label": Spellings(("class(ification)?|category",)),
    "stage": Spellings(("(life cycle |parasite )?stages?",)),
}
NO_LABEL = ("", "?", "difficult", "unsure", "unknown", "skip")


class Spot(NamedTuple):
    """A marked or a found cell, in pixels of the upright picture."""

    x: float
    y: float
    radius: float
    label: str
    probability: float | None = None
    stage: str | None = None


def read_marked_cells(path: Path) -> dict[str, list[Spot]]:
    """Return each image's cells, with labels in lower case. A radius that is not given is 0."""
    fields = defaultdict(list)
    for row in read_table(path, ["image", "x", "y", "label"], spellings=CELL_SPELLINGS):
        try:
            x, y, radius = map(parse_number, (row["x"], row["y"], row.get("radius") or "0"))
        except ValueError as error:
            raise OtsusegError(f"{path}: a cell of {row['image']}: {error}") from error
        label = "_".join(row["label"].lower().split())
        fields[row["image"]].append(Spot(x, y, radius, label, stage=row.get("stage") or None))
    return dict(fields)
