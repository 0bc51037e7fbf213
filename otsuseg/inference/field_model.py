"""The finder, the judge, their threshold and their measured errors: one versioned model."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from otsuseg.files import read_json, write_json
from otsuseg.files.stored import StoredFormat, fingerprint, from_record
from otsuseg.images import Floats, Image
from otsuseg.inference.session import Session
from otsuseg.runs.info import ErrorCounts, errors_from_record

BUILT_IN = Path(__file__).with_name("compact")
SETTINGS_FILE, FINDER_FILE, JUDGE_FILE = "fields.json", "finder.onnx", "judge.onnx"
FORMAT = StoredFormat()
HEALTHY, INFECTED, WHITE, DEBRIS = range(4)
"""The judge's classes."""

_AT_ONCE = 12  # A batch of this size stays in the processor's cache.
_SUSPECT = 0.15


@dataclass(frozen=True)
class FieldSettings:
    name: str
    threshold: float
    """A cell is infected from this probability up."""
    errors: ErrorCounts | None


@dataclass(frozen=True)
class FieldModel:
    settings: FieldSettings
    finder: Session
    judge: Session

    @property
    def version(self) -> str:
        """Changes with any weight, threshold or rate."""
        parts = (self.settings, self.finder.checksum, self.judge.checksum)
        return f"{self.settings.name}-{fingerprint(*parts)[:8]}"

    def probabilities(self, windows: Image) -> Floats:
        """(N, 4) for the judge's windows. Suspects get the mean of their 8 orientations."""
        logits = self._logits(windows)
        suspects = _softmax(logits)[:, INFECTED] > _SUSPECT
        sides = (windows[suspects], windows[suspects, ::-1])
        views = [np.rot90(side, turn, (1, 2)) for side in sides for turn in range(4)]
        logits[suspects] += sum(map(self._logits, views[1:]))
        logits[suspects] /= len(views)
        return _softmax(logits)

    def _logits(self, windows: Image) -> Floats:
        logits = np.empty((len(windows), 4), np.float32)
        for start in range(0, len(windows), _AT_ONCE):
            batch = {"windows": windows[start : start + _AT_ONCE].astype(np.float32, order="C")}
            logits[start : start + _AT_ONCE] = self.judge.runtime.run(["logits"], batch)[0]
        return logits


@cache
def built_in_field_model() -> FieldModel:
    # One thread each: fields are worked on side by side, which keeps the cores busier.
    finder, judge = (Session((BUILT_IN / name).read_bytes()) for name in (FINDER_FILE, JUDGE_FILE))
    return FieldModel(read_field_settings(BUILT_IN), finder, judge)


def read_field_settings(folder: Path) -> FieldSettings:
    record = FORMAT.upgraded(read_json(folder / SETTINGS_FILE))
    errors = record["errors"] and errors_from_record(record["errors"])
    return from_record(FieldSettings, record | {"errors": errors})


def write_field_settings(folder: Path, settings: FieldSettings) -> None:
    write_json(folder / SETTINGS_FILE, {"format_version": FORMAT.version, **asdict(settings)})


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
