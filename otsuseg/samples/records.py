"""What the store knows of a sample and of a photo, apart from cells and corrections."""

import json
import secrets
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from otsuseg.files.stored import from_record
from otsuseg.inference import Classifier
from otsuseg.runs.info import ErrorCounts

OWNER = ""
"""Whose samples are those of `count`, and of the link that `serve` prints."""
NOT_COUNTED = "not counted yet: the count or the upload has not finished"
REMOVED = "a person removed it"


@dataclass(frozen=True)
class Sample:
    name: str
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    created: float = field(default_factory=time.time)
    owner: str = OWNER
    counted_as: str | None = None
    """The name that `count` gave it, which a person may since have changed."""
    model: str = ""
    """The name of the model that was last asked to count it."""
    is_control: bool = False
    control: str | None = None
    """The id of its negative slide."""
    red_cells_per_ul: float | None = None
    culture: bool = False
    diameter: float | None = None
    """For photos that are uploaded next."""
    manual_percent: float | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """The other columns of its sheet."""
    exports: tuple[str, ...] = ()
    keep_seconds: float | None = None
    """It is deleted this long after its owner's last request."""
    kept_files: tuple[str, ...] = ()
    """Its tables and reports from an earlier release."""
    photos_added: int = 0
    revision: int = 0
    """Rises by one with each change."""


@dataclass(frozen=True)
class Photo:
    name: str
    id: int = 0
    number: int = 0
    """Within its sample, from 1. None is given twice."""
    order: int = 0
    digest: str = ""
    """Of the file. A file with another digest is never taken for this photo."""
    pixels: str = ""
    """Equal for identical pictures."""
    paths: tuple[str, ...] = ()
    """Where the file was: relative to the results folder, and perhaps absolute."""
    uploaded: bool = False
    """Whether the results folder holds the only copy."""
    by_count: bool = True
    """False for one that was added in the web app."""
    size: int = 0
    refusal: str | None = NOT_COUNTED
    removed: bool = False
    width: int = 0
    height: int = 0
    diameter: float = 0
    given_diameter: float | None = None
    finder: str = ""
    """The `weights_version` of the model that found its cells."""
    model: str = ""
    """The version of the `Judge`."""


@dataclass(frozen=True)
class Judge:
    """What a count needs to know of the model that made it, which may be long gone."""

    name: str
    threshold: float
    errors: ErrorCounts | None
    drawn: bool = False
    stages: tuple[str, ...] = ()
    taught: bool = False
    controlled: bool = False
    """Whether `errors` already hold the false positives of a control."""


def judge_of(classifier: Classifier) -> Judge:
    info, taught = classifier.info, bool(classifier.taught)
    return Judge(
        classifier.name, info.field_threshold, info.errors, info.drawn, classifier.stages, taught
    )


def as_json(record: Any) -> str:
    return json.dumps(asdict(record))


def from_json[Stored](kind: type[Stored], text: str, **columns: object) -> Stored:
    return from_record(kind, json.loads(text) | columns)
