"""A support vector machine on texture features, saved as an ONNX graph instead of a pickle."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from otsuseg.errors import OtsusegError
from otsuseg.exporting.onnx_graph import Graph, Tensor
from otsuseg.runs.recipe import Recipe

_CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class Machines:
    """One machine for each class against the rest (one in all for two classes)."""

    scaler: StandardScaler
    machines: list[SVC]
    calibration: LogisticRegression
    """From the machines' scores to probabilities."""


def fit_svm(features: NDArray[Any], labels: NDArray[Any], *, recipe: Recipe) -> bytes:
    """An ONNX file from "image", (N, features) float32, to "probabilities", (N, classes).

    ``labels`` are class numbers from 0. Of the recipe only ``balance`` applies: features cannot
    be augmented, so either kind of balancing weights the classes.
    """
    return machines_to_onnx(fit_machines(features, labels, balanced=recipe.balance != "none"))


def fit_machines(features: NDArray[Any], labels: NDArray[Any], *, balanced: bool) -> Machines:
    counts = np.bincount(labels, minlength=2)
    if counts.min() < _CALIBRATION_FOLDS:
        raise OtsusegError(
            f"The SVM needs at least {_CALIBRATION_FOLDS} training images of each class; "
            f"one class has {counts.min()}."
        )
    weights = "balanced" if balanced else None
    scaler = StandardScaler().fit(features)
    scaled = scaler.transform(features)
    machines, scores = [], []
    for target in [1] if len(counts) == 2 else range(len(counts)):
        machine = SVC(gamma=1 / scaled.shape[1], class_weight=weights)
        wanted = labels == target
        # Platt scaling must see scores of images that the machine did not learn from.
        scores.append(
            cross_val_predict(
                machine, scaled, wanted, cv=_CALIBRATION_FOLDS, method="decision_function"
            )
        )
        machines.append(machine.fit(scaled, wanted))
    calibration = LogisticRegression(class_weight=weights).fit(np.column_stack(scores), labels)
    return Machines(scaler, machines, calibration)


def machines_to_onnx(fitted: Machines) -> bytes:
    graph = Graph("image", fitted.scaler.mean_.shape)
    x = graph.apply("Sub", graph.input, fitted.scaler.mean_)
    x = graph.apply("Div", x, fitted.scaler.scale_)
    scores = graph.apply("Concat", *(_score(graph, each, x) for each in fitted.machines), axis=1)
    slopes, intercepts = fitted.calibration.coef_.T, fitted.calibration.intercept_
    if len(intercepts) == 1:  # A sigmoid is a softmax whose first logit is zero.
        slopes, intercepts = np.pad(slopes, ((0, 0), (1, 0))), np.pad(intercepts, (1, 0))
    logits = graph.apply("Gemm", scores, slopes, intercepts)
    return graph.finish(graph.apply("Softmax", logits), intercepts.shape)


def _score(graph: Graph, machine: SVC, x: Tensor) -> Tensor:
    """The RBF decision function, with |x - v|^2 expanded so that it is one matrix product."""
    vectors, gamma = machine.support_vectors_, machine.gamma
    crossed = graph.apply("Gemm", x, 2 * gamma * vectors.T, -gamma * (vectors**2).sum(axis=1))
    length = graph.apply("ReduceSumSquare", x, graph.constant([1], "int64"))
    kernel = graph.apply("Exp", graph.apply("Sub", crossed, graph.apply("Mul", length, gamma)))
    return graph.apply("Gemm", kernel, machine.dual_coef_.T, machine.intercept_)
