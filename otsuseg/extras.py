"""The optional libraries: say which extra brings one, and start Keras quietly."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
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
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Workers share the GPU.
    # Nearly twice as quick on AMD processors too, where TensorFlow leaves it off.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with native_messages_dropped():
        networks = import_module("otsuseg.networks")
        if find_spec("tensorflow"):  # Keras imports it sooner or later on any backend.
            import_module("tensorflow")
        networks.gpu_name()
    for name in ("tensorflow", "jax"):
        logging.getLogger(name).setLevel(logging.ERROR)


@contextmanager
def native_messages_dropped() -> Iterator[None]:
    """TensorFlow and LiteRT write notices straight to standard error, whatever the log level."""
    original = os.dup(2)
    with open(os.devnull, "w") as nowhere, redirect_stderr(nowhere):
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)


def library_versions() -> dict[str, str]:
    versions = {"python": python_version()}
    backend = os.environ.get("KERAS_BACKEND", "tensorflow")
    for name in ("otsuseg", "keras", backend, "numpy", "opencv-python-headless", "onnxruntime"):
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
