"""A user's own network, turned into one like ours: plain Keras data that ends in probabilities."""

import importlib.util
import json
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import keras
import numpy as np

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files.stored import fingerprint
from otsuseg.networks.walk import release_training_flags, walk
from otsuseg.progress import log

_TRUSTED_PACKAGES = ("keras", "keras_hub", "otsuseg")


def own_network(source: Any, *, size: int, class_count: int) -> keras.Model:
    """From ``FILE.py:FUNCTION``, such a function, or a model, which is left as it is.

    The model may end in a softmax, in logits or, for two classes, in one unit for the second.
    """
    image = keras.Input((size, size, 3), name="image")
    with _users_code(source):
        model = source if isinstance(source, keras.Model) else _built(source, size, class_count)
        if not isinstance(model, keras.Function | keras.Sequential):
            raise UsageError(
                f"the network must be a Sequential or functional Keras model, not "
                f"{type(model).__name__}: a run holds no code, and so no subclass"
            )
        shape = getattr(model(image), "shape", None)
    if shape != (None, class_count) and (shape, class_count) != ((None, 1), 2):
        raise UsageError(
            f"the network must have one output of shape (None, {class_count}) for these classes; "
            f"it has {shape or 'several'}"
        )
    config = keras.saving.serialize_keras_object(model)
    for part in _parts(config):
        part.pop("compile_config", None)  # The recipe gives the loss and the optimiser.
    _refuse_code(config)
    _end_in_logits(config)
    body = release_training_flags(keras.saving.deserialize_keras_object(config, safe_mode=True))
    body.set_weights(model.get_weights())
    body.name = "own"
    _check_ends(body, size)
    # It changes nothing, but gives calibration and Grad-CAM the layer that they work on.
    last = keras.layers.Dense(class_count, "softmax", dtype="float32", name="probabilities")
    network = keras.Model(image, last(body(image)))
    last.kernel.assign(np.eye(class_count, dtype=np.float32)[-body.outputs[0].shape[1] :])
    last.trainable = False
    return network


def network_fingerprint(model: keras.Model) -> str:
    """Equal for the same layers and weights. A saved file is not: it holds the time."""
    config = keras.saving.serialize_keras_object(model)
    for part in _parts(config):
        part.pop("shared_object_id", None)
    return fingerprint(json.dumps(config), *(each.tobytes() for each in model.get_weights()))


def _built(source: str | Callable[..., Any], size: int, class_count: int) -> Any:
    if not isinstance(source, str):
        return source((size, size, 3), class_count)
    file, _, name = source.rpartition(":")
    path = Path(file).expanduser().resolve()
    spec = importlib.util.spec_from_file_location(f"_own_network_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise UsageError(f"{file}: no such file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))  # As when it runs as a script, it may import neighbours.
    try:
        spec.loader.exec_module(module)
        if not callable(builder := getattr(module, name, None)):
            raise UsageError(f"{file} has no function {name!r}")
        return _built(builder, size, class_count)
    finally:
        sys.path.remove(str(path.parent))


@contextmanager
def _users_code(source: Any) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # Standard output belongs to the command's result.
            yield
    except OtsusegError:
        raise
    except Exception as error:
        file = Path(source.rpartition(":")[0]).name if isinstance(source, str) else None
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" in line {f.lineno} of {file}" for f in frames if Path(f.filename).name == file]
        raise UsageError(
            f"the network could not be built{''.join(lines[-1:])}: {type(error).__name__}: "
            f"{error}\nA function gets the input shape, which --size sets, and the number of "
            "classes, and returns a Keras model."
        ) from error


def _parts(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict):
        yield config
        config = list(config.values())
    for item in config if isinstance(config, list | tuple) else ():
        yield from _parts(item)


def _refuse_code(config: dict[str, Any]) -> None:
    for part in _parts(config):
        kind, package = part.get("class_name"), str(part.get("module", "keras")).partition(".")[0]
        if kind in ("Lambda", "__lambda__") or package not in _TRUSTED_PACKAGES:
            name = part["config"] if kind == "function" else kind
            raise UsageError(
                f"the network's {name} is Python code, which cannot be written as ONNX or kept in "
                "a run. Use Keras's own layers and activations, or call keras.ops on the tensors."
            )


def _end_in_logits(config: dict[str, Any]) -> None:
    while "layers" in config["config"]:
        config = config["config"]["layers"][-1]
    if config["class_name"] in ("Softmax", "Sigmoid"):
        kept = {"name": config["config"]["name"]}
        config.update(module="keras.layers", class_name="Identity", registered_name=None)
        config["config"] = kept
    elif config["config"].get("activation") in ("softmax", "sigmoid"):
        config["config"]["activation"] = "linear"


def _check_ends(body: keras.Model, size: int) -> None:
    pixels = np.random.default_rng(0).uniform(0, 255, (4, size, size, 3)).astype(np.float32)
    answers = keras.ops.convert_to_numpy(body(pixels, training=False))
    if answers.min() >= 0 and np.allclose(answers.sum(axis=1), 1, atol=1e-3):
        raise UsageError("the network's softmax must be its last step")
    operations: list[Any] = []

    def note(call: Any, *arguments: Any) -> Any:
        operations.append(call.operation)
        return call.outputs

    walk(body, body.inputs, note)
    passive = ("Random", "Resizing", "CenterCrop", "Cropping", "ZeroPadding", "Flatten")
    first = next(each for each in operations if not type(each).__name__.startswith(passive))
    if hasattr(first, "kernel"):
        log.warning("The network gets pixels from 0 to 255; most learn better after a Rescaling.")
