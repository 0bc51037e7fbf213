"""Start Keras quietly, on a GPU if there is one."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from platform import python_version

from otsuseg.errors import OtsusegError


def require(module: str, *, extra: str) -> None:
    if find_spec(module) is None:
        raise OtsusegError(
            f"this needs {module}, which the plain install leaves out; "
            f'in the otsuseg folder, run: pip install ".[{extra}]"'
        )


@cache
def start_keras() -> None:
    """Call before the first import of Keras, whose backends read these settings only then."""
    require("keras", extra="train")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # Nearly twice as quick on AMD processors too, where TensorFlow leaves it off.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with _native_messages_dropped():
        import_module("otsuseg.networks")
        if find_spec("tensorflow"):  # Keras imports it sooner or later on any backend.
            import_module("tensorflow")
        gpu_name()
    for name in ("tensorflow", "jax"):
        logging.getLogger(name).setLevel(logging.ERROR)


@contextmanager
def _native_messages_dropped() -> Iterator[None]:
    """TensorFlow's start-up notices go straight to standard error, whatever the log level."""
    original = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def gpu_name() -> str | None:
    import keras

    backend = keras.backend.backend()
    if backend == "tensorflow":
        import tensorflow as tf

        found = map(
            tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU")
        )
        return next((details.get("device_name", "GPU") for details in found), None)
    if backend == "jax":
        import jax

        return next((d.device_kind for d in jax.devices() if d.platform == "gpu"), None)
    import torch

    return torch.cuda.get_device_name() if torch.cuda.is_available() else None


def library_versions() -> dict[str, str]:
    versions = {"python": python_version()}
    backend = os.environ.get("KERAS_BACKEND", "tensorflow")
    for name in ("otsuseg", "keras", backend, "numpy", "opencv-python-headless", "onnxruntime"):
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
