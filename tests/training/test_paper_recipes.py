"""The recipes of the ConvNeXt, VGG19 and VGG16 papers say what their papers do."""

import tomllib
from dataclasses import asdict
from importlib.resources import files

import pytest

from otsuseg.networks import build_network
from otsuseg.runs.catalogue import load_recipe
from otsuseg.runs.recipe import Recipe
from otsuseg.runs.settings import flatten_settings
from otsuseg.training.optimization import make_optimizer

CONVNEXT = {
    "size": 224,
    "interpolation": "lanczos",
    "mean": (0.4507, 0.3882, 0.3955),
    "std": (0.3109, 0.2954, 0.2656),
    "epochs": 10,
    "patience": 0,
    "frozen": "none",
    "head": (),
    "dropout": 0,
    "rotation": 45,
    "zoom": 0.5,
    "contrast": 0.2,
    "blur": 3,
    "noise": 0.05 * 255,
    "channel_shuffle": 0.35,
}
COLUMNS = "model learning_rate batch_size optimizer weight_decay label_smoothing schedule"
TABLE_4 = {
    "convnext-tiny": ("convnext-tiny", 1e-4, 128, "adamw", 0, 0, "constant"),
    "swin-tiny": ("swin-tiny", 1e-4, 128, "adam", 0, 0, "step"),
    "resnet18": ("resnet18", 1e-4, 32, "adam", 0, 0, "constant"),
    "resnet50": ("resnet50", 1e-4, 128, "adam", 0, 0, "constant"),
    "convnextv2-tiny": ("convnextv2-tiny", 1e-4, 128, "adamw", 0, 0, "constant"),
    "convnextv2-remod": ("convnextv2-tiny", 5e-4, 128, "adamw", 0.01, 0.1, "one-cycle"),
}
PLAIN_ADAM = {"optimizer": "adam", "learning_rate": 1e-4, "schedule": "constant", "weight_decay": 0}
SPLIT_60_20_20 = {"test_fraction": 0.2, "validation_fraction": 0.2, "normalization": "none"}
VGG19 = {
    **PLAIN_ADAM,
    **SPLIT_60_20_20,
    "size": 500,
    "interpolation": "cubic",
    "mean": (0, 0, 0),
    "std": (1, 1, 1),
    "monitor": "val_loss",
    "patience": 15,
    "flip_vertical": False,
}
VGG16 = {
    **PLAIN_ADAM,
    "size": 128,
    "batch_size": 32,
    "epochs": 50,
    "patience": 0,
    "test_fraction": 0.2,
    "balance": "augmentation",
    "head": (256,),
    "dropout": 0.5,
}
STATED = {
    **{
        name: CONVNEXT | dict(zip(COLUMNS.split(), row, strict=True))
        for name, row in TABLE_4.items()
    },
    "vgg19": VGG19 | {"model": "vgg19", "frozen": "block2_pool"},
    "resnet50-dense": VGG19 | {"model": "resnet50"},
    "densenet121": VGG19 | {"model": "densenet121"},
    "xception": VGG19 | {"model": "xception"},
    "svm": SPLIT_60_20_20 | {"model": "svm"},
    "vgg16": VGG16 | {"model": "vgg16", "frozen": "all", "pooling": "flatten"},
    "cnn3": VGG16 | {"filters": (32, 64, 128), "kernel": 3, "batch_norm": False},
}
NETWORKS = [name for name in STATED if name != "svm"]


@pytest.mark.parametrize("name", STATED)
def test_a_recipe_has_what_its_paper_states(name):
    settings = flatten_settings(asdict(load_recipe(name)))
    assert {key: settings[key] for key in STATED[name]} == STATED[name]


@pytest.mark.parametrize("name", NETWORKS)
def test_a_recipe_inherits_no_default_that_affects_it(name):
    inherited = flatten_settings(asdict(Recipe())).keys() - {"name"}
    while name:
        stated = tomllib.loads((files("otsuseg.runs") / "recipes" / f"{name}.toml").read_text())
        name = stated.pop("extends", None)
        inherited -= flatten_settings(stated).keys()
    assert not inherited


@pytest.mark.parametrize("name", NETWORKS)
def test_keras_adds_no_weight_decay_of_its_own(name):
    optimizer = make_optimizer(load_recipe(name), steps=10)
    assert (optimizer.weight_decay or 0) == STATED[name]["weight_decay"]


def test_cnn3_has_the_parameters_of_the_papers_table():
    convolutions = (27 + 1) * 32 + (288 + 1) * 64 + (576 + 1) * 128
    dense = (14 * 14 * 128 + 1) * 256 + (256 + 1) * 2
    assert build_network(load_recipe("cnn3"), 2).count_params() == convolutions + dense
