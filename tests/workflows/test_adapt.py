from pathlib import Path

import numpy as np
import pytest

import otsuseg
from otsuseg.datasets.drawn import draw_cell
from otsuseg.files import read_table, write_csv
from otsuseg.images import write_png
from otsuseg.inference import BUILT_IN, load_classifier
from otsuseg.runs.adaptation import JUDGE_COLUMN
from otsuseg.training.adapting import does_harm


def write_crops(folder, *, fields, cells, judge, swapped=False):
    """One sample, as `count --crops` writes it. `judge` answers for healthy and infected cells."""
    rows = []
    for number in range(fields * cells):
        infected = number % 2 == 1
        label = ("Uninfected", "Parasitized")[infected]
        path = folder / label / f"slide__photo{number // cells}_{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_png(path, draw_cell(number, infected=infected != swapped).image)
        rows.append((path.name, "slide", judge[infected]))
    write_csv(folder / "patients.csv", ("file", "patient", JUDGE_COLUMN), rows)
    return folder


def test_one_sample_is_split_by_field_and_shows_before_and_after(cli, tmp_path):
    crops = write_crops(tmp_path / "crops", fields=8, cells=10, judge=(0.01, 0.89))
    result = cli("train", crops, "--init", "compact", "--epochs", 1, "--out", tmp_path / "run")
    info, built_in = load_classifier(tmp_path / "run").info, load_classifier().info
    assert "whole fields are split" in result.stderr
    assert "Too little" not in result.stderr
    assert "before      finds 0 of 10 infected, flags 0 of 10 healthy" in result.stdout
    assert f"after       finds {info.adaptation.found_after} of 10" in result.stdout
    assert info.adaptation.found_after > 5
    assert info.field_threshold == built_in.field_threshold
    assert set(built_in.patients) < set(info.patients)
    rows = read_table(tmp_path / "run/split.csv", ["file", "subset"])
    assert len({(row["file"].split("_")[2], row["subset"]) for row in rows}) == 8
    unsure, sure = info.in_field(np.array([0.1, 1]), [0.999, 0.001])
    assert unsure > info.field_threshold > sure

    from otsuseg.networks import load_network

    runs = (BUILT_IN, tmp_path / "run")
    before, after = (load_network(folder / "model.keras").layers[3] for folder in runs)
    assert np.array_equal(before.moving_mean.numpy(), after.moving_mean.numpy())


@pytest.mark.parametrize(
    ("crops", "cause"),
    [
        ({"fields": 1, "cells": 10}, "Too little to go on"),
        ({"fields": 5, "cells": 10, "swapped": True}, "did worse"),
    ],
)
def test_a_run_that_cannot_be_trusted_leaves_the_count_as_it_was(crops, cause, tmp_path):
    folder = write_crops(tmp_path / "crops", judge=(0.01, 0.95), **crops)
    run = otsuseg.train(folder, init="compact", epochs=1, out=tmp_path / "run").folder
    info = load_classifier(run).info
    assert cause in info.adaptation.notes[0]
    assert info.adaptation.found_after == info.adaptation.found_before > 0
    assert info.in_field(np.array([0.0, 1.0]), [0.95, 0.2]).tolist() == [0.95, 0.2]


def test_harm_on_the_test_side_costs_the_vote_and_is_reported_as_it_was(tmp_path, monkeypatch):
    verdicts = iter([False, True])
    monkeypatch.setattr("otsuseg.training.adapting.does_harm", lambda *_: next(verdicts))
    folder = write_crops(tmp_path / "crops", judge=(0.01, 0.95), fields=5, cells=10, swapped=True)
    run = otsuseg.train(folder, init="compact", epochs=1, out=tmp_path / "run").folder
    info = load_classifier(run).info
    assert "worse than the built-in model on the test cells" in info.adaptation.notes[0]
    assert info.adaptation.found_after < info.adaptation.found_before
    assert info.in_field(np.array([0.0, 1.0]), [0.95, 0.2]).tolist() == [0.95, 0.2]


def test_other_pictures_are_compared_with_the_single_cell_model(drawn_cells, tmp_path):
    run = otsuseg.train(drawn_cells, init="compact", epochs=1, out=tmp_path).folder
    adaptation = load_classifier(run).info.adaptation
    assert "stands in" in adaptation.notes[0]
    assert adaptation.found_before > adaptation.false_before


@pytest.mark.parametrize("infected", [True, False])
@pytest.mark.parametrize(
    ("spoiled", "mended", "harm"), [(0, 0, 0), (2, 0, 0), (3, 0, 1), (9, 8, 0)]
)
def test_harm_is_more_spoiled_verdicts_than_chance_gives(infected, spoiled, mended, harm):
    right = np.array([True] * spoiled + [False] * mended, bool)
    truth = np.full(len(right), infected)
    assert does_harm(right == truth, right != truth, truth) == harm


def test_count_hands_on_the_judges_answers_and_gives_the_judge_its_share(tmp_path):
    fields = Path(__file__).parents[2] / "examples/fields"
    before = otsuseg.count(fields, crops=tmp_path / "crops")
    run = otsuseg.train(tmp_path / "crops", init="compact", epochs=1, out=tmp_path / "run").folder
    adaptation = load_classifier(run).info.adaptation
    assert not any("stands in" in note for note in adaptation.notes)
    assert adaptation.judge_share == 1  # The examples have too few parasites to learn from.
    after = otsuseg.count(fields, model=run)
    assert after.to_dataframe("cells").equals(before.to_dataframe("cells"))
