import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rule_run import write_rule_run
from saved_variants import lossless_variants, unusable_files

import otsuseg
from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.errors import ImageError
from otsuseg.explanations.explainer import Explainer
from otsuseg.files import read_table
from otsuseg.images import decode_image, find_images, read_image, write_png
from otsuseg.reports.explanation import panels

CELL = draw_cell(1, infected=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_rule_run(tmp_path_factory.mktemp("rule"))


@pytest.fixture
def cell(tmp_path):
    write_png(tmp_path / "in" / "cell.png", CELL.image)
    return tmp_path / "in" / "cell.png"


@pytest.mark.parametrize("method", ["gradcam", "lime", "features"])
def test_each_method_writes_a_picture_and_a_text(cli, run, cell, tmp_path, method):
    out = tmp_path / "out"
    result = cli("explain", cell, "--model", run, "--method", method, "--out", out, "--json")
    summary = json.loads(result.stdout)
    (verdict,) = otsuseg.predict(cell, model=run)
    assert (summary["label"], summary["probability"]) == (verdict.label, verdict.probabilities[0])
    assert read_image(out / f"cell.png.{method}.png")[60:360, -330:-20].std() > 10
    assert (out / f"cell.png.{method}.txt").read_text() == summary["text"] + "\n"
    assert "1 stained region" in summary["text"]
    assert ("so they agree" in summary["text"]) == (method != "features")


@pytest.mark.parametrize("method", ["gradcam", "lime"])
@pytest.mark.parametrize("on_black", [True, False])
def test_the_peak_is_placed_on_the_parasite_in_the_users_picture(run, method, on_black):
    explainer = Explainer(run)
    for seed in range(4 if method == "gradcam" else 1):
        drawing = draw_cell(seed, infected=True, on_black=on_black)
        # Far off centre and not square, so that a map merely stretched over the picture misses.
        margins = ((4, 70), (110, 9)) if on_black else ((0, 14), (26, 0))
        image = np.pad(drawing.image, (*margins, (0, 0)), "constant" if on_black else "edge")
        peak = explainer.explain(image, method=method).facts.peak
        rows, columns = np.pad(drawing.mask, margins).nonzero()
        # A superpixel may hold only the parasite's edge.
        assert np.hypot(rows - peak.y, columns - peak.x).min() <= (8 if method == "lime" else 0)


def test_a_healthy_cell_has_no_peak_and_its_map_does_not_glow(run):
    explainer = Explainer(run)
    healthy = explainer.explain(draw_cell(1, infected=False).image)
    assert (healthy.facts.label, healthy.facts.peak) == ("Uninfected", None)
    assert "no stained region" in healthy.text
    assert panels(healthy)["map"].max() < 128 < panels(explainer.explain(CELL.image))["map"].max()


def test_the_built_in_model_needs_no_keras(cell):
    script = (
        "import sys, otsuseg\n"
        "sys.modules.update(keras=None, tensorflow=None, onnx=None)\n"
        f"assert otsuseg.explain({str(cell)!r}, method='gradcam').explanation.heat.max() == 1\n"
        f"assert otsuseg.explain({str(cell)!r}, method='features').explanation.features.any()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_model_with_nothing_to_look_into_falls_to_lime(cli, cell, tmp_path):
    run = write_rule_run(tmp_path / "plain", extra_outputs=False)
    assert otsuseg.explain(cell, model=run).explanation.method == "lime"
    for method in ("gradcam", "features"):
        result = cli("explain", cell, "--model", run, "--method", method, "--out", tmp_path / "o")
        assert result.exit_code == 2
        assert "--method lime" in result.stderr


def test_a_trained_run_explains_raw_and_segmented_pictures_alike(trained_run, cell, tmp_path):
    otsuseg.segment(cell.parent, tmp_path / "segmented")
    explainer = Explainer(trained_run)
    assert explainer.methods == ("gradcam", "lime", "features")
    raw = explainer.explain(CELL.image)
    done = otsuseg.explain(tmp_path / "segmented" / "cell.png", model=trained_run).explanation
    assert done.facts.probability == raw.facts.probability
    assert len(done.facts.regions) == len(raw.facts.regions) == 1
    np.testing.assert_allclose(done.heat, raw.heat, atol=1e-4)
    # The model sees a window around the parasite, so the map must go back there.
    warm, parasite = np.argwhere(raw.heat > 0), np.argwhere(CELL.mask).mean(axis=0)
    assert np.abs(warm - parasite).max() < 0.25 * len(raw.heat)


def test_every_way_of_saving_gives_the_same_facts(run, cell):
    expected = otsuseg.explain(cell, model=run).explanation.facts
    for name, content in lossless_variants(CELL.image).items():
        cell.with_name(name).write_bytes(content)
        assert otsuseg.explain(cell.with_name(name), model=run).explanation.facts == expected, name


def test_wrong_input_is_named_with_its_cause_and_writes_nothing(cli, run, cell, tmp_path):
    write_png(cell.with_name("field.png"), draw_field(0).image)
    wrong = {"field.png": "otsuseg count"}
    for name, (content, cause) in unusable_files(CELL.image).items():
        cell.with_name(name).write_bytes(content)
        wrong[name] = cause
    for name, cause in wrong.items():
        result = cli("explain", cell.with_name(name), "--model", run, "--out", tmp_path / "out")
        assert result.exit_code == 1
        assert cause in result.stderr.partition(f"{name}: ")[2]
    assert not (tmp_path / "out").exists()
    assert cli("explain", cell, "--model", run, "--out", cell).exit_code == 2


@pytest.mark.parametrize("below", [".", "why"])
def test_output_among_the_input_is_never_read_back_and_names_do_not_clash(run, cell, below):
    inputs = [cell, cell.with_suffix(".jpg"), cell.with_name("x" * 240 + ".png")]
    written = set()
    for path in inputs:
        path.write_bytes(cell.read_bytes())
        written.update(otsuseg.explain(path, model=run, out=cell.parent / below).files)
    assert sum(path.is_file() for path in written) == 6
    assert set(find_images(cell.parent)) == set(inputs)


@pytest.mark.parametrize("below", [".", "why", "../why"])
def test_a_folder_gets_each_explanation_and_a_contact_sheet(cli, run, tmp_path, below):
    folder = tmp_path / "cells"
    for seed in range(5):
        write_png(
            folder / "AB"[seed % 2] / f"{seed // 2}.png", draw_cell(seed, infected=seed < 1).image
        )
    (folder / "broken.png").write_bytes(b"no picture")
    inputs = list(find_images(folder))
    words = ("explain", folder, "--model", run, "--sheet", 3, "--out", folder / below, "--json")
    for _ in range(2):
        result = cli(*words)
        summary = json.loads(result.stdout)
        assert (result.exit_code, summary["failed"], len(summary["cells"])) == (1, 1, 6)
    png, pdf, svg, table = map(Path, summary["files"])
    rows = {row["file"]: row for row in read_table(table, ["file"])}
    assert rows["broken.png"]["status"] != "ok" and "broken.png" in result.stderr
    assert (rows["A/0.png"]["label"], rows["A/0.png"]["panel"]) == ("Parasitized", "1")
    assert sorted(row["panel"] for row in rows.values()) == ["", "", "", "1", "2", "3"]
    assert (table.parent / "B/0.png.gradcam.txt").read_text() == rows["B/0.png"]["text"] + "\n"
    assert read_image(png).std() > 30 and pdf.read_bytes().startswith(b"%PDF")
    assert svg.read_text().count("<image") == 9
    assert list(find_images(folder)) == inputs


def test_a_folder_without_a_usable_picture_writes_nothing(cli, run, tmp_path):
    (tmp_path / "in").mkdir()
    words = ("explain", tmp_path / "in", "--model", run, "--out", tmp_path / "out")
    assert cli(*words).exit_code == 2
    (tmp_path / "in" / "a.png").write_bytes(b"no picture")
    assert cli(*words).exit_code == 1
    assert not (tmp_path / "out").exists()


def test_an_array_is_explained_as_its_file_is_and_suits_a_notebook(run, cell, tmp_path):
    result = otsuseg.explain(CELL.image, model=run, out=tmp_path / "out")
    assert result.explanation.facts == otsuseg.explain(cell, model=run).explanation.facts
    assert "Parasitized" in repr(result) and len(repr(result)) < 100
    assert np.array_equal(decode_image(result._repr_png_()), read_image(result.files[0]))
    pytest.importorskip("pandas")
    assert result.to_dataframe()[["label", "regions"]].values.tolist() == [["Parasitized", 1]]


def test_a_stack_of_arrays_gives_a_table_and_a_sheet(run):
    result = otsuseg.explain(np.stack([CELL.image] * 14), model=run, sheet=2)
    assert len(repr(result).splitlines()) == 12
    assert decode_image(result._repr_png_()).std() > 30
    pytest.importorskip("pandas")
    assert result.to_dataframe()["label"].tolist() == ["Parasitized"] * 14


def test_no_file_of_the_format_suites_crashes_it(run, real_data):
    files = list(find_images(real_data / "formats"))
    assert len(files) > 100
    explainer = Explainer(run)
    for path in files:
        try:
            explanation = explainer.explain(read_image(path))
        except ImageError as error:
            assert str(error)
        else:
            assert not path.name.startswith("x"), "PngSuite's damaged files start with x"
            assert max(panels(explanation)["map"].shape) == 320
