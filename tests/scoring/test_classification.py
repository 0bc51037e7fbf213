import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from otsuseg.scoring.classification import classification_metrics, point_metrics
from otsuseg.scoring.predictions import Predictions


def predictions(seed, class_count, cells=120):
    rng = np.random.default_rng(seed)
    labels = np.arange(cells) % class_count
    scores = (
        rng.integers(1, 5, (cells, class_count)) + 2 * np.eye(class_count)[labels]
    )  # With ties.
    probabilities = scores / scores.sum(axis=1, keepdims=True)
    names, groups = (
        np.arange(cells).astype(str),
        rng.integers(4, size=cells) + np.arange(cells) // 30,
    )
    return Predictions(
        tuple("abcd"[:class_count]),
        0 if class_count == 2 else None,
        *(names, groups, np.zeros(cells), labels, probabilities.argmax(axis=1), probabilities),
    )


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_metrics_equal_scikit_learns(seed, class_count):
    scored = predictions(seed, class_count)
    pair = scored.labels, scored.predicted
    average = {"labels": [0] if class_count == 2 else None, "average": "macro"}
    columns = slice(0, 1 if class_count == 2 else None)
    ranked = np.eye(class_count)[scored.labels][:, columns], scored.probabilities[:, columns]
    tn, fp = metrics.multilabel_confusion_matrix(*pair)[columns, 0].T
    expected = {
        "accuracy": metrics.accuracy_score(*pair),
        "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
        "precision": metrics.precision_score(*pair, **average),
        "sensitivity": metrics.recall_score(*pair, **average),
        "specificity": np.mean(tn / (tn + fp)),
        "f1": metrics.f1_score(*pair, **average),
        "mcc": metrics.matthews_corrcoef(*pair),
        "kappa": metrics.cohen_kappa_score(*pair),
        "g_mean": stats.gmean(metrics.recall_score(*pair, average=None)),
        "fpr": np.mean(fp / (tn + fp)),
        "fnr": 1 - metrics.recall_score(*pair, **average),
        "roc_auc": metrics.roc_auc_score(*ranked),
        "pr_auc": metrics.average_precision_score(*ranked),
        "log_loss": metrics.log_loss(scored.labels, scored.probabilities),
        "brier": metrics.brier_score_loss(scored.labels, scored.probabilities),
    }
    assert point_metrics(scored) == pytest.approx(expected)


@pytest.mark.parametrize("class_count", [2, 3])
def test_each_class_equals_scikit_learns_report(class_count):
    scored = predictions(0, class_count, cells=87)
    found = classification_metrics(scored)
    expected = metrics.precision_recall_fscore_support(
        scored.labels, scored.predicted, average=None
    )
    for key, values in zip(("precision", "recall", "f1", "images"), expected, strict=True):
        assert [each[key] for each in found["per_class"].values()] == pytest.approx(values)
    assert {each["too_small"] for each in found["per_class"].values()} == {class_count == 3}


def test_the_positive_class_has_the_same_intervals_in_both_tables():
    scored = predictions(1, 2)
    found = classification_metrics(scored.select((scored.groups > 1) | (scored.labels == 1)))
    own = found["per_class"]["a"]["intervals"]
    assert own["recall"] == pytest.approx(found["intervals"]["sensitivity"])
    assert own["precision"] == pytest.approx(found["intervals"]["precision"])


@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 60))
def test_every_interval_holds_its_figure_and_has_a_width(seed, class_count, cells):
    found = classification_metrics(predictions(seed, class_count, cells))
    json.dumps(found, allow_nan=False)
    for name, interval in found["intervals"].items():
        if interval:
            assert interval[0] - 1e-9 <= found[name] <= interval[1] + 1e-9, name
            assert interval[0] < interval[1], name


def test_metrics_that_do_not_exist_are_none():
    scored = predictions(0, 2)
    healthy = classification_metrics(scored.select(scored.labels == 1))
    assert (healthy["sensitivity"], healthy["roc_auc"], healthy["balanced_accuracy"]) == (None,) * 3
    assert healthy["fpr"] == pytest.approx(1 - healthy["accuracy"])


def test_spread_of_false_positives_between_patients():
    scored = predictions(0, 2, cells=600)
    negatives = [scored.predicted[(scored.groups == g) & (scored.labels == 1)] for g in range(23)]
    rates = [np.mean(called == 0) for called in negatives if len(called) >= 10]
    spread = classification_metrics(scored)["fpr_between_patients"]
    assert (spread["patients"], spread["highest"]) == (len(rates), max(rates))
