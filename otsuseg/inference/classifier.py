"""A saved model that takes pictures."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import ImageError, OtsusegError, UsageError
from otsuseg.images import Image, is_gray
from otsuseg.inference.screening import refusal
from otsuseg.runs.info import ONNX_FILE, RunInfo, info_from_dict, read_info
from otsuseg.runs.prepare import prepare_image
from otsuseg.runs.session import Session

BUILT_IN = Path(__file__).with_name("compact")


@dataclass(frozen=True)
class Classifier:
    name: str
    info: RunInfo
    session: Session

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

    def probabilities(self, images: Sequence[Image]) -> NDArray[Any]:
        """(N, classes) for raw RGB pictures of any size, none of which is refused."""
        if not len(images):
            return np.empty((0, len(self.info.classes)), np.float32)
        inputs = np.array([prepare_image(image, self.info.recipe) for image in images])
        return self.session.probabilities(inputs)

    def positive_probability(self, images: Sequence[Image]) -> NDArray[Any]:
        if self.info.positive is None:
            raise UsageError(f"{self.name} has no infected class; train it with --positive")
        return self.probabilities(images)[:, self.info.positive]


def model_folder(model: str | Path | None) -> Path:
    """``None`` means the built-in model, as does ``compact`` unless a folder has that name."""
    if model is None or (str(model) == "compact" and not Path(model).exists()):
        return BUILT_IN
    if not Path(model).exists():
        raise UsageError(f"{model}: no such run folder")
    return Path(model)


def load_classifier(model: str | Path | None = None, *, threads: int = 1) -> Classifier:
    """From a run's folder, or from an ONNX file that ``export`` wrote."""
    path = model_folder(model)
    info = read_info(path) if path.is_dir() else None
    try:
        session = Session((path / ONNX_FILE if info else path).read_bytes(), threads=threads)
        stored = info or json.loads(session.runtime.get_modelmeta().custom_metadata_map["otsuseg"])
    except (OSError, OtsusegError, ValueError) as error:
        raise OtsusegError(f"{path} is damaged, or not a model: {error}") from error
    except KeyError as error:
        raise OtsusegError(f"{path} was not written by export; give the run's folder") from error
    return Classifier(path.resolve().name, info or info_from_dict(stored, source=path), session)
