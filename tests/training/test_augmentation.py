from dataclasses import fields

import numpy as np
import pytest

from otsuseg.datasets.drawn import draw_cell
from otsuseg.runs.catalogue import load_recipe
from otsuseg.runs.prepare import prepare_image
from otsuseg.runs.recipe import Augmentation
from otsuseg.runs.settings import with_settings
from otsuseg.training.augmentation import augment

BATCH = np.array(
    [prepare_image(draw_cell(n, infected=True).image, load_recipe("plain")) for n in range(12)]
)
LIMITS = {"rotation": 30, "shear": 20, "hue": 30, "noise": 9, "jpeg": 30, "blur": 2}


@pytest.mark.parametrize("setting", fields(Augmentation), ids=lambda setting: setting.name)
def test_each_change_acts_and_repeats(setting):
    limit = True if setting.type is bool else LIMITS.get(setting.name, 0.3)
    recipe, before = with_settings(load_recipe("plain"), {setting.name: limit}), BATCH.copy()
    first, second = (augment(BATCH, recipe, np.random.default_rng(0)) for _ in "12")
    assert np.array_equal(first, second)
    assert not np.array_equal(first, BATCH)
    assert np.array_equal(BATCH, before)


def test_a_flip_is_exact():
    flipped = augment(
        BATCH,
        with_settings(load_recipe("plain"), {"flip_horizontal": True}),
        np.random.default_rng(0),
    )
    for before, after in zip(BATCH, flipped, strict=True):
        assert np.array_equal(after, before) or np.array_equal(after, before[:, ::-1])
