"""The rules by which the cells found in a field are scored against its labelled cells."""

from collections import Counter
from typing import NamedTuple

import numpy as np

NEGATIVE = ("uninfected", "white_cell")


class Spot(NamedTuple):
    """A labelled or a found cell. Every label but those in NEGATIVE means infected."""

    x: float
    y: float
    radius: float
    label: str


def match_cells(labelled: list[Spot], found: list[Spot]) -> dict[int, int]:
    """Pair indices one to one, nearest first, where the found centre is within the radius."""
    truth, guess = (np.array([s[:3] for s in side]).reshape(-1, 3) for side in (labelled, found))
    distances = np.linalg.norm(truth[:, None, :2] - guess[:, :2], axis=2)
    candidates = np.argwhere(distances <= truth[:, 2:]).tolist()
    pairs: dict[int, int] = {}
    for i, j in sorted(candidates, key=lambda pair: distances[tuple(pair)]):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs


def score_field(labelled: list[Spot], found: list[Spot], *, width: int, height: int) -> Counter:
    """Return the counts of one field, which add up over fields.

    Unmatched cells within one median diameter of the edge are dropped, as are labelled white cells
    and their matches. A red cell called white is a miss.
    """
    margin = 2 * np.median([spot.radius for spot in labelled])

    def inner(spot: Spot) -> bool:
        return margin < spot.x < width - margin and margin < spot.y < height - margin

    pairs = match_cells(labelled, found)
    counts: Counter = Counter()
    for i, spot in enumerate(labelled):
        call = found[pairs[i]].label if i in pairs else None
        if spot.label == "white_cell" or (call is None and not inner(spot)):
            continue
        detected = call not in (None, "white_cell")
        counts["matched" if detected else "missed"] += 1
        counts["labelled", spot.label] += 1
        counts["detected", spot.label] += detected
        counts["flagged", spot.label] += call == "infected"
    for j, spot in enumerate(found):
        if j not in pairs.values() and inner(spot) and spot.label != "white_cell":
            counts["extra"] += 1
            counts["flagged", "uninfected"] += spot.label == "infected"
    return counts


def detection_f1(counts: Counter) -> float:
    return 2 * counts["matched"] / (2 * counts["matched"] + counts["missed"] + counts["extra"])
