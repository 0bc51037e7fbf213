"""The finder, the judge, their threshold and their measured errors: one versioned model."""

from dataclasses import asdict, dataclass
from functools import cache, cached_property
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
JUDGE_FEATURES = 128

_REVISION = 1  # Raise it when code changes the cells that are found, or their features.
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

    @cached_property
    def version(self) -> str:
        """Changes with any weight, threshold or rate."""
        parts = (self.settings, self.finder.checksum, self.judge.checksum)
        return f"{self.settings.name}-{fingerprint(*parts)[:8]}"

    @cached_property
    def weights_version(self) -> str:
        """Equal where cells are found alike and get the same features."""
        return fingerprint(_REVISION, self.finder.checksum, self.judge.checksum)[:8]

    def judged(self, windows: Image) -> tuple[Floats, Floats]:
        """(N, 4) probabilities and (N, 128) features. Suspects get the mean of 8 orientations."""
        outputs = self._outputs(windows)
        suspects = _softmax(outputs[:, :4])[:, INFECTED] > _SUSPECT
        sides = (windows[suspects], windows[suspects, ::-1])
        views = [np.rot90(side, turn, (1, 2)) for side in sides for turn in range(4)]
        outputs[suspects] += sum(map(self._outputs, views[1:]))
        outputs[suspects] /= len(views)
        return _softmax(outputs[:, :4]), outputs[:, 4:]

    def _outputs(self, windows: Image) -> Floats:
        outputs = np.empty((len(windows), 4 + JUDGE_FEATURES), np.float32)
        for start in range(0, len(windows), _AT_ONCE):
            batch = {"windows": windows[start : start + _AT_ONCE].astype(np.float32, order="C")}
            parts = self.judge.runtime.run(["logits", "features"], batch)
            outputs[start : start + _AT_ONCE] = np.hstack(parts)
        return outputs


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
