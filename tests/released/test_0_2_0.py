"""A results folder that 0.2.0 made from two drawn fields, with three labels and a confirmation."""

import shutil
from pathlib import Path

import otsuseg
from otsuseg.files import read_table

RELEASED = Path(__file__).with_name("0.2.0")


def test_a_results_folder_opens_with_its_corrections_and_takes_more(tmp_path):
    study = shutil.copytree(RELEASED / "study", tmp_path / "study")
    rows = read_table(RELEASED / "cells.csv", ["image"])
    row = next(row for row in rows if row["label"] == "uninfected")
    (tmp_path / "a.csv").write_text("image,x,y,label\n{image},{x},{y},infected\n".format(**row))
    (summary,) = otsuseg.correct(study, tmp_path / "a.csv").summaries
    row.update(label="infected", reviewed="yes")
    for old, new in zip(rows, read_table(study / "cells.csv", ["image"]), strict=True):
        assert (old | {"written": new["written"]}).items() <= new.items()
    assert (summary["red_cells"], summary["infected_cells"], summary["reviewed"]) == (24, 3, True)
    assert (summary["stages"]["ring"], summary["gametocytes"]) == (1, 1)
    assert len(list(study.glob("marked/*.jpg"))) == 2
