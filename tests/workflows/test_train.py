import json
import os
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from tiny import TINY, TINY_WORDS

import otsuseg
from otsuseg.datasets.drawn import draw_field
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.extras import start_keras
from otsuseg.files import read_json, read_table
from otsuseg.images import read_image, write_png
from otsuseg.inference import load_classifier

RUN_FILES = {
    *("figures", "methods.txt"),
    *("model.json", "model.keras", "model.onnx", "split.csv", "predictions.csv"),
    *("history.csv", "metrics.json", "report.html"),
}


def groups(run, *subsets):
    rows = read_table(run / "split.csv", ["file", "label", "group", "subset"])
    return {row["group"] for row in rows if row["subset"] in subsets}


def answers(run):
    return (run / "predictions.csv").read_text()


def test_a_run_is_complete_and_split_by_patient(trained_run):
    metrics, info = read_json(trained_run / "metrics.json"), read_json(trained_run / "model.json")
    assert {path.name for path in trained_run.iterdir()} == RUN_FILES
    assert metrics["accuracy"] > 0.9
    assert (metrics["split"], metrics["patients"], info["segmentation"]) == ("patient", 3, "stain")
    assert set(info["patients"]) == groups(trained_run, "train", "validation")
    assert not groups(trained_run, "test") & set(info["patients"])
    assert "http" not in (trained_run / "report.html").read_text().split("base64")[0]


def test_onnx_predictions_agree_with_keras(trained_run, drawn_cells):
    start_keras()
    from otsuseg.networks import load_network

    verdicts = list(otsuseg.predict(drawn_cells, model=trained_run))
    classifier = load_classifier(trained_run)
    inputs = np.array([classifier.prepare(read_image(v.file)) for v in verdicts], np.float32)
    expected = load_network(trained_run / "model.keras").predict_on_batch(inputs)
    assert np.abs(expected - [verdict.probabilities for verdict in verdicts]).max() < 1e-4


def test_an_interrupted_run_resumes_to_the_same_model(
    trained_run, drawn_cells, tmp_path, monkeypatch
):
    start_keras()
    from otsuseg.training import epochs, network

    save = epochs.save_checkpoint

    def save_then_stop(path, model, progress):
        save(path, model, progress)
        if len(progress.history) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(epochs, "save_checkpoint", save_then_stop)
    # Another thread's draws, as on a Dask worker, must not change the model.
    build = network.build_network
    monkeypatch.setattr(network, "build_network", lambda *a: [random.random(), build(*a)][1])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        otsuseg.train(drawn_cells, segmented=True, epochs=4, **TINY)
    assert not list(tmp_path.glob("runs/*/model.json"))
    run = otsuseg.train(drawn_cells, segmented=True, epochs=4, **TINY).folder
    assert [path.name for path in tmp_path.glob("runs/*")] == ["cnn12-segmented"]
    assert answers(run) == answers(trained_run)


def test_a_segmented_folder_is_not_segmented_twice(trained_run, drawn_cells, tmp_path):
    otsuseg.segment(drawn_cells, tmp_path / "seg", masks=tmp_path / "seg" / "masks")
    run = otsuseg.train(tmp_path / "seg", epochs=4, out=tmp_path / "run", **TINY).folder
    assert answers(run) == answers(trained_run)
    raw, segmented = (otsuseg.predict(data, model=run) for data in (drawn_cells, tmp_path / "seg"))
    assert [v.probabilities for v in raw] == [v.probabilities for v in segmented]


def test_early_stopping_keeps_the_best_epoch(drawn_cells, tmp_path):
    settings = {**TINY, "monitor": "val_accuracy", "patience": 1, "schedule": "constant"}
    stopped = otsuseg.train(drawn_cells, segmented=True, epochs=30, out=tmp_path / "a", **settings)
    best = stopped.metrics["best_epoch"]
    assert len(read_table(stopped.folder / "history.csv", ["epoch"])) == best + 1
    short = otsuseg.train(drawn_cells, segmented=True, epochs=best, out=tmp_path / "b", **settings)
    assert answers(short.folder) == answers(stopped.folder)


def test_without_data_it_says_that_cells_are_drawn(cli, tmp_path):
    result = cli("train", "--segmented", "--epochs", 1, *TINY_WORDS, "--out", tmp_path, "--json")
    assert result.exit_code == 0
    assert "drawn cells" in result.stderr.splitlines()[0]
    assert "drawn cells" in (tmp_path / "report.html").read_text()
    assert json.loads(result.stdout)["drawn"]


def test_a_messy_folder_with_three_classes(cli, drawn_cells, tmp_path):
    data = tmp_path / "data"
    for number, path in enumerate(sorted(drawn_cells.rglob("*.png"))):
        target = data / ("$a$", "b", "c")[number % 3] / f"={number}.png"
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    shutil.copytree(data, tmp_path / "copy")
    shutil.move(tmp_path / "copy", data / "cell_images")
    (data / "b" / "&lt; broken.png").write_bytes(b"")
    result = cli("train", data, "--epochs", 1, *TINY_WORDS, "--out", tmp_path / "run", "--json")
    metrics, report = json.loads(result.stdout), (tmp_path / "run" / "report.html").read_text()
    assert result.exit_code == 1
    assert metrics["failed"] == {"b/&lt; broken.png": "the file is empty"}
    assert "&amp;lt; broken" in report
    assert (metrics["classes"], metrics["split"]) == (["$a$", "b", "c"], "image")
    assert "The split is by image" in report
    assert sum(side["images"] for side in metrics["subsets"].values()) == 120
    scored = otsuseg.evaluate(data, model=tmp_path / "run").metrics
    assert (scored["images"], scored["accuracy"]) == (metrics["images"], metrics["accuracy"])


def test_nothing_is_overwritten_unasked(cli, trained_run, drawn_cells):
    for out in (trained_run, drawn_cells):
        before = sorted(out.rglob("*"))
        result = cli("train", drawn_cells, "--out", out)
        assert result.exit_code == 2
        assert "choose another --out" in result.stderr
        assert sorted(out.rglob("*")) == before


@pytest.mark.parametrize("role", ["init", "teacher"])
def test_an_ancestors_patients_are_remembered_and_never_tested(
    role, trained_run, drawn_cells, tmp_path
):
    options = {role: trained_run, "seed": 5, "epochs": 4, "segmented": True, **TINY}
    result = otsuseg.train(drawn_cells, out=tmp_path, **options)
    known = groups(trained_run, "train", "validation")
    assert not groups(tmp_path, "test") & known
    assert known <= set(read_json(tmp_path / "model.json")["patients"])
    assert result.metrics["accuracy"] > 0.9


def test_a_continued_network_cannot_change(trained_run, drawn_cells, tmp_path):
    with pytest.raises(UsageError, match="cannot change"):
        otsuseg.train(drawn_cells, init=trained_run, size=64, out=tmp_path)


def test_cross_validation(drawn_cells, tmp_path):
    metrics = otsuseg.train(drawn_cells, folds=2, epochs=1, out=tmp_path, **TINY).metrics
    rows = read_table(tmp_path / "predictions.csv", ["file", "group", "fold"])
    assert len(rows) == metrics["images"] == 120
    assert len({(row["group"], row["fold"]) for row in rows}) == 10
    assert metrics["folds"]["accuracy"]["mean"] == pytest.approx(metrics["accuracy"])


def test_each_fold_continues_from_the_same_fold(drawn_cells, tmp_path):
    first = otsuseg.train(drawn_cells, folds=2, epochs=1, out=tmp_path / "first", **TINY).folder
    # With steps this small and another seed, only the right starting fold gives the same weights.
    options = {"init": first, "seed": 3, "learning_rate": 1e-12}
    second = otsuseg.train(drawn_cells, folds=2, out=tmp_path / "second", **options).folder
    before, after = (read_table(run / "predictions.csv", ["fold"]) for run in (first, second))
    assert [(r["file"], r["fold"]) for r in before] == [(r["file"], r["fold"]) for r in after]
    from otsuseg.networks import load_network

    for number, fold in enumerate(read_json(second / "folds/seen.json")["folds"], 1):
        assert not {r["group"] for r in after if r["fold"] == str(number)} & set(fold["patients"])
        networks = (load_network(run / f"folds/{number}.keras") for run in (first, second))
        np.testing.assert_allclose(*(n.get_weights()[-2] for n in networks), atol=1e-6)
    with pytest.raises(OtsusegError, match="trained with as many"):
        otsuseg.train(drawn_cells, folds=3, init=first, out=tmp_path / "third")


@pytest.mark.parametrize(
    "mistake",
    [{"model": "cnn13"}, {"model": "hybrid", "backbone": "b0"}, {"filters": [8] * 6}],
)
def test_a_wrong_network_fails_before_any_picture_is_read(mistake, tmp_path, caplog):
    for label in ("Parasitized", "Uninfected"):
        (tmp_path / "cells" / label).mkdir(parents=True)
        (tmp_path / "cells" / label / "empty.png").touch()
    with pytest.raises(UsageError, match=r"no model|no backbone|too small"):
        otsuseg.train(tmp_path / "cells", out=tmp_path / "run", **mistake)
    assert "empty.png" not in caplog.text


def test_divergence_is_an_error_and_leaves_no_run(drawn_cells, tmp_path):
    with pytest.raises(OtsusegError, match="diverged"):
        otsuseg.train(drawn_cells, out=tmp_path / "run", **{**TINY, "learning_rate": 1e30})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("cached", [False, True])
def test_mixed_precision_scales_the_loss_and_is_saved_as_float32(
    cached, drawn_cells, tmp_path, monkeypatch
):
    start_keras()
    from otsuseg.training import network

    trained_in = []
    run_epochs = network.run_epochs

    def watch(feed, *arguments, **options):
        progress = run_epochs(feed, *arguments, **options)
        trained_in.extend(
            [feed.trained.layers[2].compute_dtype, type(feed.trained.optimizer).__name__]
        )
        return progress

    monkeypatch.setattr(network, "gpu_name", lambda: "A stand-in")
    monkeypatch.setattr(network, "run_epochs", watch)
    hybrid = {"model": "hybrid", "backbone": "resnet18", "weights": "none", "cached_views": 1}
    settings = TINY | (hybrid | {"size": 32} if cached else {})
    metrics = otsuseg.train(drawn_cells, epochs=1, out=tmp_path, **settings).metrics
    assert trained_in == ["float16", "LossScaleOptimizer"]
    assert metrics["device"] == "A stand-in, mixed precision"
    saved = network.load_network(tmp_path / "model.keras")
    assert {layer.compute_dtype for layer in saved.layers} == {"float32"}


def test_training_on_jax_is_quiet_and_works(drawn_cells, tmp_path):
    words = ["train", drawn_cells, "--segmented", "--epochs", "4", *TINY_WORDS, "--out", tmp_path]
    done = subprocess.run(
        [sys.executable, "-m", "otsuseg", *words],
        env={**os.environ, "KERAS_BACKEND": "jax"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert all(line.startswith("Epoch") for line in done.stderr.splitlines()[1:]), done.stderr
    assert "jax" in read_json(tmp_path / "model.json")["versions"]
    assert read_json(tmp_path / "metrics.json")["accuracy"] > 0.9


def test_every_parasite_class_is_infected_in_a_count(drawn_cells, tmp_path):
    for number, path in enumerate(sorted(drawn_cells.rglob("*.png"))):
        sick = ("early", "late", "Gametocyte")[number % 3]
        folder = tmp_path / "data" / (sick if path.parent.name == "Parasitized" else "rbc")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    options = {"model": "svm", "positive": ["early", "late"], "out": tmp_path / "run"}
    classifier = load_classifier(otsuseg.train(tmp_path / "data", **options).folder)
    info = classifier.info
    for name in info.classes:
        cells = [read_image(path) for path in (tmp_path / "data" / name).iterdir()]
        assert (classifier.judged(cells)[0].mean() > 0.5) == (name != "rbc")
    assert [info.classes[n] for n in info.parasite_classes] == ["Gametocyte", "early", "late"]
    write_png(tmp_path / "field.png", draw_field(0).image)
    result = otsuseg.count(tmp_path / "field.png", model=tmp_path / "run", crops=tmp_path / "crops")
    assert len(list(tmp_path.glob("crops/Parasitized/*"))) == result.samples[0].infected_cells
    assert list(tmp_path.glob("crops/Uninfected/*"))
    assert "drawn cells" in result.summary()["statement"]
