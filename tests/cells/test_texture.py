import cv2
import numpy as np
import pytest

from otsuseg.cells.texture import FEATURE_COUNT, texture_features
from otsuseg.datasets.drawn import draw_cell


def cell(infected):
    return cv2.resize(draw_cell(1, infected=infected).image, (64, 64), interpolation=cv2.INTER_AREA)


def test_rotation_and_a_wider_black_border_change_nothing():
    features = texture_features(cell(True))
    padded = np.pad(cell(True), ((9, 9), (3, 20), (0, 0)))
    np.testing.assert_allclose(texture_features(padded), features, atol=0.005)
    np.testing.assert_allclose(texture_features(np.rot90(cell(True))), features, atol=0.005)


def test_a_parasite_raises_the_contrast():
    assert texture_features(cell(True))[0] > 2 * texture_features(cell(False))[0]


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (9, 0, 0)])
@pytest.mark.parametrize("side", [1, 32])
def test_plain_pictures_and_single_pixels_give_finite_features(colour, side):
    image = np.zeros((32, 32, 3), np.uint8)
    image[:side, :side] = colour
    features = texture_features(image)
    assert features.shape == (FEATURE_COUNT,) and features.dtype == np.float32
    assert np.isfinite(features).all()
