"""``model.json``: everything needed to use a saved model correctly."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from otsuseg.datasets.classes import is_parasite
from otsuseg.errors import OtsusegError
from otsuseg.files import read_json, write_json
from otsuseg.files.stored import StoredFormat, from_record
from otsuseg.images.stamp import method_name
from otsuseg.runs.adaptation import Adaptation, joined
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import with_settings

FORMAT = StoredFormat()
INFO_FILE, ONNX_FILE, KERAS_FILE = "model.json", "model.onnx", "model.keras"

_EARLIER = Recipe(least_batches=0)
"""What a run meant by the settings that it does not have."""


@dataclass(frozen=True)
class LabLimits:
    """How badly a model may do in a laboratory that it has never seen, as shares of cells."""

    least_sensitivity: float
    most_false_positives: float
    most_sure_false_positives: float
    """Healthy cells whose probability reaches ``sure_probability``."""
    sure_probability: float


@dataclass(frozen=True)
class ErrorCounts:
    """What a model gets wrong at its ``field_threshold``, on cells it never learned from."""

    false_positives: int
    negatives: int
    true_positives: int
    positives: int
    on_crops: bool = False
    """Counted on cut-out cells. That leaves out the finder's misses, so ``count`` cannot use it."""
    between_labs: LabLimits | None = None


def errors_from_record(record: dict[str, Any]) -> ErrorCounts:
    limits = record.get("between_labs") and from_record(LabLimits, record["between_labs"])
    return from_record(ErrorCounts, {"on_crops": True} | record | {"between_labs": limits})


@dataclass(frozen=True)
class RunInfo:
    name: str
    """Of its folder when it was trained."""
    classes: tuple[str, ...]
    positive_class: str | None
    threshold: float
    """With two classes, a cell is positive from this probability up."""
    field_threshold: float
    """Likewise in a whole field, where healthy cells far outnumber infected ones."""
    recipe: Recipe
    segmentation_revision: int
    colour: bool
    """Whether it learned from colour pictures, and so must refuse grey ones."""
    single_cells: bool
    """Whether it learned from single cells, and so must refuse other pictures."""
    errors: ErrorCounts | None
    parameters: int | None
    device: str
    versions: dict[str, str]
    ancestors: tuple[str, ...]
    """Names of the runs that it continued from or was taught by."""
    patients: tuple[str, ...]
    """Every patient that it or an ancestor trained or validated on."""
    images: tuple[str, ...]
    """Likewise the digests of pictures that were not split by patient."""
    more_positive_classes: tuple[str, ...] = ()
    """Those that a repeated ``--positive`` named."""
    adaptation: Adaptation | None = None
    """Only in a run that continues the built-in model."""

    def in_field(self, own: NDArray[Any], judge: Sequence[float]) -> NDArray[Any]:
        """Cells' probabilities of infection in ``count``, from the run's and the judge's."""
        return joined(own, judge, self.adaptation.judge_share) if self.adaptation else own

    @property
    def parasite_classes(self) -> list[int]:
        """Those that ``count`` takes as infected: the named ones, and any stage or species."""
        named = (self.positive_class, *self.more_positive_classes)
        several = len(self.classes) > 2
        classes = enumerate(self.classes)
        return [n for n, name in classes if name in named or (several and is_parasite(name))]

    @property
    def drawn(self) -> bool:
        """Whether it learned from drawn cells alone."""
        return bool(self.patients) and all(re.fullmatch(r"drawn\d+", p) for p in self.patients)

    @property
    def positive(self) -> int | None:
        return None if self.positive_class is None else self.classes.index(self.positive_class)


def info_as_dict(info: RunInfo) -> dict[str, Any]:
    # The three copies from the recipe are for people and scripts; the recipe is what is read.
    return {
        "format_version": FORMAT.version,
        "input_size": info.recipe.input.size,
        "segmentation": info.recipe.input.segmentation,
        "seed": info.recipe.seed,
        **asdict(info),
    }


def write_info(folder: Path, info: RunInfo) -> None:
    write_json(folder / INFO_FILE, info_as_dict(info))


def read_info(folder: Path) -> RunInfo:
    path = folder / INFO_FILE
    if not path.is_file():
        raise OtsusegError(f"{folder} is not a finished run: it has no {INFO_FILE}")
    return info_from_dict(read_json(path), source=path)


def info_from_dict(stored: Any, *, source: Path) -> RunInfo:
    try:
        values = dict(FORMAT.upgraded(stored))
        recipe = with_settings(_EARLIER, values["recipe"])
        method = method_name(recipe.input.segmentation, values["segmentation_revision"])
        values["recipe"] = with_settings(recipe, {"segmentation": method})
        values["errors"] = values["errors"] and errors_from_record(values["errors"])
        if values.get("adaptation"):
            values["adaptation"] = from_record(Adaptation, values["adaptation"])
        info = from_record(RunInfo, values)
        possible = 0 <= info.threshold <= 1 and 0 <= info.field_threshold <= 1
        if info.positive_class not in (None, *info.classes) or not possible:
            raise OtsusegError("its positive class or threshold is impossible")
    except KeyError as error:
        raise OtsusegError(f"{source}: the entry {error} is missing") from error
    except (OtsusegError, TypeError, AttributeError) as error:
        raise OtsusegError(f"{source}: not a usable model description: {error}") from error
    return info
