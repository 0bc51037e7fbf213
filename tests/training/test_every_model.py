"""Each recipe and backbone trains, saves, reloads and predicts, tiny and with random weights."""

import keras
import numpy as np
import pytest

import otsuseg
from otsuseg.datasets.drawn import draw_cell
from otsuseg.images import write_png
from otsuseg.inference import load_classifier
from otsuseg.networks import load_network
from otsuseg.networks.backbones import BACKBONES
from otsuseg.runs.catalogue import load_recipe

CLASSES = ("mild", "none", "severe")
SLOW_RECIPES = [
    *("vgg16", "vgg19", "resnet18", "resnet50", "resnet50-dense", "densenet121", "xception"),
    *("convnext-tiny", "convnextv2-tiny", "convnextv2-remod", "swin-tiny"),
]
# Another recipe already trains all of their layers, which is most of the time.
TWINS = ("resnet50", "convnextv2-tiny")
OTHER_BACKBONES = [name for name in BACKBONES if name not in (*SLOW_RECIPES, "efficientnet-b7")]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three-classes")
    for number in range(15):
        label = CLASSES[number % 3]
        image = draw_cell(number, infected=label != "none").image
        write_png(folder / label / f"drawn{number // 3}__cell_{number}.png", image)
    return folder


def train_and_reload(cells, out, network, **options):
    size = BACKBONES[network].smallest if network in BACKBONES else 32
    otsuseg.train(cells, out=out, size=size, epochs=1, weights="none", jobs=1, **options)
    classifier = load_classifier(out)
    images = [draw_cell(99, infected=infected).image for infected in (True, False)]
    probabilities = classifier.session.probabilities(np.array([*map(classifier.prepare, images)]))
    assert classifier.info.classes == CLASSES
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    if network == "svm":
        assert not (out / "model.keras").exists()
        return
    model = load_network(out / "model.keras")
    inputs = np.array([classifier.prepare(image) for image in images], np.float32)
    np.testing.assert_allclose(probabilities, keras.ops.convert_to_numpy(model(inputs)), atol=1e-4)


@pytest.mark.parametrize(
    "name", ["cnn3", "svm", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_RECIPES)]
)
def test_recipe(name, cells, tmp_path):
    frozen = "all" if name in TWINS else None
    network = load_recipe(name).network.model
    train_and_reload(cells, tmp_path / "run", network, recipe=name, frozen=frozen)


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHER_BACKBONES)
def test_backbone(name, cells, tmp_path):
    train_and_reload(cells, tmp_path / "run", name, model=name, cached_views=1)


@pytest.mark.slow
def test_hybrid_with_efficientnet_b7(cells, tmp_path):
    name = "efficientnet-b7"
    train_and_reload(cells, tmp_path / "run", name, model="hybrid", backbone=name, cached_views=1)


def test_stain_normalization_is_recorded(cells, tmp_path):
    train_and_reload(cells, tmp_path / "run", "svm", recipe="svm", normalization="stain")
    classifier = load_classifier(tmp_path / "run")
    assert classifier.info.recipe.input.normalization == "stain"
