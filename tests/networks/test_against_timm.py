"""Converted weights give timm's own features. TIMM_PYTHON names a Python that has timm."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from otsuseg.networks.backbones import BACKBONES, build_backbone

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (os.environ.get("TIMM_PYTHON") or find_spec("timm")), reason="timm is not installed"
    ),
]


def assert_same_features(name, timm_name, weights, folder):
    pixels = np.random.default_rng(0).uniform(0, 255, (2, 64, 64, 3)).astype(np.float32)
    np.save(folder / "pixels.npy", pixels)
    # In a process of its own, since PyTorch and TensorFlow need not share an environment.
    python = os.environ.get("TIMM_PYTHON", sys.executable)
    script = Path(__file__).with_name("timm_reference.py")
    subprocess.run([python, script, timm_name, folder], check=True)
    features = build_backbone(name, size=64, weights=weights, frozen="all")(pixels)
    # Keras's DenseNet has a batch norm epsilon of 1.001e-5 for timm's 1e-5.
    rtol = 1e-3 if name == "densenet121" else 0
    np.testing.assert_allclose(features, np.load(folder / "features.npy"), atol=1e-4, rtol=rtol)


@pytest.mark.parametrize(
    "name", ["vgg16", "resnet18", "resnet50", "densenet121", "efficientnet-b0", "convnext-tiny"]
)
def test_imagenet_weights_give_timms_features(name, tmp_path):
    timm_name = BACKBONES[name].imagenet.removeprefix("timm/")
    assert_same_features(name, timm_name, "imagenet", tmp_path)


def test_convnext_v2_gives_timms_features_with_random_weights(tmp_path):
    assert_same_features("convnextv2-tiny", "convnextv2_tiny", str(tmp_path), tmp_path)
