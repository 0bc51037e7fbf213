"""What was measured about one verdict, and the plain sentences that say it."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Mask

_DOUBTFUL_ODDS = 9
_REGIONS_NAMED = 3
# In radii of the cell.
_CENTRE, _RIM, _BESIDE = 0.3, 0.7, 0.15
_DIRECTIONS = (
    *("right", "lower right", "bottom", "lower left"),
    *("left", "upper left", "top", "upper right"),
)


@dataclass(frozen=True)
class Region:
    """One stained region. `x` and `y` are its centre in the upright picture."""

    x: int
    y: int
    pixels: int
    percent_of_cell: float
    place: str


@dataclass(frozen=True)
class Peak:
    """The hottest point of a heat map, and where it lies against the stained regions."""

    x: int
    y: int
    place: str
    stain: Literal["on", "beside", "away"]


@dataclass(frozen=True)
class Facts:
    """Everything that the text may say.

    Attributes:
        label: The verdict, a class of the model.
        target: The class that `probability` and the heat map are about: the infected one of two
            classes, and otherwise the verdict.
        threshold: From which probability `target` is the verdict; None if the likeliest wins.
        regions: Largest first.
        peak: None without a heat map, if that is empty, or if `target` is not the verdict.
    """

    label: str
    target: str
    probability: float
    threshold: float | None
    regions: tuple[Region, ...]
    peak: Peak | None

    @property
    def doubtful(self) -> bool:
        return is_doubtful(self.probability, 0.5 if self.threshold is None else self.threshold)


def is_doubtful(probability: float, threshold: float) -> bool:
    """Whether the odds are within a factor of nine of the threshold's: 10% to 90% around 50%."""
    own, limit = probability * (1 - threshold), threshold * (1 - probability)
    return max(own, limit) <= _DOUBTFUL_ODDS * min(own, limit)


def regions_in_cell(stain: Mask, cell: Mask) -> tuple[Mask, tuple[Region, ...]]:
    """Keep the regions of an (H, W) mask that lie largely in the cell, and measure them."""
    count, pieces, stats, centres = cv2.connectedComponentsWithStats(stain.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    inside = np.bincount(pieces[cell], minlength=count)
    own = 4 * inside >= np.maximum(areas, 1)
    own[0] = False
    regions = [
        Region(round(x), round(y), pixels, 100 * within / int(cell.sum()), _place(x, y, cell))
        for (x, y), pixels, within in zip(
            centres[own].tolist(), areas[own].tolist(), inside[own].tolist(), strict=True
        )
    ]
    return own[pieces], tuple(sorted(regions, key=lambda region: -region.percent_of_cell))


def find_peak(heat: NDArray[Any], stain: Mask, cell: Mask) -> Peak | None:
    """The middle of the hottest patch of an (H, W) map; None if nothing is warm."""
    if not heat.max() > 0:
        return None
    hottest = np.pad(heat == heat.max(), 1).astype(np.uint8)
    x, y = cv2.minMaxLoc(cv2.distanceTransform(hottest, cv2.DIST_L2, 3)[1:-1, 1:-1])[3]
    rows, columns = stain.nonzero()
    gap = np.hypot(columns - x, rows - y).min(initial=np.inf) / np.sqrt(cell.sum() / np.pi)
    return Peak(x, y, _place(x, y, cell), "away" if gap > _BESIDE else "beside" if gap else "on")


def plain_text(facts: Facts) -> str:
    """A few sentences made from the facts alone."""
    sentences = [_verdict(facts), _stain(facts.regions)]
    if facts.doubtful:
        sentences.insert(1, "This is a close call.")
    if facts.peak:
        relation = {
            "on": "on a stained region, so they agree",
            "beside": "just beside a stained region, so they roughly agree",
            "away": "away from any stained region, so check the cell by eye",
        }
        sentences.append(f"The heat map peaks {facts.peak.place}, {relation[facts.peak.stain]}.")
    elif facts.label != facts.target and facts.regions:
        sentences.append("The model does not take that stain for a parasite, so check it by eye.")
    return " ".join(sentences)


def percent_text(probability: float) -> str:
    """Never 0% or 100%, which no model can know."""
    if probability < 0.001:
        return "under 0.1%"
    return "over 99.9%" if probability > 0.999 else f"{probability:.1%}"


def _verdict(facts: Facts) -> str:
    opening, chance = f"The model calls this cell {facts.label}.", percent_text(facts.probability)
    if facts.threshold is None:
        return f"{opening} Its probability is {chance}."
    limit = f"{100 * facts.threshold:.3g}%"
    return f"{opening} The probability of infection is {chance}, against a threshold of {limit}."


def _stain(regions: tuple[Region, ...]) -> str:
    if not regions:
        return "Otsu segmentation finds no stained region."
    parts = [f"{r.percent_of_cell:.1f}% of the cell {r.place}" for r in regions[:_REGIONS_NAMED]]
    found = f"Otsu segmentation finds {len(regions)} stained region{'s' * (len(regions) > 1)}"
    if len(regions) > _REGIONS_NAMED:
        return f"{found}; the largest cover {', '.join(parts[:-1])} and {parts[-1]}."
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"{found}, covering {listed}."


def _place(x: float, y: float, cell: Mask) -> str:
    moments = cv2.moments(cell.view(np.uint8), binaryImage=True)
    area = moments["m00"]
    offset = complex(x - moments["m10"] / area, y - moments["m01"] / area) / np.sqrt(area / np.pi)
    if abs(offset) < _CENTRE:
        return "at the centre"
    direction = _DIRECTIONS[round(float(np.angle(offset)) / (np.pi / 4)) % 8]
    return f"near the {direction} rim" if abs(offset) > _RIM else f"towards the {direction}"
