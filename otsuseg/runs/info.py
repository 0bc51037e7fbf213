"""``model.json``: everything needed to use a saved model correctly."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError
from otsuseg.files import read_json, write_json
from otsuseg.files.stored import StoredFormat, from_record
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import with_settings

FORMAT = StoredFormat()
INFO_FILE, ONNX_FILE, KERAS_FILE = "model.json", "model.onnx", "model.keras"


@dataclass(frozen=True)
class ErrorCounts:
    """What a model gets wrong at its ``field_threshold``, on cells it never learned from."""

    false_positives: int
    negatives: int
    true_positives: int
    positives: int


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
        values["recipe"] = with_settings(Recipe(), values["recipe"])
        values["errors"] = values["errors"] and from_record(ErrorCounts, values["errors"])
        info = from_record(RunInfo, values)
        possible = 0 <= info.threshold <= 1 and 0 <= info.field_threshold <= 1
        if info.positive_class not in (None, *info.classes) or not possible:
            raise OtsusegError("its positive class or threshold is impossible")
    except KeyError as error:
        raise OtsusegError(f"{source}: the entry {error} is missing") from error
    except (OtsusegError, TypeError, AttributeError) as error:
        raise OtsusegError(f"{source}: not a usable model description: {error}") from error
    return info
