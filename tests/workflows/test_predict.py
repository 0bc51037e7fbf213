import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
import skimage.data

import otsuseg
from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.errors import OtsusegError
from otsuseg.files import read_json, write_json
from otsuseg.images import read_image, write_png
from otsuseg.inference import BUILT_IN, load_classifier

CELL = draw_cell(0, infected=True).image


def test_wrong_input_gets_a_reason_and_the_rest_a_verdict(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = {
        "=cmd()": CELL,
        "field": draw_field(0).image,
        "grey": cv2.cvtColor(CELL, cv2.COLOR_RGB2GRAY),
        "photo": skimage.data.astronaut(),
        "blank": CELL * 0 + 200,
    }
    for name, image in pictures.items():
        write_png(tmp_path / f"{name}.png", image)
    (tmp_path / "empty.png").touch()
    result = cli("predict", ".")
    rows = {row["file"][:-4]: row for row in csv.DictReader(io.StringIO(result.stdout))}
    assert result.exit_code == 1
    assert result.stdout.startswith("file,label,p_Parasitized,p_Uninfected,status\n")
    assert [row["label"] for row in rows.values()] == ["Parasitized", "", "", "", "", ""]
    assert rows["'=cmd()"]["status"] == "ok"
    assert "count" in rows["field"]["status"]
    assert "grey" in rows["grey"]["status"]
    assert "empty" in rows["empty"]["status"]


def test_a_verdict_does_not_depend_on_other_files_or_workers(drawn_cells):
    together = list(otsuseg.predict([drawn_cells] * 6, jobs=2))
    assert len(together) == 720
    for verdict in together[5::143]:
        (alone,) = otsuseg.predict(verdict.file)
        assert alone.probabilities == pytest.approx(verdict.probabilities, abs=1e-6)


def test_an_ensemble_is_the_weighted_mean(trained_run, drawn_cells):
    file = next(drawn_cells.rglob("*.png"))
    first, second = (next(iter(otsuseg.predict(file, model=m))) for m in (trained_run, "compact"))
    (both,) = otsuseg.predict(file, model=[trained_run, "compact"], weights=[3, 1])
    expected = 0.75 * first.probabilities[0] + 0.25 * second.probabilities[0]
    assert both.probabilities[0] == pytest.approx(expected)


def test_a_raw_model_refuses_segmented_pictures(drawn_cells, tmp_path):
    otsuseg.segment(next(drawn_cells.rglob("*.png")), tmp_path)
    (verdict,) = otsuseg.predict(tmp_path)
    assert verdict.label is None
    assert "needs raw" in verdict.status


def test_a_moved_run_is_used_without_keras(trained_run, drawn_cells, tmp_path):
    moved = shutil.copytree(trained_run, tmp_path / "moved")
    script = (
        "import sys, otsuseg\n"
        "sys.modules.update(keras=None, tensorflow=None, onnx=None)\n"
        "assert len(list(otsuseg.predict(sys.argv[1], model=sys.argv[2]))) == 120\n"
        "print(otsuseg.evaluate(sys.argv[1], model=sys.argv[2]).metrics['accuracy'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, drawn_cells, moved])
    assert float(printed) == read_json(trained_run / "metrics.json")["accuracy"]


def test_evaluate_leaves_out_training_patients(cli, trained_run, drawn_cells):
    result = cli("evaluate", drawn_cells, "--model", trained_run, "--json")
    metrics = json.loads(result.stdout)
    assert (metrics["images"], metrics["left_out_patients"]) == (36, 7)
    assert "84 images of 7 known patients" in result.stderr


def test_a_missing_model_is_never_replaced_by_the_default(cli, drawn_cells):
    result = cli("predict", drawn_cells, "--model", "runs/typo")
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "newer otsuseg"),
        ({"recipe": {"size": -1}}, "size"),
        ({"classes": 3}, "not a usable"),
    ],
)
def test_a_bad_model_description_is_named(change, cause, tmp_path):
    write_json(tmp_path / "model.json", read_json(BUILT_IN / "model.json") | change)
    with pytest.raises(OtsusegError, match=cause):
        load_classifier(tmp_path)


def test_the_built_in_model_is_small_and_has_not_seen_c92():
    assert sum(path.stat().st_size for path in BUILT_IN.iterdir()) < 15_000_000
    info = load_classifier().info
    assert info.classes == ("Parasitized", "Uninfected")
    assert "C92" not in info.patients
    assert len(info.patients) > 100


def test_arrays_and_notebooks():
    files = sorted(Path("examples/cells").rglob("*.png"))
    verdicts = otsuseg.predict([read_image(file) for file in files])
    assert len(repr(verdicts).splitlines()) == verdicts._repr_html_().count("<tr>") + 1 == 12
    table = verdicts.to_dataframe()
    assert list(table.label) == [file.parent.name for file in files]
    assert [v.probabilities for v in verdicts] == [v.probabilities for v in otsuseg.predict(files)]
