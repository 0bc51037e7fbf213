"""A saved model that takes pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import ImageError, OtsusegError, UsageError
from otsuseg.images import Image, is_gray
from otsuseg.inference.screening import refusal
from otsuseg.runs.info import ONNX_FILE, RunInfo, read_info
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
    """A run's folder. ``None`` means the built-in model, as does ``compact`` if no folder has that name."""
    if model is None or (str(model) == "compact" and not Path(model).exists()):
        return BUILT_IN
    if not Path(model).exists():
        raise UsageError(f"{model}: no such run folder")
    return Path(model)


def load_classifier(model: str | Path | None = None, *, threads: int = 1) -> Classifier:
    folder = model_folder(model)
    info = read_info(folder)
    try:
        session = Session((folder / ONNX_FILE).read_bytes(), threads=threads)
    except (OSError, OtsusegError) as error:
        raise OtsusegError(f"{folder} is damaged: {error}") from error
    return Classifier(folder.resolve().name, info, session)
