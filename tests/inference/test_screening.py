import cv2
import numpy as np
import pytest
from skimage import data

from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.images import decode_image, encode_jpeg, find_images, read_image
from otsuseg.inference.screening import BLANK, BLURRED, NOT_ONE_CELL, NOT_STAINED, refusal
from otsuseg.segmentation import parasite_mask

PHOTOS = "astronaut chelsea coffee colorwheel hubble_deep_field immunohistochemistry retina rocket"


@pytest.mark.parametrize("on_black", [True, False])
def test_cells_are_accepted_at_any_size_and_as_jpeg(on_black):
    for seed in range(10):
        cell = draw_cell(seed, infected=seed % 2 == 0, on_black=on_black).image
        resized = [cv2.resize(cell, (side, side)) for side in (48, 600)]
        for image in (cell, decode_image(encode_jpeg(cell, quality=60)), *resized):
            assert refusal(image) is None


@pytest.mark.parametrize("name", PHOTOS.split())
def test_other_photos_are_refused_at_any_size(name):
    photo = getattr(data, name)()
    shrunk = [cv2.resize(photo, (n, n), interpolation=cv2.INTER_AREA) for n in (64, 130, 224)]
    assert all(refusal(image) for image in (photo, *shrunk))


@pytest.mark.parametrize("cells", [15, 80])
def test_a_field_points_to_count(cells):
    assert "otsuseg count" in refusal(draw_field(0, cells=cells).image)


@pytest.mark.parametrize("on_black", [True, False])
def test_a_blurred_cell_is_refused(on_black):
    cell = draw_cell(0, infected=True, on_black=on_black).image
    assert refusal(cv2.GaussianBlur(cell, (0, 0), 9)) == BLURRED


def test_blank_and_tiny_pictures_are_refused():
    noisy = np.random.default_rng(0).normal((220, 200, 210), 5, (130, 130, 3)).astype(np.uint8)
    assert refusal(noisy) == refusal(np.zeros_like(noisy)) == BLANK
    assert "too small" in refusal(noisy[:1, :1])


@pytest.mark.parametrize(("folder", "step"), [("nih-cells", 20), ("parasite-crops/images", 1)])
def test_real_cells_are_accepted(real_data, folder, step):
    paths = list(find_images(real_data / folder))[::step]
    assert np.mean([refusal(read_image(path)) is not None for path in paths]) < 0.005


def test_sample_photos_get_no_verdict_and_no_pointer_to_count():
    from matplotlib.cbook import get_sample_data
    from sklearn.datasets import load_sample_images

    portrait = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    assert [refusal(photo) for photo in (portrait, *load_sample_images().images)] == [
        NOT_STAINED
    ] * 3


def test_more_black_around_a_cell_changes_nothing():
    cell = draw_cell(0, infected=True).image
    framed = np.pad(cell, ((150, 150), (150, 150), (0, 0)))
    assert refusal(framed) is None
    assert np.array_equal(parasite_mask(framed)[150:-150, 150:-150], parasite_mask(cell))


def test_real_fields_point_to_count(real_data):
    paths = find_images(real_data / "parasite-fields/images")
    assert {refusal(read_image(path)) for path in paths} == {NOT_ONE_CELL}
