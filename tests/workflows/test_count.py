import json
import os
import shutil

import cv2
import numpy as np
import pytest
from stain_rule import StainRule

import otsuseg
from otsuseg.datasets.drawn import draw_field
from otsuseg.files import read_json, read_table
from otsuseg.images import encode_jpeg, read_image, write_png


@pytest.fixture(autouse=True)
def stain_rule(monkeypatch, tmp_path):
    monkeypatch.setattr("otsuseg.workflows.count.steps.load_classifier", lambda model: StainRule())
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def photo(tmp_path):
    """Write a field of 20 red cells."""

    def write(name, seed, infected=3):
        options = {"size": (560, 420), "diameter": 60, "cells": 20, "white_cells": 0}
        write_png(tmp_path / name, draw_field(seed, infected=infected, **options).image)
        return tmp_path / name

    return write


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".sqlite")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def totals(result):
    return {s.name: (s.red_cells, s.infected_cells) for s in result.samples}


def test_one_sample(cli, photo, tmp_path):
    photo("p/a.png", 1)
    photo("p/b.jpg", 2, infected=5)
    result = cli("count", "p", "--out", "out", "--json", "--red-cells-per-ul", 4e6)
    summary = read_json(tmp_path / "out/summary.json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["samples"] == [summary]
    assert (summary["red_cells"], summary["infected_cells"]) == (40, 8)
    assert (summary["parasitaemia_percent"], summary["parasites_per_ul"]) == (20, 800_000)
    assert (summary["reviewed"], summary["too_few_cells"]) == (False, True)
    rows = read_table(tmp_path / "out/cells.csv", ["sample", "image", "label", "probability"])
    assert [row["image"] for row in rows] == ["a.png"] * 20 + ["b.jpg"] * 20
    flagged = [row for row in rows if row["label"] == "infected"]
    flagged.sort(key=lambda row: -float(row["probability"]))
    report = (tmp_path / "out/report.html").read_text()
    places = [report.index(f'"Cell {row["cell"]} of {row["image"]}"') for row in flagged]
    assert len(places) == 8
    assert places == sorted(places)
    assert read_image(tmp_path / "out/marked/a.jpg").shape[1] > 500


def test_each_folder_is_a_sample_even_with_the_same_name(photo, tmp_path):
    photo("p/day1/x/a.png", 1)
    photo("p/day2/x/a.png", 2, infected=0)
    photo("p/y/a.png", 3)
    assert totals(otsuseg.count("p", out="out")) == {
        "day1/x": (20, 3),
        "day2/x": (20, 0),
        "y": (20, 3),
    }
    assert read_json(tmp_path / "out/day2_x/summary.json")["finding"] == "none_seen"
    assert len(read_table(tmp_path / "out/samples.csv", ["sample"])) == 3


def test_a_sheet_or_a_pattern_names_the_samples(cli, photo, tmp_path):
    photo("p/A_1.png", 1)
    photo("p/B_1.png", 2)
    photo("p/more/A_2.png", 3)
    expected = {"A": (40, 6), "B": (20, 3)}
    assert totals(otsuseg.count("p", sample_pattern=r"^(.)_")) == expected
    sheet = (
        "\ufeffFile;Sample;RBC\r\na_1.PNG;A;4,5\r\n;;\r\nB_1;B;4.000.000\r\nmore\\A_2.png;a;\r\n"
    )
    (tmp_path / "s.csv").write_bytes(sheet.encode())
    result = otsuseg.count("p", samples="s.csv")
    assert totals(result) == expected
    assert [sample.red_cells_per_ul for sample in result.samples] == [4.5e6, 4e6]
    photo("p/other.png", 4)
    for option in (("--samples", "s.csv"), ("--sample-pattern", "^(.)_")):
        refused = cli("count", "p", *option)
        assert refused.exit_code == 2
        assert "no sample for other.png" in refused.stderr
    (tmp_path / "s.csv").write_text("image,sample,rbc\nA_1,,4.5\nB_1,,4.0\n")
    assert "no sample for A_1.png" in cli("count", "p", "--samples", "s.csv").stderr


def test_a_photo_given_twice_counts_once(photo, tmp_path):
    original = photo("p/a.png", 1)
    shutil.copy(original, tmp_path / "p/copy.png")
    smaller = cv2.resize(read_image(original), None, fx=0.8, fy=0.8)
    (tmp_path / "p/sent.jpg").write_bytes(encode_jpeg(smaller, quality=70))
    result = otsuseg.count(["p", original])
    assert (totals(result), result.failed) == ({"p": (20, 3)}, 0)
    assert [photo["image"] for photo in result.summary()["left_out"]] == ["copy.png", "sent.jpg"]


def test_bad_photos_are_named_and_the_rest_is_counted(cli, photo, tmp_path):
    whole = photo("p/a.png", 1).read_bytes()
    (tmp_path / "p/cut.png").write_bytes(whole[:900])
    write_png(tmp_path / "p/blank.png", np.full((300, 300, 3), (200, 190, 220), np.uint8))
    result = cli("count", "p", "--out", "out")
    assert result.exit_code == 1
    assert "blank.png is left out: blank" in result.stderr
    assert "cut.png is left out: truncated" in result.stderr
    assert read_json(tmp_path / "out/summary.json")["red_cells"] == 20
    assert cli("count", "p/blank.png", "--out", "out", "--overwrite").exit_code == 1
    summary = read_json(tmp_path / "out/summary.json")
    assert (summary["finding"], summary["parasitaemia_percent"]) == ("no_usable_field", None)


def test_a_control_inside_the_input_is_no_sample(photo):
    photo("p/a.png", 1)
    photo("p/control/a.png", 2, infected=0)
    (sample,) = otsuseg.count("p", control="p/control").samples
    assert (sample.errors.false_positives, sample.errors.negatives) == (0, 20)
    assert len(sample.fields) == 1


@pytest.mark.parametrize("out", ["p", "p/out", "."])
def test_output_among_the_input_is_not_read_back(photo, tmp_path, out):
    before = photo("p/a.png", 1).read_bytes()
    for _ in range(2):
        result = otsuseg.count("p", out=out, crops="p/crops")
        assert [field.name for s in result.samples for field in s.fields] == ["a.png"]
    assert (tmp_path / "p/a.png").read_bytes() == before


def test_a_rerun_keeps_no_stale_output_and_all_of_the_users(photo, tmp_path):
    photo("p/x/a.png", 1)
    photo("p/y/b.png", 2)
    otsuseg.count("p", out="out")
    (tmp_path / "out/x/notes.txt").write_text("mine")
    otsuseg.count("p/y", out="out", overwrite=True)
    otsuseg.count("p/y", out="fresh")
    assert files(tmp_path / "out") == files(tmp_path / "fresh") | {"x/notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["cells.csv", "marked/mine.png"])
def test_a_users_file_is_not_overwritten_or_hidden(cli, photo, tmp_path, name):
    photo("p/a.png", 1)
    photo(f"out/{name}", 2)
    before = files(tmp_path / "out")
    assert cli("count", "p", "--out", "out").exit_code == 2
    assert files(tmp_path / "out") == before


def test_an_unwritable_output_is_a_message(cli, photo):
    photo("p/a.png", 1)
    result = cli("count", "p", "--out", "p/a.png/out")
    assert result.exit_code == 1
    assert "cannot write" in result.stderr


@pytest.mark.parametrize("renames", range(0, 30, 3))
def test_an_interrupted_run_leaves_the_earlier_result_whole(photo, tmp_path, monkeypatch, renames):
    photo("p/a.png", 1)
    photo("q/b.png", 2)
    otsuseg.count("q", out="out")
    old, replace, calls = files(tmp_path / "out"), os.replace, iter(range(99))

    def interrupted(source, target):
        if next(calls) == renames:
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", interrupted)
        otsuseg.count("p", out="out", overwrite=True)
    assert files(tmp_path / "out") == old
    otsuseg.count("p", out="out", overwrite=True)
    otsuseg.count("p", out="fresh")
    assert files(tmp_path / "out") == files(tmp_path / "fresh")


def test_crops_keep_their_sample_and_their_corrections(cli, photo, tmp_path):
    photo("p/a.png", 1)
    photo("p/a.jpg", 2)
    assert cli("count", "p", "--crops", "crops").exit_code == 0
    infected = sorted((tmp_path / "crops/Parasitized").iterdir())
    rows = read_table(tmp_path / "crops/patients.csv", ["file", "patient"])
    assert len(infected) == 6
    assert infected[0].name.startswith("p__a.jpg_")
    assert {row["file"] for row in rows} == {path.name for path in tmp_path.glob("crops/*/*.png")}
    assert [row["patient"] for row in rows] == ["p"] * 40
    infected[0].rename(tmp_path / "crops/Uninfected" / infected[0].name)
    assert cli("count", "p", "--crops", "crops").exit_code == 2
    assert not infected[0].exists()


def test_names_stay_text(photo, tmp_path):
    photo("p/=cmd().png", 1)
    photo("p/b.png", 2)
    (tmp_path / "s.csv").write_text("image,sample\n=cmd().png,../<img src=x>\nb.png,cells.csv\n")
    otsuseg.count("p", samples="s.csv", out="out")
    assert ",'=cmd().png," in (tmp_path / "out/cells.csv").read_text()
    assert "&lt;img src=x&gt;" in (tmp_path / "out/img src=x/report.html").read_text()
    assert (tmp_path / "out/2-cells.csv/summary.json").exists()


def test_our_own_pictures_are_refused_wherever_they_are_copied(photo, tmp_path):
    photo("p/a.png", 1)
    otsuseg.count("p", out="out")
    otsuseg.segment("p", "segmented", overlays="copies")
    shutil.copy("out/marked/a.jpg", "copies")
    reasons = [left["reason"] for left in otsuseg.count("copies").summary()["left_out"]]
    assert reasons == ["otsuseg has drawn on this picture; give the original photo"] * 2
