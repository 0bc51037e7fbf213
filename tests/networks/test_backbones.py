import json

import keras
import numpy as np
import pytest
from keras import applications

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.networks.backbones import build_backbone
from otsuseg.networks.convnext import GlobalResponseNormalization

PIXELS = np.random.default_rng(0).uniform(0, 255, (2, 32, 32, 3)).astype(np.float32)
TRUNK = {"include_top": False, "input_shape": (32, 32, 3), "pooling": "avg"}


def build(name, **changes):
    return build_backbone(name, **{"size": 32, "weights": "none", "frozen": "all"} | changes)


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("name", "network", "module"),
    [
        ("vgg16", applications.VGG16, applications.vgg16),
        pytest.param(
            "resnet50", applications.ResNet50, applications.resnet, marks=pytest.mark.slow
        ),
        pytest.param(
            "mobilenetv2",
            applications.MobileNetV2,
            applications.mobilenet_v2,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_keras_weights_get_the_scaling_of_their_preprocess_input(name, network, module, tmp_path):
    original = network(weights=None, **TRUNK)
    original.save_weights(file := str(tmp_path / "trunk.weights.h5"))
    expected = original(module.preprocess_input(PIXELS.copy()))
    assert_same(build(name, weights=file)(PIXELS), expected)


@pytest.mark.slow
def test_efficientnet_is_scaled_once_from_a_download_or_a_file(tmp_path, monkeypatch):
    stored = applications.EfficientNetB1(weights=None, **TRUNK)
    # As Keras's source describes its files: the deviation lies where the variance should.
    stored.layers[2].set_weights(
        [np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225]), np.array(0)]
    )
    stored.save_weights(file := str(tmp_path / "trunk.weights.h5"))
    monkeypatch.setattr("keras.src.utils.file_utils.get_file", lambda *_, **__: file)
    downloaded = applications.EfficientNetB1(weights="imagenet", **TRUNK)
    downloaded.layers[2].finalize_state()
    for weights in ("imagenet", file):
        assert_same(build("efficientnet-b1", weights=weights)(PIXELS), downloaded(PIXELS))


def test_a_recipes_scaling_replaces_the_weights_own():
    scaling = build("vgg16", mean=(0.5, 0, 0), std=(0.25, 1, 2)).get_layer("scaling")
    np.testing.assert_allclose(scaling(np.full((1, 1, 1, 3), 255.0))[0, 0, 0], [2, 1, 0.5])


@pytest.mark.parametrize(
    ("frozen", "trained"), [("all", 0), ("block4_pool", 9_439_232), ("none", 20_024_384)]
)
def test_layers_are_frozen_up_to_the_named_one(frozen, trained):
    weights = build("vgg19", frozen=frozen).trainable_weights
    assert sum(np.prod(weight.shape) for weight in weights) == trained


def test_a_frozen_backbone_gives_the_same_features_in_training():
    backbone = build("efficientnet-b0", size=64, pooling="flatten")
    assert backbone.output_shape == (None, 2 * 2 * 1280)
    pixels = PIXELS.repeat(2, axis=1).repeat(2, axis=2)
    assert_same(backbone(pixels, training=True), backbone(pixels))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("alexnet", {}, "Choose from vgg16"),
        ("xception", {}, "at least 71"),
        ("swin-tiny", {"size": 256}, "multiple of 224"),
        ("vgg16", {"frozen": "block9"}, "block1_conv1"),
    ],
)
def test_impossible_settings_are_named(name, changes, message):
    with pytest.raises(UsageError, match=message):
        build(name, **changes)


@pytest.mark.parametrize("name", ["vgg19", "convnextv2-tiny"])
def test_a_failed_download_says_what_to_do(name, monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("keras.src.utils.file_utils.get_file", offline)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(OtsusegError, match=r"(?s)no network.*--weights none"):
        build(name, weights="imagenet")


@pytest.mark.parametrize(
    ("name", "weights", "message"),
    [
        ("vgg16", "missing.h5", "do not exist"),
        ("vgg16", "missing", "do not exist"),
        ("vgg16", "cut.h5", "could not be loaded"),
        ("vgg16", "config.json", "neither a Keras .h5 file nor a folder"),
        ("resnet18", "cut.h5", "not a Keras file"),
        ("efficientnet-b7", ".", "takes the .h5 weights"),
        ("convnextv2-tiny", ".", "are for convnext_tiny"),
        ("convnext-tiny", "model.safetensors", "could not be loaded"),
    ],
)
def test_wrong_weights_are_never_a_random_start(name, weights, message, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "convnext_tiny"}))
    for file in ("cut.h5", "model.safetensors"):
        (tmp_path / file).write_bytes(b"half a download")
    with pytest.raises(OtsusegError, match=message):
        build(name, weights=str(tmp_path / weights))


@pytest.mark.parametrize("policy", ["float32", "mixed_float16"])
def test_response_normalization_follows_its_formula_even_where_float16_would_overflow(policy):
    layer = GlobalResponseNormalization(dtype=policy)
    x = np.broadcast_to(np.float32([100, 300, 0, 0]), (1, 8, 8, 4))
    layer.build(x.shape)
    layer.set_weights([np.full(4, 2), np.full(4, 5)])
    # The channels respond 1, 3, 0 and 0 times as much as their mean.
    result = keras.ops.convert_to_numpy(layer(x))[0, 0, 0]
    np.testing.assert_allclose(result, [305, 2105, 5, 5], rtol=1e-3)
