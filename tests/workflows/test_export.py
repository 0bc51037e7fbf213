import json
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import onnx
import pytest

import otsuseg
from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.inference import load_classifier
from otsuseg.inference.session import Session


@pytest.fixture(scope="module")
def run(drawn_cells, tmp_path_factory):
    out = tmp_path_factory.mktemp("export") / "cells"
    settings = {"size": 32, "epochs": 8, "batch_size": 18, "jobs": 1}
    assert (
        otsuseg.train(drawn_cells, model="compact", out=out, **settings).metrics["accuracy"] > 0.8
    )
    return out


def test_an_onnx_file_is_the_model_with_its_classes_and_preprocessing(run, cli, tmp_path):
    result = cli("export", run, "--format", "onnx", "--out", tmp_path, "--json")
    summary, file = json.loads(result.stdout), tmp_path / "cells.onnx"
    assert (summary["agreement"], summary["largest_difference"], summary["drawn"]) == (1, 0, True)
    assert summary["bytes"] == file.stat().st_size
    metadata = Session(file.read_bytes()).runtime.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == ["Parasitized", "Uninfected"]
    assert json.loads(metadata["preprocessing"])["size"] == 32
    assert json.loads(metadata["otsuseg"]) == json.loads((run / "model.json").read_text())


@pytest.mark.parametrize("format", ["onnx", "litert"])
@pytest.mark.parametrize("precision", ["int8", "int8 weights"])
def test_int8_is_smaller_and_agrees(format, precision, run, drawn_cells, tmp_path):
    images = drawn_cells if precision == "int8" else None
    result = otsuseg.export(run, format=format, int8=True, images=images, out=tmp_path)
    assert (result.precision, result.images) == (precision, 60 if images else 100)
    assert result.bytes < 0.4 * result.original_bytes
    assert result.agreement > 0.95 and 0 < result.mean_difference < 0.03


def test_litert_is_quiet_and_works_with_only_its_interpreter(run, tmp_path):
    from ai_edge_litert.interpreter import Interpreter

    command = [sys.executable, "-m", "otsuseg", "export", run, "--format", "litert", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr == "" and json.loads(done.stdout)["largest_difference"] < 1e-4
    file = tmp_path / "cells.tflite"
    with zipfile.ZipFile(file) as packed:
        assert packed.read("labels.txt") == b"Parasitized\nUninfected\n"
        assert json.loads(packed.read("preprocessing.json"))["normalization"] == "cell"
    original, cell = load_classifier(run), draw_cell(5, infected=True).image
    answer = Interpreter(str(file)).get_signature_runner()(
        image=np.float32([original.prepare(cell)])
    )
    expected = original.session.probabilities(original.prepare(cell)[None])
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-4)


def test_pruning_zeroes_that_share_of_the_kernels(run, tmp_path):
    result = otsuseg.export(run, prune=0.6, tolerance=1, out=tmp_path)
    constants = map(onnx.numpy_helper.to_array, onnx.load(result.out).graph.initializer)
    kernels = [constant for constant in constants if constant.ndim > 1]
    assert all(kernel.any() for kernel in kernels)
    zeros = np.concatenate([kernel.ravel() == 0 for kernel in kernels])
    assert zeros.mean() == pytest.approx(0.6, abs=0.001)
    assert result.compressed_bytes < 0.55 * result.bytes


def test_a_ruined_model_is_not_written(run, tmp_path):
    with pytest.raises(OtsusegError, match="nothing was written"):
        otsuseg.export(run, prune=0.999, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten_unasked_and_the_run_never(run, tmp_path):
    (file := tmp_path / "mine.onnx").write_text("mine")
    with pytest.raises(UsageError, match="exists"):
        otsuseg.export(run, out=file)
    assert otsuseg.export(run, out=file, overwrite=True).bytes == file.stat().st_size
    with pytest.raises(UsageError, match="own model"):
        otsuseg.export(run, int8=True, out=run / "model.onnx", overwrite=True)


def test_an_unreadable_picture_is_named_and_the_rest_is_done(run, drawn_cells, cli, tmp_path):
    images = shutil.copytree(drawn_cells / "Uninfected", tmp_path / "images")
    (images / "empty.png").touch()
    result = cli("export", run, "--images", images, "--out", tmp_path)
    assert result.exit_code == 1 and "empty.png" in result.stderr
    assert "of 60 pictures" in result.stdout


@pytest.mark.parametrize("words", [["--prune", 50], ["--out", "model.tflite"]])
def test_wrong_usage(words, run, cli):
    assert cli("export", run, *words).exit_code == 2


def test_the_svm_exports_as_plain_onnx_only(drawn_cells, tmp_path):
    otsuseg.train(drawn_cells, model="svm", out=tmp_path / "svm", jobs=1)
    assert otsuseg.export(tmp_path / "svm", out=tmp_path).agreement == 1
    with pytest.raises(UsageError, match="not a network"):
        otsuseg.export(tmp_path / "svm", format="litert", out=tmp_path)
