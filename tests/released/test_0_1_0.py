"""What 0.1.0 stored and documented still works. Commit 9085a5d made the files, from drawings."""

import hashlib
import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from tiny import TINY

import otsuseg
from otsuseg.datasets.drawn import draw_field
from otsuseg.errors import UsageError
from otsuseg.files import read_json, read_table, write_bytes
from otsuseg.images import encode_jpeg, find_images, read_image
from otsuseg.images.stamp import segmented_with
from otsuseg.inference import load_classifier
from otsuseg.runs.catalogue import load_recipe
from otsuseg.samples.opening import opened
from otsuseg.segmentation import segment_image
from otsuseg.training.choice import choose_recipe
from otsuseg.web.keeper import Keeper

RELEASED = Path(__file__).with_name("0.1.0")
ROOT = Path(__file__).parents[2]
EXAMPLES = dict(
    re.findall(r"## (\S+)\n\n```python\n(.*?)```", (RELEASED / "examples.md").read_text(), re.S)
)


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "stored"))


def assert_same_verdicts(pictures, model):
    found = {
        Path(verdict.file).name: [verdict.label, *verdict.probabilities]
        for verdict in otsuseg.predict(pictures, model=model)
    }
    expected = read_json(RELEASED / "verdicts.json")
    assert found == {name: pytest.approx(row, abs=1e-4) for name, row in expected.items()}


@pytest.mark.parametrize("model", ["run", "exported.onnx"])
@pytest.mark.parametrize("pictures", ["cells", "segmented"])
def test_a_model_gives_its_verdicts(pictures, model):
    assert_same_verdicts(pictures, model)


def test_a_run_is_explained_exported_compared_and_continued(drawn_cells):
    assert otsuseg.explain("cells/Parasitized/new0__cell_1.png", model="run").explanation.heat.any()
    assert_same_verdicts("cells", otsuseg.export("run", out="again.onnx").out)
    continued = otsuseg.train(drawn_cells, init="run", epochs=1, out="continued")
    assert continued.metrics["accuracy"] > 0.9
    (pair,) = otsuseg.compare(["run", "continued"]).pairs
    assert not pair.refused


def test_a_run_still_drops_out_when_it_is_continued():
    from otsuseg.networks import load_network

    network = load_network(Path("run/model.keras"))
    images = np.random.default_rng(0).uniform(0, 255, (8, *network.input_shape[1:]))
    assert not np.array_equal(network(images, training=True), network(images, training=True))


def test_a_run_counts():
    samples = otsuseg.count("photos", model="run").samples
    assert [(s.red_cells, s.infected_cells) for s in samples] == [(40, 4), (20, 2)]


def test_a_segmented_folder_trains_with_its_own_masks():
    assert (
        choose_recipe(
            None, {}, segmented_with=segmented_with(next(find_images(Path("segmented"))))
        ).input.segmentation
        == "stain-1"
    )
    for path in find_images(Path("cells")):
        stored = read_image(Path("segmented", *path.parts[1:]))
        assert np.array_equal(segment_image(read_image(path), method="stain-1"), stored)


def test_masks_of_two_revisions_are_never_mixed(trained_run):
    assert {verdict.label for verdict in otsuseg.predict("segmented", model=trained_run)} == {None}
    shutil.move("cells/Uninfected/new1__cell_1.png", "new1__cell_1.png")
    for source in ("cells", "cells/Parasitized/new0__cell_1.png"):
        with pytest.raises(UsageError, match="name another folder"):
            otsuseg.segment(source, "segmented")
    shutil.move("new1__cell_1.png", "cells/Uninfected")
    assert otsuseg.segment("cells", "segmented").reused == 0
    assert {segmented_with(path) for path in find_images(Path("segmented"))} == {"stain"}
    assert {verdict.label for verdict in otsuseg.predict("segmented", model="run")} == {None}


def test_a_run_on_the_old_masks_keeps_its_accuracy_on_real_cells(real_data):
    """The masks are those that 0.1.0 gave these cells, so any run's verdicts are too."""
    folders = (("nih-cells", 200), ("parasite-crops/images", 5), ("dpdx/images", 8))
    paths = [path for name, step in folders for path in list(find_images(real_data / name))[::step]]
    classifier, digest = load_classifier("run"), hashlib.sha256()
    for path in paths:
        digest.update(classifier.prepare(read_image(path)).tobytes())
    assert digest.hexdigest()[:16] == "1143554d58b4f8fc"


def test_a_count_is_recognised_and_counted_again():
    before = read_table(Path("count/samples.csv"), ["sample"])
    otsuseg.count("photos", out="count")
    for old, new in zip(before, read_table(Path("count/samples.csv"), ["sample"]), strict=True):
        assert old.keys() <= new.keys()
        assert (old["red_cells"], old["infected_cells"]) == (
            new["red_cells"],
            new["infected_cells"],
        )
    old_keys = read_json(RELEASED / "count/A/summary.json").keys()
    assert old_keys <= read_json(Path("count/A/summary.json")).keys()


@pytest.mark.parametrize("place", ["beside", "elsewhere", "lost"])
def test_a_count_opens_whole_and_takes_corrections(place, tmp_path, caplog):
    if place != "beside":
        shutil.move("photos", tmp_path / "moved")
    rows = read_table(Path("count/cells.csv"), ["image"])
    row = next(row for row in rows if (row["sample"], row["label"]) == ("B", "infected"))
    Path("answers.csv").write_text("image,x,y,label\n{image},{x},{y},uninfected\n".format(**row))
    photos = tmp_path / "moved" if place == "elsewhere" else None
    otsuseg.correct("count", "answers.csv", photos=photos)
    assert ("3 photos are missing" in caplog.text) == (place == "lost")
    row.update(label="uninfected", reviewed="yes")
    for old, new in zip(rows, read_table(Path("count/cells.csv"), ["image"]), strict=True):
        assert old.items() <= new.items()
    old, new = (read_json(folder / "count/A/summary.json") for folder in (RELEASED, Path()))
    for key in ("model", "finding", "red_cells", "parasitaemia_percent", "parasites_per_ul"):
        assert new[key] == old[key]
    (low, high), (old_low, old_high) = new["interval_percent"], old["interval_percent"]
    assert low <= old_low < old_high <= high
    assert read_json(Path("count/B/summary.json"))["infected_cells"] == 1
    assert len(list(Path("count").glob("*/marked/*.jpg"))) == 3
    kept = Path("count/earlier/A/report.html")
    assert kept.read_bytes() == (RELEASED / "count/A/report.html").read_bytes()
    assert not Path("count/edited").exists()
    if place == "lost":
        with opened(Path("count")) as results:
            Keeper(results).delete(samples=[results.samples()[0].id])
        assert [path.name for path in Path("count/earlier").iterdir()] == ["B"]
    if place == "beside":
        assert otsuseg.count("photos", out="count").samples[1].infected_cells == 1


def test_an_edit_in_its_table_becomes_a_correction():
    table = Path("count/cells.csv")
    table.write_text(table.read_text().replace(",infected,", ",uninfected,", 1))
    assert otsuseg.correct("count", table).summaries[0]["infected_cells"] == 3
    assert otsuseg.count("photos", out="count").samples[0].infected_cells == 3


@pytest.mark.parametrize(("name", "settings"), read_json(RELEASED / "recipes.json").items())
def test_a_recipe_means_what_it_meant(name, settings):
    recipe = json.loads(json.dumps(asdict(load_recipe(name))))
    # Two of our own recipes repeat a small set, on which they used to stay near chance.
    assert bool(recipe.pop("least_batches")) == (name in ("default", "compact"))
    assert recipe == settings


@pytest.mark.parametrize("page", EXAMPLES)
def test_a_documented_example_runs(page, drawn_cells, monkeypatch, capsys):
    for folder in ("examples", "in"):
        shutil.copytree(ROOT / folder, folder)
    write_bytes(Path("field.jpg"), encode_jpeg(draw_field(0).image))
    shutil.copy("cells/Parasitized/new0__cell_1.png", "cell.png")
    if page == "training.md":
        shutil.copytree(drawn_cells, "nih-cells")
        train = otsuseg.train
        monkeypatch.setattr(otsuseg, "train", lambda *a, **k: train(*a, **TINY | k), raising=False)
    if page == "export.md":
        otsuseg.export(format="litert")
    names = {"__file__": str(Path("examples", page).resolve())}
    exec(EXAMPLES[page], names)
    assert capsys.readouterr().out or names["mask"].any()


def test_the_documented_names_exist():
    from otsuseg import errors, segmentation, smears
    from otsuseg.networks.backbones import BACKBONES

    functions = "grayscale otsu_threshold histogram canny_edges find_contours draw_contours"
    assert all(callable(getattr(segmentation, name)) for name in functions.split())
    assert callable(segmentation.segment_image)
    image = draw_field(0).image
    assert smears.crop_cell(image, smears.find_cells(image).cells[0]).shape[2] == 3
    assert issubclass(errors.OtsusegError, Exception)
    assert "vgg16" in BACKBONES
