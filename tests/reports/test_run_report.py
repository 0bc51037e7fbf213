import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from otsuseg.files import read_json
from otsuseg.reports.journal import COLUMN, journal_style
from otsuseg.reports.methods import methods_paragraph
from otsuseg.reports.run_figures import run_figures
from otsuseg.runs.catalogue import load_recipe
from otsuseg.runs.info import read_info
from otsuseg.scoring.classification import classification_metrics
from otsuseg.scoring.predictions import Predictions

HISTORY = [
    {"epoch": n, "loss": 1 / n, "val_loss": 2 / n, "accuracy": 0.9, "val_accuracy": 0.8}
    for n in (1, 2, 3)
]


@pytest.mark.parametrize(
    "classes",
    [("infected", "healthy"), ("_ring", "$^$ 细", "a long name for a stage " * 3, *"abcd")],
)
def test_plots_fit_a_column_with_legends_clear_of_the_curves(classes):
    rng, cells = np.random.default_rng(0), np.arange(210)
    labels, scores = cells % len(classes), rng.dirichlet(np.ones(len(classes)), 210)
    columns = (cells, cells // 20, 0 * cells, labels, scores.argmax(axis=1), scores)
    scored = Predictions(classes, 0, *columns)
    with journal_style():
        figures = run_figures(scored, classification_metrics(scored) | {"best_epoch": 2}, HISTORY)
        for name, figure in figures.items():
            figure.draw_without_rendering()
            drawn = figure.get_tightbbox()
            assert drawn.x0 >= 0 and drawn.x1 <= COLUMN == figure.get_figwidth(), name
            for legend in figure.legends:
                assert not legend.get_window_extent().overlaps(figure.axes[0].get_tightbbox())
    texts = [text.get_text() for text in figures["roc"].legends[0].get_texts()]
    assert len(texts) == (1 if len(classes) == 2 else len(classes))
    for k, text in enumerate(texts):
        assert f"AUC {roc_auc_score(labels == k, scores[:, k]):.3f}" in text


def test_a_run_has_each_plot_as_a_file_and_names_its_small_classes(trained_run):
    page = (trained_run / "report.html").read_text("utf-8")
    names = re.findall(r"figures/(\w+)\.pdf", page)
    assert names == ["confusion", "roc", "calibration", "accuracy", "loss"]
    for name in names:
        assert b"/Type3" not in (trained_run / f"figures/{name}.pdf").read_bytes()
        assert "<image" not in (trained_run / f"figures/{name}.svg").read_text("utf-8")
    assert "Too few test images to judge Parasitized (18 from 3)" in page


def test_the_methods_are_the_runs_own(trained_run):
    text = (trained_run / "methods.txt").read_text("utf-8")
    for fact in (
        *("split by patient", "36 images of 3 patients for testing", "Otsu", "30% of its side"),
        *("24 pixels", "8 and 8 filters", "learning rate 0.004", "batches of 12", "up to 4 epochs"),
    ):
        assert fact in text


@pytest.mark.parametrize(
    ("recipe", "said", "unsaid"),
    [
        ("default", "AdamW", "Otsu"),
        ("otsu-cnn", "threshold on grey levels", "balanced"),
        ("svm", "support vector machine", "epoch"),
        ("hybrid", "joined with efficientnet-b7 (ImageNet weights, frozen)", "None"),
        ("vgg19", "frozen up to", "filters"),
    ],
)
def test_the_methods_follow_the_recipe(trained_run, recipe, said, unsaid):
    info = replace(read_info(trained_run), recipe=load_recipe(recipe))
    text = methods_paragraph(info, read_json(trained_run / "metrics.json"))
    assert said in text and unsaid not in text
