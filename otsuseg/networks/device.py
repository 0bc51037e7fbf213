"""The GPU that Keras will use, on any backend."""

import keras


def gpu_name() -> str | None:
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
