"""An explanation as pictures: the cell, its Otsu outline, and a heat map or feature maps."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.explanations.explainer import Explanation
from otsuseg.explanations.facts import percent_text
from otsuseg.images import Image, resized
from otsuseg.segmentation import find_contours

_SIDE, _GAP = 320, 16
_MOST_FEATURES = 36
_BLACK, _WHITE, _YELLOW, _INK = (0, 0, 0), (255, 255, 255), (255, 221, 0), (28, 35, 48)
METHOD_TITLES = {"gradcam": "Grad-CAM", "lime": "LIME", "features": "First-layer feature maps"}


def panels(explanation: Explanation) -> dict[str, Image]:
    """`picture`, `outline` and `map`, each RGB uint8 and 320 px on its longer side."""
    picture = resized(explanation.image, _SIDE / max(explanation.stain.shape))
    outline = picture.copy()
    stain = cv2.resize(explanation.stain.view(np.uint8) * 255, picture.shape[1::-1])
    contours = find_contours(cv2.blur(stain, (5, 5)) > 110)
    for colour, thickness in ((_BLACK, 4), (_YELLOW, 2)):
        cv2.polylines(outline, contours, True, colour, thickness, cv2.LINE_AA)
    if explanation.features is not None:
        third = _feature_grid(explanation.features)
    else:
        third = _heat_overlay(picture, explanation)
    return {"picture": picture, "outline": outline, "map": third}


def explanation_figure(explanation: Explanation) -> Image:
    """The panels side by side under the verdict."""
    facts = explanation.facts
    figure = np.full((_SIDE + 116, 3 * (_SIDE + _GAP) + _GAP, 3), 255, np.uint8)
    chance = f"probability of {facts.target}: {percent_text(facts.probability)}"
    _write(figure, f"{facts.label} ({chance})", _GAP, 34, 22)
    marks = ", + at its peak" if facts.peak else ""
    titles = ("Picture", "Otsu outline", METHOD_TITLES[explanation.method] + marks)
    for column, (title, panel) in enumerate(zip(titles, panels(explanation).values(), strict=True)):
        left, (height, width) = _GAP + column * (_SIDE + _GAP), panel.shape[:2]
        figure[52 : 52 + height, left : left + width] = panel
        _write(figure, title, left, _SIDE + 76, 16)
    _write(figure, "For research only: not a diagnostic device.", _GAP, _SIDE + 104, 13)
    return figure


def _heat_overlay(picture: Image, explanation: Explanation) -> Image:
    """Brightness carries the value, so the map reads without colour."""
    facts, size = explanation.facts, picture.shape[1::-1]
    # Every map has a warmest place. In a cell that is far from the verdict it must not glow.
    strength = min(1, facts.probability / facts.threshold) if facts.threshold else 1
    levels = cv2.convertScaleAbs(cv2.resize(explanation.heat, size), alpha=255 * strength)
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    overlay = cv2.addWeighted(grey, 0.45, colours, 0.7, 0)
    if facts.peak:
        scale = size[0] / explanation.stain.shape[1]
        point = int((facts.peak.x + 0.5) * scale), int((facts.peak.y + 0.5) * scale)
        for colour, length, thickness in ((_WHITE, 16, 4), (_BLACK, 16, 2)):
            cv2.drawMarker(overlay, point, colour, cv2.MARKER_CROSS, length, thickness)
    return overlay


def _feature_grid(features: NDArray[Any]) -> Image:
    """The maps that vary most, in the layer's order and each on its own scale."""
    chosen = features[np.sort(np.argsort(-features.std(axis=(1, 2)))[:_MOST_FEATURES])]
    columns = math.ceil(math.sqrt(len(chosen)))
    pitch = (_SIDE + 2) // columns
    grid = np.full((_SIDE, _SIDE, 3), 255, np.uint8)
    for number, feature in enumerate(chosen):
        levels = cv2.normalize(feature, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        tile = cv2.applyColorMap(cv2.resize(levels, (pitch - 2,) * 2), cv2.COLORMAP_VIRIDIS)
        top, left = (pitch * index for index in divmod(number, columns))
        grid[top : top + pitch - 2, left : left + pitch - 2] = tile[..., ::-1]
    return grid


def _write(figure: Image, text: str, x: int, y: int, pixels: int) -> None:
    cv2.putText(figure, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, pixels / 28, _INK, 1, cv2.LINE_AA)
