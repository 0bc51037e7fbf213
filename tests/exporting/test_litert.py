import numpy as np
import pytest

from otsuseg.exporting.litert import load_litert, to_litert
from otsuseg.networks.backbones import BACKBONES, build_backbone


@pytest.mark.slow
@pytest.mark.parametrize("name", ["efficientnet-b0", "convnextv2-tiny", "swin-tiny"])
def test_backbones_with_unusual_layers_need_only_built_in_operators(name):
    size = BACKBONES[name].smallest
    backbone = build_backbone(name, size=size, weights="none", frozen="all")
    pixels = np.random.default_rng(0).uniform(0, 255, (1, size, size, 3)).astype(np.float32)
    expected = np.array(backbone(pixels))
    actual = load_litert(to_litert(backbone, int8=False))(pixels)
    np.testing.assert_allclose(actual, expected, atol=1e-3 * np.abs(expected).max())
