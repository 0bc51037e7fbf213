"""LiteRT (TensorFlow Lite) files for phones and boards."""

import io
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from otsuseg.errors import OtsusegError
from otsuseg.extras import native_messages_dropped


def to_litert(model: keras.Model, *, int8: bool, inputs: NDArray[Any] | None = None) -> bytes:
    """A file from one float32 "image", (1, size, size, 3), to "probabilities", (1, classes).

    ``int8`` stores the weights in eight bits. With prepared ``inputs`` to measure their ranges,
    the activations are int8 too.
    """
    if keras.backend.backend() != "tensorflow":
        raise OtsusegError(
            "LiteRT export needs Keras on TensorFlow. Set KERAS_BACKEND=tensorflow for this "
            "command; a run from any backend loads there."
        )
    import tensorflow as tf

    # Built-in operators only: others need a TensorFlow library on the device.
    options: dict[str, Any] = {"target_spec": {"supported_ops": [tf.lite.OpsSet.TFLITE_BUILTINS]}}
    if int8:
        options["optimizations"] = [tf.lite.Optimize.DEFAULT]
    if int8 and inputs is not None:
        options["representative_dataset"] = lambda: ([x[None].astype(np.float32)] for x in inputs)
    image = keras.Input(batch_shape=(1, *model.input_shape[1:]), name="image")
    named = keras.Model(image, {"probabilities": model(image)})
    signature = [tf.TensorSpec(image.shape, name="image")]
    with tempfile.TemporaryDirectory() as folder, native_messages_dropped():
        path = Path(folder, "model.tflite")
        named.export(path, format="litert", verbose=False, input_signature=signature, **options)
        return path.read_bytes()


def with_files(model: bytes, files: Mapping[str, str]) -> bytes:
    """Append text files as a zip archive, which is how LiteRT models carry their labels."""
    packed = io.BytesIO(model)
    with zipfile.ZipFile(packed, "a") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return packed.getvalue()


def load_litert(model: bytes) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """A function from one prepared picture, as a batch, to its probabilities, on one thread."""
    with native_messages_dropped():
        interpreter = Interpreter(model_content=model, num_threads=1)
        interpreter.allocate_tensors()
    run = interpreter.get_signature_runner()
    return lambda batch: run(image=batch.astype(np.float32))["probabilities"]
