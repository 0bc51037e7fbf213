import numpy as np
import pytest

from otsuseg.cells.window import stain_window
from otsuseg.errors import UsageError
from otsuseg.runs.catalogue import load_recipe
from otsuseg.runs.prepare import prepare_image
from otsuseg.segmentation import apply_mask
from otsuseg.training.choice import choose_recipe

PURPLE, GREY = (120, 40, 150), (61, 61, 61)


def segmented(*bodies, colour=PURPLE):
    image, mask = np.full((100, 100, 3), 200, np.uint8), np.zeros((100, 100), bool)
    for left, top, side in bodies:
        mask[top : top + side, left : left + side] = True
    image[mask] = colour
    return apply_mask(image, mask)


def window(picture):
    shift, side = stain_window(picture, 0.3)
    return (*-shift[:, 2], side)


@pytest.mark.parametrize("colour", [PURPLE, GREY])
def test_the_window_is_centred_on_the_strongest_body(colour):
    assert window(segmented((10, 10, 4), (70, 40, 11), colour=colour)) == (60, 30, 30)


def test_without_stain_the_window_is_in_the_middle():
    assert window(segmented()) == (35, 35, 30)


def test_a_body_in_the_corner_still_reaches_the_middle_of_the_input():
    recipe = load_recipe("segmented")
    prepared = prepare_image(segmented((0, 0, 10)), recipe, segmented_with="stain")
    assert tuple(prepared[14, 14]) == PURPLE
    assert not prepared[0, 0].any()


@pytest.mark.parametrize(
    ("options", "data_method", "share"),
    [
        ({"segmented": True}, None, 0.3),
        ({"segmentation": "stain"}, None, 0.3),
        ({}, "stain", 0.3),
        ({}, None, 1),
        ({}, "global", 1),
        ({"segmented": True, "segmentation": "global"}, None, 1),
        ({"segmented": True, "recipe": "default"}, None, 1),
        ({"segmented": True, "model": "compact"}, None, 1),
    ],
)
def test_only_cnn12_on_stain_images_gets_a_window_unasked(options, data_method, share):
    settings = dict(options)
    name, segmented = settings.pop("recipe", None), settings.pop("segmented", False)
    recipe = choose_recipe(name, settings, segmented=segmented, segmented_with=data_method)
    assert recipe.input.window == share


def test_a_window_on_raw_pictures_is_refused():
    with pytest.raises(UsageError, match="window=1"):
        choose_recipe(None, {"window": 0.5})
