"""Keras architectures: from (N, size, size, 3) RGB in 0..255 to class probabilities."""

from pathlib import Path

import keras

import otsuseg.networks.convnext  # noqa: F401  (registers its layers for loading)
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.networks.backbones import BACKBONES, build_backbone
from otsuseg.networks.cnn import cnn12_features, compact_features, decision
from otsuseg.networks.device import gpu_name
from otsuseg.networks.walk import release_training_flags
from otsuseg.runs.recipe import Recipe

__all__ = ["build_network", "gpu_name", "load_network", "output_layer"]


def build_network(recipe: Recipe, class_count: int) -> keras.Model:
    """A new model whose output layer is named "probabilities".

    With a backbone it is ``classifier([image, backbone(image)])``, and both are nested models of
    those names, so that the classifier can be trained alone on cached features.
    """
    network, size = recipe.network, recipe.input.size
    image = keras.Input((size, size, 3), name="image")
    if network.model in ("cnn12", "compact"):
        features = cnn12_features if network.model == "cnn12" else compact_features
        return keras.Model(image, decision(features(image, network), network, class_count))
    if network.model not in ("hybrid", *BACKBONES):
        models = ", ".join(["cnn12", "compact", "hybrid", "svm", *BACKBONES])
        raise UsageError(f"there is no model {network.model!r}; choose from {models}")

    backbone = build_backbone(
        network.backbone if network.model == "hybrid" else network.model,
        size=size,
        weights=network.weights,
        frozen=network.frozen,
        pooling=network.pooling,
        mean=network.mean,
        std=network.std,
    )
    inputs, arguments = [keras.Input(backbone.output_shape[1:])], [backbone(image)]
    joined = inputs[0]
    if network.model == "hybrid":
        inputs, arguments = [keras.Input((size, size, 3)), *inputs], [image, *arguments]
        joined = keras.layers.Concatenate()([cnn12_features(inputs[0], network), joined])
    classifier = keras.Model(inputs, decision(joined, network, class_count), name="classifier")
    return keras.Model(image, classifier(arguments))


def output_layer(model: keras.Model) -> keras.Layer:
    last = model.layers[-1]
    return last.layers[-1] if isinstance(last, keras.Model) else last


def load_network(path: Path) -> keras.Model:
    try:
        return release_training_flags(keras.saving.load_model(path, compile=False, safe_mode=True))
    except Exception as error:  # Keras reports a bad archive in many ways.
        raise OtsusegError(f"{path} does not load: {error}") from error
