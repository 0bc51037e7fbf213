"""A saved model that takes pictures."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.classes import Stage, stage_named
from otsuseg.errors import ImageError, OtsusegError, UsageError
from otsuseg.images import Image, is_gray
from otsuseg.inference.field_model import BUILT_IN, read_field_settings
from otsuseg.inference.screening import refusal
from otsuseg.inference.session import Session
from otsuseg.inference.taught import FILE as TAUGHT_FILE
from otsuseg.inference.taught import Taught, read_taught
from otsuseg.runs.info import ONNX_FILE, RunInfo, info_from_dict, read_info
from otsuseg.runs.prepare import prepare_image

_SUSPECT = 0.3


@dataclass(frozen=True)
class Classifier:
    name: str
    info: RunInfo
    session: Session
    built_in: bool = False
    """Then the judge of `built_in_field_model` takes its place in whole fields."""
    taught: Taught | None = None
    """What that judge has been taught about a laboratory."""

    def prepare(
        self, image: Image, *, segmented_with: str | None = None, screen: bool = False
    ) -> Image:
        """The model's input; ``ImageError`` if it should give no verdict on this picture.

        ``screen`` also refuses what is not one usable cell.
        """
        if segmented_with is None:
            if screen and self.info.single_cells and (reason := refusal(image)):
                raise ImageError(reason)
            if self.info.colour and is_gray(image):
                raise ImageError("a grey picture; this model learned from the stain's colour")
        return prepare_image(image, self.info.recipe, segmented_with=segmented_with)

    @property
    def stages(self) -> tuple[Stage, ...]:
        """Those that it can name."""
        named = self.taught.stages if self.taught else self._class_stages
        return tuple(stage for stage in Stage if stage in named)

    def judged(self, crops: Sequence[Image]) -> tuple[NDArray[Any], list[Stage | None]]:
        """The probability of infection and the likeliest stage of a field's cells."""
        if not len(crops):
            return np.empty(0, np.float32), []
        inputs = np.array([prepare_image(crop, self.info.recipe) for crop in crops])
        parasites = self._with_second_look(inputs)[:, self.info.parasite_classes]
        return parasites.sum(axis=1), [self._class_stages[n] for n in parasites.argmax(axis=1)]

    @cached_property
    def _class_stages(self) -> list[Stage | None]:
        return [stage_named(self.info.classes[n]) for n in self.info.parasite_classes]

    def _with_second_look(self, inputs: NDArray[Any]) -> NDArray[Any]:
        """(N, classes); suspects get the mean of their 8 orientations.

        Few cells are suspect, so this costs little, and a chance flag seldom survives it.
        """
        probabilities = self.session.probabilities(inputs)
        turns = self.info.recipe.augmentation
        if inputs.ndim != 4 or turns.rotation < 180:
            return probabilities
        suspects = probabilities[:, self.info.parasite_classes].sum(axis=1) > _SUSPECT
        if suspects.any():
            sides = (inputs[suspects], inputs[suspects, ::-1])
            views = [np.rot90(side, turn, (1, 2)) for side in sides for turn in range(4)]
            logits = np.mean([np.log(self.session.probabilities(v) + 1e-30) for v in views], axis=0)
            probabilities[suspects] = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        return probabilities


def model_folder(model: str | Path | None) -> Path:
    """``None`` means the built-in model, as does ``compact`` unless a folder has that name."""
    if model is None or (str(model) == "compact" and not Path(model).exists()):
        return BUILT_IN
    if not Path(model).exists():
        raise UsageError(f"{model}: no such run folder")
    return Path(model)


def load_classifier(model: str | Path | None = None, *, threads: int = 1) -> Classifier:
    """From a run's folder, a taught model's, or an ONNX file that ``export`` wrote."""
    path = model_folder(model)
    if (path / TAUGHT_FILE).is_file():
        base, taught = load_classifier(threads=threads), read_taught(path)
        described = replace(base.info, errors=taught.errors)
        return replace(base, name=path.resolve().name, info=described, taught=taught)
    info = read_info(path) if path.is_dir() else None
    try:
        session = Session((path / ONNX_FILE if info else path).read_bytes(), threads=threads)
        stored = info or json.loads(session.runtime.get_modelmeta().custom_metadata_map["otsuseg"])
    except (OSError, OtsusegError, ValueError) as error:
        raise OtsusegError(f"{path} is damaged, or not a model: {error}") from error
    except KeyError as error:
        raise OtsusegError(f"{path} was not written by export; give the run's folder") from error
    info = info or info_from_dict(stored, source=path)
    if built_in := path.resolve() == BUILT_IN.resolve():
        fields = read_field_settings(BUILT_IN)
        info = replace(info, field_threshold=fields.threshold, errors=fields.errors)
    return Classifier(path.resolve().name, info, session, built_in)
