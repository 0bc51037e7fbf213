"""What `teach` learns: small linear heads on the built-in judge's features, stored as JSON."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.classes import Stage
from otsuseg.errors import OtsusegError
from otsuseg.files import read_json, write_json
from otsuseg.files.stored import StoredFormat, fingerprint, from_record
from otsuseg.inference.field_model import built_in_field_model
from otsuseg.runs.info import ErrorCounts, errors_from_record

FILE = "taught.json"
FORMAT = StoredFormat()
_SUREST = 1e-4

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Taught:
    """Each list of weights has one for each feature, and then a constant."""

    base: str
    """The `weights_version` of the finder and judge whose features these are."""
    weights: tuple[float, ...]
    """Of what is added to the judge's log odds."""
    most_change: float
    """Of those odds, either way."""
    stage_weights: dict[str, list[float]]
    errors: ErrorCounts | None

    @cached_property
    def version(self) -> str:
        return fingerprint(asdict(self))[:8]

    @property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(map(Stage, self.stage_weights))

    def probabilities(self, features: NDArray[Any], built_in: NDArray[Any]) -> Numbers:
        change = linear(features, np.array(self.weights)).clip(-self.most_change, self.most_change)
        return np.where(change, (1 + np.tanh((log_odds(built_in) + change) / 2)) / 2, built_in)

    def stage_of(self, features: NDArray[Any]) -> list[Stage | None]:
        if not self.stages:
            return [None] * len(features)
        scores = linear(features, np.array(list(self.stage_weights.values())).T)
        return [self.stages[best] for best in scores.argmax(axis=1)]


def linear(features: NDArray[Any], weights: Numbers) -> Numbers:
    return np.asarray(features.astype(float) @ weights[:-1] + weights[-1])


def log_odds(probabilities: Any) -> Numbers:
    bounded = np.clip(np.asarray(probabilities, float), _SUREST, 1 - _SUREST)
    return np.asarray(np.log(bounded / (1 - bounded)))


def write_taught(folder: Path, taught: Taught) -> None:
    write_json(folder / FILE, {"format_version": FORMAT.version, **asdict(taught)})


def read_taught(folder: Path) -> Taught:
    try:
        record = FORMAT.upgraded(read_json(folder / FILE))
        errors = record["errors"] and errors_from_record(record["errors"])
        taught = from_record(Taught, record | {"errors": errors})
        weights = np.array([taught.weights, *map(taught.stage_weights.get, taught.stages)], float)
        if not (np.isfinite(weights).all() and taught.most_change >= 0):
            raise ValueError("a weight is not a number")
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise OtsusegError(f"{folder / FILE} is damaged: {error}") from error
    if taught.base != built_in_field_model().weights_version:
        raise OtsusegError(
            f"{folder} was taught with another built-in model; count its photos and teach again"
        )
    return taught
