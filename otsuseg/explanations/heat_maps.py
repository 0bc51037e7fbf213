"""Look inside a network: Grad-CAM and the first layer's feature maps."""

from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.exporting.extra_outputs import CLASS_MAPS, FIRST_LAYER, METADATA_KEY, switched_on
from otsuseg.images import Image
from otsuseg.inference.classifier import Classifier
from otsuseg.inference.session import Session
from otsuseg.runs.info import KERAS_FILE, ONNX_FILE
from otsuseg.runs.recipe import is_own_network

# Each view is a shift in x and y, in steps of the last map, and an OpenCV flip code. The shifts
# sample between that map's few places; the flips cancel its lean to one side.
_VIEWS = (
    (0, 0, None),
    (0.25, 0.25, -1),
    (-0.25, 0.25, 0),
    (0.25, -0.25, 1),
    (-0.375, -0.125, None),
    (-0.125, -0.375, -1),
    (0.375, 0, 0),
    (0, 0.375, 1),
)


class NetworkMaps:
    """The maps of one saved model. `folder` is where `classifier` was loaded from."""

    def __init__(self, classifier: Classifier, folder: Path) -> None:
        self._classifier, self._folder = classifier, folder
        self._session, self._outputs = None, set()
        metadata = classifier.session.runtime.get_modelmeta().custom_metadata_map
        if METADATA_KEY in metadata and folder.is_dir():
            graph = switched_on((folder / ONNX_FILE).read_bytes(), metadata[METADATA_KEY])
            self._session = Session(graph).runtime
            self._outputs = {output.name for output in self._session.get_outputs()}

    @property
    def has_first_layer(self) -> bool:
        return FIRST_LAYER in self._outputs

    @property
    def has_grad_cam(self) -> bool:
        """Whether it can be had from this model with what is installed."""
        with_keras = (self._folder / KERAS_FILE).is_file() and find_spec("keras") is not None
        is_own = is_own_network(self._classifier.info.recipe.network.model)
        has_maps = self.has_first_layer or not is_own  # A user's may have no convolution.
        return CLASS_MAPS in self._outputs or (with_keras and has_maps)

    def first_layer(self, prepared: Image) -> NDArray[Any]:
        """(filters, h, w) float32 for one result of `Classifier.prepare`."""
        if not self.has_first_layer:
            raise UsageError("feature maps need the run folder of a network; use --method lime")
        return self._run(FIRST_LAYER, prepared[None])[0]

    def grad_cam(self, prepared: Image, target: int) -> NDArray[Any]:
        """(size, size) float32, zero or more: what speaks for class `target` against the rest."""
        count = len(self._classifier.info.classes)
        contrast = np.where(np.arange(count) == target, 1, -1 / (count - 1)).astype(np.float32)
        size = prepared.shape[:2]
        if CLASS_MAPS not in self._outputs:
            return cv2.resize(self._gradients(prepared[None], contrast)[0], size).clip(0)
        first = self._run(CLASS_MAPS, prepared[None])
        step = size[0] / first.shape[1]
        moves = [_move(size[0], x * step, y * step, flip) for x, y, flip in _VIEWS]
        views = [_warp(prepared, move, cv2.INTER_NEAREST) for move in moves[1:]]
        maps = np.concatenate([first, self._run(CLASS_MAPS, np.array(views))]) @ contrast
        back = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        restored = [
            _warp(cv2.resize(one, size, interpolation=cv2.INTER_CUBIC), move, back)
            for one, move in zip(maps, moves, strict=True)
        ]
        return np.mean(restored, axis=0).clip(0)

    def _run(self, output: str, inputs: NDArray[Any]) -> NDArray[Any]:
        assert self._session is not None
        return self._session.run([output], {"image": inputs.astype(np.float32)})[0]

    @cached_property
    def _gradients(self) -> Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]:
        if not (self._folder / KERAS_FILE).is_file():
            raise UsageError(f"Grad-CAM needs a run folder with {KERAS_FILE}; use --method lime")
        from otsuseg.extras import start_keras

        try:
            start_keras()
        except OtsusegError as error:
            raise OtsusegError(f"Grad-CAM for this model: {error}; or use --method lime") from error
        from otsuseg.explanations.gradients import grad_cam_of
        from otsuseg.networks import load_network

        return grad_cam_of(load_network(self._folder / KERAS_FILE))


def _move(side: int, x: float, y: float, flip: int | None) -> NDArray[Any]:
    """The affine matrix of a flip and a shift by whole pixels."""
    across, down = (-1 if flip in codes else 1 for codes in ((1, -1), (0, -1)))
    left, top = round(x) + (side - 1) * (across < 0), round(y) + (side - 1) * (down < 0)
    return np.array([[across, 0, left], [0, down, top]], np.float32)


def _warp(picture: NDArray[Any], move: NDArray[Any], flags: int) -> NDArray[Any]:
    size = picture.shape[:2]
    return cv2.warpAffine(picture, move, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
