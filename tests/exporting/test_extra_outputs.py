from dataclasses import replace

import numpy as np
import pytest

from otsuseg.exporting.extra_outputs import (
    CLASS_MAPS,
    FIRST_LAYER,
    METADATA_KEY,
    switched_on,
    with_extra_outputs,
)
from otsuseg.extras import start_keras
from otsuseg.inference.session import Session
from otsuseg.runs.recipe import Input, Network, Recipe

onnx = pytest.importorskip("onnx")
INPUTS = np.random.default_rng(0).uniform(0, 255, (2, 32, 32, 3)).astype(np.float32)
CONTRAST = np.array([1, -1], np.float32)


def network(**settings):
    start_keras()
    import keras

    from otsuseg.networks import build_network

    keras.utils.set_random_seed(0)
    layers = replace(Network(filters=(4, 6, 8), head=(), weights="none"), **settings)
    return build_network(Recipe(input=Input(size=32), network=layers), 2)


def graph_of(model):
    from otsuseg.exporting.conversion import to_onnx

    return to_onnx(model)


def extra_outputs(model):
    graph = with_extra_outputs(graph_of(model))
    piece = Session(graph).runtime.get_modelmeta().custom_metadata_map[METADATA_KEY]
    runtime = Session(switched_on(graph, piece)).runtime
    names = [output.name for output in runtime.get_outputs()]
    return dict(zip(names, runtime.run(names, {"image": INPUTS}), strict=True))


def grad_cam(model):
    from otsuseg.explanations.gradients import GradCam

    return GradCam(model)(INPUTS, CONTRAST)


def assert_close(found, expected):
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


def test_the_graph_that_predict_runs_is_untouched():
    graph = graph_of(network(model="compact"))
    assert (
        onnx.load_from_string(with_extra_outputs(graph)).graph == onnx.load_from_string(graph).graph
    )


@pytest.mark.parametrize("model", ["compact", "vgg16"])
def test_the_closed_form_equals_real_gradients(model):
    built = network(model=model)
    assert_close(extra_outputs(built)[CLASS_MAPS] @ CONTRAST, grad_cam(built))


def test_the_first_layer_is_the_one_keras_computes():
    model = network(model="compact")
    import keras

    relu = next(layer for layer in model.layers if isinstance(layer, keras.layers.ReLU))
    expected = keras.ops.convert_to_numpy(keras.Model(model.inputs[0], relu.output)(INPUTS))
    assert_close(extra_outputs(model)[FIRST_LAYER].transpose(0, 2, 3, 1), expected)


@pytest.mark.parametrize(
    ("settings", "side"),
    [
        ({"model": "compact", "head": (5,)}, 4),
        ({"model": "cnn12", "filters": (4, 6)}, 6),
        ({"model": "hybrid", "filters": (4, 6), "backbone": "vgg16"}, 6),
    ],
)
def test_other_heads_have_no_closed_form_and_use_gradients(settings, side):
    model = network(**settings)
    assert set(extra_outputs(model)) == {"probabilities", FIRST_LAYER}
    maps = grad_cam(model)
    assert maps.shape == (2, side, side)
    assert maps.std(axis=(1, 2)).min() > 0
