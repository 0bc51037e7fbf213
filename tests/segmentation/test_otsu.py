import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.filters import threshold_otsu

from otsuseg.datasets.drawn import draw_cell
from otsuseg.segmentation import grayscale, histogram, otsu_threshold

pictures = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=24))


def between_class_variance(gray, level):
    low, high = gray[gray <= level], gray[gray > level]
    return low.size * high.size * (low.mean() - high.mean()) ** 2 if low.size and high.size else 0


@pytest.mark.parametrize("seed", range(8))
def test_equals_scikit_image_and_opencv(seed):
    gray = grayscale(draw_cell(seed, infected=True, on_black=seed % 2 == 0).image)
    opencv, _ = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)
    assert otsu_threshold(gray) == threshold_otsu(gray) == opencv
    assert otsu_threshold(gray, region=gray > 90) == threshold_otsu(gray[gray > 90])


@given(pictures)
def test_no_level_parts_the_picture_better(gray):
    best = max(between_class_variance(gray, level) for level in np.unique(gray))
    assert between_class_variance(gray, otsu_threshold(gray)) == pytest.approx(best)
    assert gray.min() <= otsu_threshold(gray) <= gray.max()


@given(pictures, st.data())
def test_pixels_outside_the_region_do_not_count(gray, data):
    region = data.draw(arrays(bool, gray.shape))
    repainted = np.where(region, gray, 255 - gray)
    assert otsu_threshold(repainted, region=region) == otsu_threshold(gray, region=region)
    counts, _ = np.histogram(gray[region], bins=256, range=(0, 256))
    assert histogram(repainted, region=region).tolist() == counts.tolist()


def test_grayscale_reads_rgb_order():
    assert grayscale(np.array([[[255, 0, 0], [0, 0, 255]]], np.uint8)).tolist() == [[76, 29]]


def test_other_types_are_refused():
    with pytest.raises(ValueError, match="uint8"):
        otsu_threshold(np.zeros((4, 4)))
