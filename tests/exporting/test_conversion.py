import keras
import numpy as np
import onnx
import pytest
from keras import layers

from otsuseg.errors import OtsusegError
from otsuseg.exporting.conversion import to_onnx
from otsuseg.inference.session import Session
from otsuseg.networks.convnext import GlobalResponseNormalization, LayerScale


def every_layer(size):
    image = keras.Input((size, size, 3))
    x = layers.Rescaling([0.01, 0.02, 0.005], [-1, -2, 0])(image)
    x = layers.Normalization(mean=[0.1, 0.2, 0.3], variance=[1, 2, 3])(x)
    x = layers.ZeroPadding2D(((0, 1), (2, 1)))(x)
    x = layers.Conv2D(8, (4, 3), 2, "same", activation="silu")(x)
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    y = layers.DepthwiseConv2D(3, padding="same", dilation_rate=2, depth_multiplier=2)(x)
    y = layers.Dense(8, "gelu")(layers.LayerNormalization()(y))
    x = layers.Add()([LayerScale()(GlobalResponseNormalization()(y)), x])
    gate = layers.Reshape((1, 1, 8))(layers.GlobalAveragePooling2D()(x))
    x = layers.Multiply()([x, layers.Conv2D(8, 1, activation="sigmoid")(gate)])
    pooled = [layers.MaxPooling2D(3, 2, "same")(x), layers.AveragePooling2D(3, 2, "same")(x)]
    nested = keras.Sequential([layers.SeparableConv2D(4, 2), layers.Activation("tanh")])
    x = nested(layers.Concatenate()(pooled))
    x = layers.Concatenate()([layers.Flatten()(x), layers.GlobalMaxPooling2D()(x)])
    x = layers.Dropout(0.5)(layers.BatchNormalization()(x))
    model = keras.Model(image, layers.Dense(3, "softmax", dtype="float32")(x))
    # Scales of one and shifts of zero, as layers start, would hide mistakes.
    rng = np.random.default_rng(0)
    for weight in model.weights:
        low = 0.5 if "variance" in weight.name else -0.5
        weight.assign(rng.uniform(low, low + 1, weight.shape))
    return model


def pixels(size):
    return np.random.default_rng(1).uniform(0, 255, (5, size, size, 3)).astype(np.float32)


@pytest.mark.parametrize("size", [16, 19])
def test_every_layer_computes_what_keras_does(size):
    model = every_layer(size)
    graph = to_onnx(model)
    onnx.checker.check_model(graph, full_check=True)
    session, expected = Session(graph), np.array(model(pixels(size)))
    assert expected.std(axis=0).max() > 1e-3  # The answer depends on the picture.
    np.testing.assert_allclose(session.probabilities(pixels(size)), expected, atol=1e-5)
    np.testing.assert_allclose(session.probabilities(pixels(size)[:1]), expected[:1], atol=1e-5)


def test_mixed_precision_gives_the_float32_file():
    keras.config.set_dtype_policy("mixed_float16")
    try:
        mixed = every_layer(16)
    finally:
        keras.config.set_dtype_policy("float32")
    actual = Session(to_onnx(mixed)).probabilities(pixels(16))
    np.testing.assert_allclose(actual, every_layer(16)(pixels(16)), atol=1e-3)


@pytest.mark.parametrize(
    "step",
    [
        layers.Resizing(4, 4),
        layers.Activation("selu"),
        layers.ReLU(negative_slope=0.1),
        layers.LayerNormalization(axis=1),
        lambda x: x + 1,
    ],
)
def test_what_it_does_not_know_is_refused(step):
    image = keras.Input((8, 8, 3))
    with pytest.raises(OtsusegError, match="cannot be written as ONNX"):
        to_onnx(keras.Model(image, step(image)))
