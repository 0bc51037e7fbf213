import json
import zipfile

import keras
import numpy as np
import pytest
from keras import layers

import otsuseg
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.explanations.explainer import Explainer
from otsuseg.explanations.gradients import grad_cam_of
from otsuseg.files import read_json, read_table
from otsuseg.images import read_image
from otsuseg.networks import load_network
from otsuseg.networks.own import network_fingerprint, own_network
from otsuseg.training.network import fresh_session, noise_images

QUICK = {"batch_size": 12, "least_batches": 0, "segmented": True, "learning_rate": 0.01}
SOURCE = """
from keras import Input, Sequential, layers

open(__file__ + ".ran", "a").write("x")

def build(shape, classes):
    print("Not for standard output")
    return Sequential([
        Input(shape), layers.Rescaling(1 / 64), layers.RandomFlip(), layers.Conv2D(8, 3),
        layers.LeakyReLU(), layers.GlobalMaxPooling2D(), layers.Dense(1, "sigmoid"),
    ])

def broken(shape, classes):
    return 1 / 0
"""


def small(*ending, shape=(16, 16, 3)):
    base = keras.Sequential([layers.Conv2D(4, 3), layers.GlobalAveragePooling2D()])
    return keras.Sequential([keras.Input(shape), layers.Rescaling(1 / 64), base, *ending])


@pytest.fixture
def source(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    return tmp_path / "net.py"


def test_a_file_gives_a_run_like_any_other_that_needs_no_code(cli, source, drawn_cells, tmp_path):
    run, words = tmp_path / "run", [f"--set={k}={v}" for k, v in QUICK.items() if k != "segmented"]
    words += ["--segmented", "--size", 24, "--folds", 2, "--out", run, "--json"]
    metrics = json.loads(cli("train", drawn_cells, "--model", f"{source}:build", *words).stdout)
    assert (metrics["model"], metrics["split"]) == ("own:net.py:build", "patient")
    assert metrics["accuracy"] > 0.9

    assert otsuseg.export(run, int8=True, prune=0.1, out=tmp_path).agreement > 0.9
    explanation = Explainer(run).explain(read_image(min(drawn_cells.glob("Parasitized/*"))))
    assert explanation.method == "gradcam"
    assert explanation.heat[explanation.stain].mean() > explanation.heat[~explanation.stain].mean()
    otsuseg.train(drawn_cells, init=run, folds=2, epochs=1, out=tmp_path / "second")
    assert source.with_suffix(".py.ran").read_text() == "x"


def test_a_function_is_tuned_without_the_built_in_networks_settings(drawn_cells, tmp_path):
    options = {"model": lambda shape, n: small(layers.Dense(n), shape=shape), "size": 16, **QUICK}
    options |= {"folds": 2, "epochs": 1, "out": tmp_path / "run"}
    with pytest.raises(UsageError, match="built-in networks"):
        otsuseg.tune(drawn_cells, grid={"kernel": [3, 5]}, **options)
    run = otsuseg.tune(drawn_cells, grid={"learning_rate": [1e-9, 0.01]}, **options).folder
    assert len({row["mean_log_loss"] for row in read_table(run / "trials.csv", ["trial"])}) == 2


def test_a_model_gives_the_size_and_is_left_as_it_was(drawn_cells, tmp_path):
    model = small(layers.Dense(2, "softmax"), shape=(20, 20, 3))
    model.compile("adam", lambda truth, answer: answer)
    before = model(noise_images(20))
    otsuseg.train(drawn_cells, model=model, epochs=1, out=tmp_path, **QUICK)
    assert read_json(tmp_path / "model.json")["input_size"] == 20
    assert np.array_equal(model(noise_images(20)), before)


@pytest.mark.parametrize(
    ("ending", "probabilities"),
    [
        (lambda: [layers.Dense(2, "softmax")], lambda y: y),
        (lambda: [layers.Dense(2), layers.Softmax()], lambda y: y),
        (lambda: [keras.Sequential([layers.Dense(2), layers.Activation("softmax")])], lambda y: y),
        (lambda: [layers.Dense(2)], keras.ops.softmax),
        (lambda: [layers.Dense(1, "sigmoid")], lambda y: np.hstack([1 - y, y])),
    ],
)
def test_every_usual_ending_keeps_its_probabilities(ending, probabilities):
    model, images = small(*ending()), noise_images(16)
    network = own_network(model, size=16, class_count=2)
    np.testing.assert_allclose(network(images), probabilities(model(images)), atol=1e-5)


def test_a_layer_that_is_forced_to_train_gives_steady_answers():
    image = keras.Input((16, 16, 3))
    dropped = layers.Dropout(0.5)(layers.RandomFlip()(image / 64, training=True), training=True)
    model = keras.Model(image, layers.Dense(2)(layers.Flatten()(dropped)))
    network, pixels = own_network(model, size=16, class_count=2), noise_images(16)
    assert np.array_equal(network(pixels, training=False), network(pixels, training=False))
    assert not np.array_equal(network(pixels, training=True), network(pixels, training=True))


def test_grad_cam_reaches_into_a_nested_model():
    model, images = small(layers.Dense(2)), noise_images(16).astype(np.float32)
    maps = grad_cam_of(own_network(model, size=16, class_count=2))(images, np.array([1, -1]))
    logits = np.array(model(images))  # After average pooling, the map's mean is the score.
    np.testing.assert_allclose(maps.mean(axis=(1, 2)), logits[:, 0] - logits[:, 1], atol=1e-4)


def test_only_the_same_network_resumes(source):
    def built(seed):
        fresh_session(seed)
        return network_fingerprint(own_network(f"{source}:build", size=16, class_count=2))

    first = built(0)
    assert built(0) == first != built(1)
    source.write_text(SOURCE.replace("1 / 64", "1 / 255"))
    assert built(0) != first


class Doubled(layers.Layer):
    def call(self, x):
        return 2 * x


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda *_: small(layers.Lambda(lambda x: x), layers.Dense(2)), "Lambda is Python code"),
        (lambda *_: small(Doubled(), layers.Dense(2)), "Doubled is Python code"),
        (lambda *_: small(layers.RepeatVector(2), layers.GRU(2)), "cannot be written as ONNX"),
        (lambda *_: small(layers.Dense(3)), r"shape \(None, 2\)"),
        (lambda *_: small(layers.Dense(2, "softmax"), layers.Dropout(0.1)), "last step"),
        (lambda *_: None, "not NoneType"),
        ("{source}:broken", r"line 14 of net\.py: ZeroDivisionError"),
        ("{source}:absent", "no function 'absent'"),
        ("{source}", "name the function"),
        ("absent.py:build", "no such file"),
    ],
)
def test_mistakes_are_named_before_any_picture_is_read(model, cause, source, tmp_path):
    for label in ("Parasitized", "Uninfected"):
        (tmp_path / "cells" / label).mkdir(parents=True)
        (tmp_path / "cells" / label / "empty.png").touch()
    model = model.format(source=source) if isinstance(model, str) else model
    with pytest.raises(OtsusegError, match=cause):
        otsuseg.train(tmp_path / "cells", model=model, size=16, out=tmp_path / "run")


def test_stored_files_run_no_code(source, drawn_cells, tmp_path):
    (tmp_path / "recipe.toml").write_text(f"model = {json.dumps(f'{source}:build')}")
    with pytest.raises(UsageError, match="runs no code"):
        otsuseg.train(drawn_cells, recipe=tmp_path / "recipe.toml", out=tmp_path / "run")
    assert not source.with_suffix(".py.ran").exists()

    small(layers.Lambda(lambda x: x)).save(tmp_path / "model.keras")
    assert b"__lambda__" in zipfile.ZipFile(tmp_path / "model.keras").read("config.json")
    with pytest.raises(OtsusegError, match="does not load"):
        load_network(tmp_path / "model.keras")
