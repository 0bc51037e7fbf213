"""One picture's verdict, with its outline, heat map and text."""

import logging
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.cells.isolation import cell_mask, cut_out
from otsuseg.cells.window import stain_window
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.explanations.facts import Facts, find_peak, plain_text, regions_in_cell
from otsuseg.explanations.heat_maps import NetworkMaps
from otsuseg.explanations.lime import lime_weights
from otsuseg.explanations.rewording import LanguageModel
from otsuseg.images import Image, Mask
from otsuseg.inference.classifier import load_classifier, model_folder
from otsuseg.runs.prepare import prepare_image
from otsuseg.scoring.predictions import decide
from otsuseg.segmentation import apply_mask, parasite_mask, segment_image
from otsuseg.segmentation.masking import kept_pixels

METHODS = ("gradcam", "lime", "features")
_LIME_SIDE = 256


@dataclass(frozen=True)
class Explanation:
    """Why a picture got its verdict.

    Attributes:
        image: The (H, W, 3) picture.
        stain: (H, W) bool, the cell's stained regions by Otsu segmentation.
        heat: (H, W) float32 from 0 to 1, what speaks for `facts.target`; None for `features`.
        features: (filters, h, w) float32 from the first layer; None for other methods.
        reworded: Whether `text` is a language model's wording of `plain_text(facts)`.
    """

    method: str
    facts: Facts
    text: str
    image: Image = field(repr=False)
    stain: Mask = field(repr=False)
    heat: NDArray[Any] | None = field(repr=False)
    features: NDArray[Any] | None = field(repr=False)
    reworded: bool = False

    def summary(self) -> dict[str, Any]:
        wording = {"text": self.text, "reworded": self.reworded}
        return {
            **asdict(self.facts),
            "doubtful": self.facts.doubtful,
            "method": self.method,
        } | wording


class Explainer:
    """Loads a run folder, or the built-in model, once."""

    def __init__(self, model: str | Path | None = None) -> None:
        self.classifier = load_classifier(model)
        folder = model_folder(None if self.classifier.taught else model)
        self._maps = NetworkMaps(self.classifier, folder)
        possible = (self._maps.has_grad_cam, True, self._maps.has_first_layer)
        self.methods = tuple(name for name, can in zip(METHODS, possible, strict=True) if can)
        """Those that work for this model with what is installed. The first is the default."""

    def explain(
        self,
        image: Image,
        *,
        method: str | None = None,
        segmented_with: str | None = None,
        in_field: tuple[float, float] | None = None,
    ) -> Explanation:
        """`ImageError` if `predict` would give no verdict on this (H, W, 3) RGB uint8 picture.

        A cell that `count` has judged keeps the probability and threshold that it had `in_field`.
        """
        method = method or self.methods[0]
        if method not in METHODS:
            raise UsageError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
        info = self.classifier.info
        field_probability, threshold = in_field or (None, info.threshold)
        prepared = self.classifier.prepare(
            image, segmented_with=segmented_with, screen=not in_field
        )
        probabilities = self.classifier.session.probabilities(prepared[None])
        if field_probability is not None and len(info.classes) == 2:
            probabilities[0] = 1 - field_probability
            probabilities[0, info.positive] = field_probability
        verdict = int(decide(probabilities, info.positive, threshold)[0])
        positive = info.positive if len(info.classes) == 2 else None
        target = verdict if positive is None else positive

        cell = _or_everything(cell_mask(image)) if info.single_cells else _not_black(image)
        outlining = "stain-1" if info.recipe.input.segmentation == "stain-1" else "stain"
        found = kept_pixels(image) if segmented_with else parasite_mask(image, method=outlining)
        stain, regions = regions_in_cell(found, cell)
        heat = features = peak = None
        if method == "features":
            features = self._maps.first_layer(prepared)
        else:
            seen = self._seen(image, cell, segmented_with)
            if method == "lime":
                clean = image[cell & ~stain] if (cell & ~stain).any() else image[cell]
                heat = self._lime(image, seen, clean, target, segmented_with)
            else:
                heat = self._maps.grad_cam(prepared, target)
                if (window := info.recipe.input.window) < 1:
                    segmented = image if segmented_with else apply_mask(image, found)
                    heat = _placed_in_window(heat, segmented, window) * seen
                else:
                    heat = self._placed(heat, seen)
            heat = heat / max(heat.max(), 1e-6)
            peak = find_peak(heat, stain, cell) if verdict == target else None
        facts = Facts(
            label=info.classes[verdict],
            target=info.classes[target],
            probability=float(probabilities[0, target]),
            threshold=None if positive is None else threshold,
            regions=regions,
            peak=peak,
        )
        return Explanation(method, facts, plain_text(facts), image, stain, heat, features)

    def _seen(self, image: Image, cell: Mask, segmented_with: str | None) -> Mask:
        """The pixels that can reach the model."""
        settings = self.classifier.info.recipe.input
        if settings.normalization != "cell":
            return _not_black(image)
        if settings.segmentation != "none" and not segmented_with:
            return _or_everything(cell_mask(segment_image(image, method=settings.segmentation)))
        return cell if self.classifier.info.single_cells else _or_everything(cell_mask(image))

    def _placed(self, heat: NDArray[Any], seen: Mask) -> NDArray[Any]:
        """Move a map of the model's input back to where that came from in the picture."""
        x, y, (height, width) = 0, 0, seen.shape
        if self.classifier.info.recipe.input.normalization == "cell":
            x, y, width, height = cv2.boundingRect(seen.view(np.uint8))
        placed = np.zeros(seen.shape, np.float32)
        placed[y : y + height, x : x + width] = cv2.resize(heat, (width, height))
        return placed * seen

    def _lime(
        self, image: Image, seen: Mask, clean: Image, target: int, segmented_with: str | None
    ) -> NDArray[Any]:
        """Hidden superpixels take the median colour of the (N, 3) unstained pixels in `clean`."""
        recipe = self.classifier.info.recipe
        fill = np.median(clean, axis=0).astype(np.uint8).clip(1)
        if recipe.input.normalization == "cell" and recipe.input.segmentation == "none":
            # Cut out once, or each hidden superpixel would also move the cell's outline.
            x, y, width, height = cv2.boundingRect(seen.view(np.uint8))
            box, picture = np.s_[y : y + height, x : x + width], cut_out(image, seen)
        else:
            box, picture = np.s_[:, :], image
        shape = picture.shape[1::-1]
        scale = min(1, max(_LIME_SIDE, recipe.input.size) / max(shape))
        size = [max(1, round(side * scale)) for side in shape]
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        region = cv2.resize(seen[box].astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0

        def probability(pictures: list[Image]) -> NDArray[Any]:
            inputs = [prepare_image(one, recipe, segmented_with=segmented_with) for one in pictures]
            return self.classifier.session.probabilities(np.array(inputs))[:, target]

        heat = np.zeros(seen.shape, np.float32)
        weights = lime_weights(small, region, fill, probability)
        heat[box] = cv2.resize(weights, shape, interpolation=cv2.INTER_NEAREST)
        return heat.clip(0)

    def reworded(self, explanation: Explanation, llm: LanguageModel | None) -> Explanation:
        """With the language model's text if it keeps the facts. If not, a warning says why."""
        if llm is None:
            return explanation
        try:
            text = llm.reword(explanation.text, classes=self.classifier.info.classes)
        except OtsusegError as error:
            logging.getLogger("otsuseg").warning("The language model is not used: %s.", error)
            return explanation
        return replace(explanation, text=text, reworded=True)


def _placed_in_window(heat: NDArray[Any], segmented: Image, share: float) -> NDArray[Any]:
    """Move a map of the close-up back to where that lies in the segmented picture."""
    shift, side = stain_window(segmented, share)
    heat = cv2.resize(heat, (side, side))
    return cv2.warpAffine(heat, shift, segmented.shape[1::-1], flags=cv2.WARP_INVERSE_MAP)


def _not_black(image: Image) -> Mask:
    return _or_everything(np.asarray(image.any(axis=2)))


def _or_everything(mask: Mask) -> Mask:
    return mask if mask.any() else ~mask
