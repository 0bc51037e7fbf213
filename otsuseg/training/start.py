"""Build the network before any picture is read, so that a mistake in it costs no time."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from otsuseg.errors import UsageError
from otsuseg.extras import start_keras
from otsuseg.inference import model_folder
from otsuseg.runs.info import KERAS_FILE
from otsuseg.runs.recipe import Recipe, is_own_network


@dataclass(frozen=True)
class OwnNetwork:
    """A user's network as a Keras file, from which every fold, trial and worker starts."""

    archive: bytes
    fingerprint: str


def is_own(model: Any) -> bool:
    """Whether the option ``model`` is a user's network rather than the name of one of ours."""
    return bool(re.search(r"\.py(:|$)", model)) if isinstance(model, str) else model is not None


def own_settings(model: Any) -> dict[str, Any]:
    """What a recipe records of a user's network. Nothing is ever loaded by that name."""
    if isinstance(model, str):
        if not re.search(r"\.py:\w+$", model):
            raise UsageError(f"name the function that builds the network: {model.rstrip(':')}:NAME")
        return {"model": "own:" + re.split(r"[/\\]", model)[-1]}
    if not callable(model):
        raise UsageError("model must be a name, FILE.py:FUNCTION, a Keras model or a function")
    name = getattr(model, "__name__", type(model).__name__)
    shape = getattr(model, "input_shape", None)
    side = shape[1] if isinstance(shape, tuple) and len(shape) == 4 else None
    return {"model": f"own:{name}"} | ({"size": side} if side else {})


def checked_network(
    recipe: Recipe, class_count: int, *, own: Any, init: str | Path | None
) -> OwnNetwork | None:
    """Raise if the network cannot be built, loaded or exported. ``own`` is the user's, if any."""
    name = recipe.network.model
    if name == "svm":
        return None
    if init is None and own is None and (is_own_network(name) or is_own(name)):
        raise UsageError(f"a recipe runs no code; for {name}, give --model FILE.py:FUNCTION")
    start_keras()
    from otsuseg.networks import build_network, load_network
    from otsuseg.networks.own import network_fingerprint, own_network
    from otsuseg.training.network import fresh_session, noise_images, saved_files

    fresh_session(recipe.seed)
    if init is not None:
        load_network(model_folder(init) / KERAS_FILE)
    elif own is None:
        build_network(recipe, class_count)
    else:
        model = own_network(own, size=recipe.input.size, class_count=class_count)
        archive = saved_files(model, noise_images(recipe.input.size))[KERAS_FILE]
        return OwnNetwork(archive, network_fingerprint(model))
    return None
