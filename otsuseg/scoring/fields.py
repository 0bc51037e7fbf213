"""The rules by which the cells found in a field are scored against its labelled cells."""

from dataclasses import dataclass

import numpy as np

from otsuseg.labels.marked_cells import Spot

_NOT_SCORED = ("white_cell", "difficult")
_HEALTHY, _PLATELET = "uninfected", "platelet"


@dataclass(frozen=True)
class Match:
    """A marked cell and the found one that is the same. One of the two may be missing."""

    marked: Spot | None
    found: Spot | None

    @property
    def infected(self) -> bool:
        return self.marked is not None and self.marked.label != _HEALTHY

    @property
    def detected(self) -> bool:
        return self.found is not None and self.found.label != "white_cell"

    @property
    def flagged(self) -> bool:
        return self.found is not None and self.found.label == "infected"


@dataclass(frozen=True)
class FieldScores:
    """Counts over any number of fields. A rate is None where it has no denominator."""

    true_positives: int
    positives: int
    false_positives: int
    negatives: int
    detection_f1: float | None

    @property
    def sensitivity(self) -> float | None:
        return self.true_positives / self.positives if self.positives else None

    @property
    def fpr(self) -> float | None:
        return self.false_positives / self.negatives if self.negatives else None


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


def match_field(marked: list[Spot], found: list[Spot], *, width: int, height: int) -> list[Match]:
    """Return what is scored in one field. Found cells are infected, uninfected or white_cell.

    Unmatched cells within one median diameter of the edge are dropped, as are marked white and
    difficult cells and their matches. A red cell called white is a miss.
    """
    marked = [spot for spot in marked if spot.label != _PLATELET]
    margin = 2 * np.median([spot.radius for spot in marked or found] or [0])

    def inner(spot: Spot) -> bool:
        return bool(margin < spot.x < width - margin and margin < spot.y < height - margin)

    pairs = match_cells(marked, found)
    matches = [
        Match(spot, found[pairs[i]] if i in pairs else None)
        for i, spot in enumerate(marked)
        if spot.label not in _NOT_SCORED and (i in pairs or inner(spot))
    ]
    extra = (spot for j, spot in enumerate(found) if j not in pairs.values() and inner(spot))
    return matches + [Match(None, spot) for spot in extra if spot.label != "white_cell"]


def field_scores(matches: list[Match]) -> FieldScores:
    marked = [match for match in matches if match.marked]
    detected = sum(match.detected for match in marked)
    return FieldScores(
        true_positives=sum(match.flagged and match.infected for match in matches),
        positives=sum(match.infected for match in marked),
        false_positives=sum(match.flagged and not match.infected for match in matches),
        negatives=sum(not match.infected for match in marked),
        detection_f1=2 * detected / (detected + len(matches)) if matches else None,
    )
