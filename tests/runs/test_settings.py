import tomllib

import cv2
import numpy as np
import pytest

from otsuseg.cells.square import NEUTRAL
from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import UsageError
from otsuseg.images import decode_image, encode_jpeg
from otsuseg.runs.catalogue import load_recipe, recipe_names
from otsuseg.runs.prepare import prepare_image
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import recipe_toml, with_settings


@pytest.mark.parametrize("name", recipe_names())
def test_a_printed_recipe_reads_back_the_same(name):
    recipe = load_recipe(name)
    assert with_settings(Recipe(), tomllib.loads(recipe_toml(recipe))) == recipe


@pytest.mark.parametrize(
    "settings",
    [
        {"epoch": 3},
        {"epochs": 0},
        {"epochs": 1.5},
        {"epochs": True},
        {"dropout": "0,5"},
        {"size": float("nan")},
        {"schedule": "fast"},
        {"filters": 3},
        {"mean": [1]},
    ],
)
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        with_settings(Recipe(), settings)


def test_the_papers_recipe_is_the_papers():
    recipe = load_recipe("otsu-cnn")
    assert (recipe.input.segmentation, recipe.input.size) == ("global", 224)
    assert (recipe.epochs, recipe.patience, recipe.monitor) == (20, 3, "val_accuracy")
    assert (recipe.network.filters, recipe.network.head) == ((32, 64), (128,))


def test_cell_normalisation_cancels_lamp_colour_and_margins():
    recipe, cell = load_recipe("compact"), draw_cell(0, infected=True).image
    tinted = np.pad(cv2.transform(cell, np.diag([0.7, 0.9, 1.1])), ((30, 0), (5, 9), (0, 0)))
    plain, changed = (prepare_image(image, recipe).astype(int) for image in (cell, tinted))
    assert np.ptp(plain) > 80
    assert np.abs(plain - changed).max() <= 8


@pytest.mark.parametrize(
    "resave",
    [
        lambda cell: decode_image(encode_jpeg(cell, quality=80)),
        lambda cell: cv2.resize(cell, (224, 224)),
        lambda cell: cv2.resize(cell, (64, 64), interpolation=cv2.INTER_AREA),
    ],
    ids=["jpeg", "enlarged", "shrunk"],
)
def test_a_smudged_black_edge_does_not_look_like_stain(resave):
    prepared = prepare_image(resave(draw_cell(0, infected=False).image), load_recipe("compact"))
    assert prepared.min() > NEUTRAL - 25


def test_the_default_recipe_is_the_dataclass():
    assert load_recipe("default") == Recipe()


def test_a_recipe_extends_a_named_one_or_a_file_beside_it(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "compact"\nepochs = 3')
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\nsize = 64')
    mine = load_recipe(tmp_path / "mine.toml")
    assert (mine.name, mine.epochs, mine.input.size) == ("mine", 3, 64)
    assert mine.network == load_recipe("compact").network
    (tmp_path / "base.toml").write_text('extends = "mine.toml"')
    with pytest.raises(UsageError, match="extends itself"):
        load_recipe(tmp_path / "mine.toml")
