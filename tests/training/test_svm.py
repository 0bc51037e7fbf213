import numpy as np
import onnxruntime
import pytest

from otsuseg.errors import OtsusegError
from otsuseg.runs.recipe import Recipe
from otsuseg.training.svm import fit_machines, fit_svm, machines_to_onnx


def rings(classes, seed):
    """Classes that no straight line separates, in features of very different scales."""
    rng = np.random.default_rng(seed)
    labels = np.arange(90 * classes) % classes
    angle = rng.uniform(0, 2 * np.pi, len(labels))
    radius = 1 + labels + rng.normal(0, 0.1, len(labels))
    columns = [500 + 100 * radius * np.cos(angle), 0.01 * radius * np.sin(angle), 0 * angle]
    return np.column_stack(columns).astype(np.float32), labels


def run(model, features):
    return onnxruntime.InferenceSession(model).run(["probabilities"], {"image": features})[0]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_graph_gives_scikit_learns_probabilities(classes):
    fitted = fit_machines(*rings(classes, 0), balanced=True)
    features, labels = rings(classes, 1)
    scaled = fitted.scaler.transform(features)
    scores = np.column_stack([machine.decision_function(scaled) for machine in fitted.machines])
    probabilities = run(machines_to_onnx(fitted), features)
    np.testing.assert_allclose(probabilities, fitted.calibration.predict_proba(scores), atol=1e-4)
    assert (probabilities.argmax(axis=1) == labels).mean() > 0.9


def test_a_class_of_two_images_is_refused():
    with pytest.raises(OtsusegError, match="one class has 2"):
        fit_svm(np.eye(8, dtype=np.float32), np.array([0] * 6 + [1] * 2), recipe=Recipe())
