import keras
import numpy as np
import onnx
import pytest
from keras import layers

from otsuseg.errors import OtsusegError
from otsuseg.exporting.conversion import to_onnx
from otsuseg.exporting.onnx_activations import ACTIVATIONS
from otsuseg.inference.session import Session
from otsuseg.networks.convnext import GlobalResponseNormalization, LayerScale
from otsuseg.networks.sources import from_keras_hub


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


def tokens(x):
    return layers.Reshape((-1, 4))(x)


ORDINARY = {
    **{name: layers.Activation(name) for name in ACTIVATIONS},
    **{name: getattr(layers, name)(0.3) for name in ("LeakyReLU", "ELU", "RandomRotation")},
    **{name: getattr(layers, name)() for name in ("PReLU", "Softmax", "RandomFlip")},
    "dropout": layers.Dropout(0.5),
    "capped leak": layers.ReLU(0.5, negative_slope=0.1),
    "larger": layers.Resizing(13, 17),
    "smaller": layers.Resizing(5, 4),
    "nearest": layers.Resizing(5, 20, "nearest"),
    "upsampled": layers.UpSampling2D((2, 3), interpolation="bilinear"),
    "transposed": layers.Conv2DTranspose(3, 3, 2, "same", activation="relu"),
    "transposed valid": layers.Conv2DTranspose(3, (4, 2), 2),
    "cropped": layers.Cropping2D(((1, 2), (0, 3))),
    "centre": layers.CenterCrop(5, 6),
    "permuted": layers.Permute((2, 3, 1)),
    "groups": layers.GroupNormalization(2),
    "merged": lambda x: layers.Average()(
        [x, layers.Maximum()([x, -x]), layers.Minimum()([x, x * x])]
    ),
    "gated": lambda x: layers.Multiply()([x, layers.GlobalMaxPooling2D()(x)]),
    "side by side": lambda x: layers.Concatenate(axis=2)([x, 2 * x]),
    "arithmetic": lambda x: (1 - x / 255) * np.float32([1, 2, 3, 4]) + keras.ops.abs(x) ** 2,
    "indexed": lambda x: keras.ops.concatenate([x[..., ::-1], x[:, :, :, 1:3]], axis=-1)[:, 2],
    "reduced": lambda x: keras.ops.mean(x, axis=(1, 2)) + keras.ops.max(x, axis=[1, 2]),
    "caffe": lambda x: keras.applications.vgg16.preprocess_input(x[..., :3]),
    "torch": lambda x: keras.applications.densenet.preprocess_input(x[..., :3]),
    "attention": lambda x: layers.MultiHeadAttention(2, 3)(tokens(x), value=tokens(x * x)),
    "tokens": lambda x: layers.GlobalAveragePooling1D()(layers.BatchNormalization()(tokens(x))),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_layers_compute_what_keras_does(name):
    image = keras.Input((10, 10, 3))
    model = keras.Model(image, ORDINARY[name](layers.Conv2D(4, 1)(image / 128 - 1)))
    rng = np.random.default_rng(0)
    model.set_weights([rng.uniform(-1 * (w.ndim > 1), 1, w.shape) for w in model.get_weights()])
    actual = Session(to_onnx(model)).probabilities(pixels(10))
    np.testing.assert_allclose(actual, model(pixels(10), training=False), atol=1e-4, strict=True)


@pytest.mark.parametrize(
    "step",
    [
        layers.Resizing(4, 4, "lanczos3"),
        layers.Activation("hard_shrink"),
        layers.ReLU(threshold=0.1),
        layers.MaxPooling2D(data_format="channels_first"),
        layers.LayerNormalization(axis=1),
        keras.ops.sin,
    ],
)
def test_what_it_does_not_know_is_refused(step):
    image = keras.Input((8, 8, 3))
    with pytest.raises(OtsusegError, match="cannot be written as ONNX"):
        to_onnx(keras.Model(image, step(image)))


def test_swin_computes_what_keras_does():
    settings = {"embed_dim": 4, "depths": (2, 1), "num_heads": (1, 2), "window_size": 2}
    model = from_keras_hub("SwinTransformerBackbone", settings, size=16, folder=None).model
    actual = Session(to_onnx(model)).probabilities(pixels(16) / 255)
    np.testing.assert_allclose(actual, model(pixels(16) / 255), atol=1e-3)
