"""A command replaces only what it wrote itself, from the same inputs, and nobody has edited."""

import os
import shutil
from pathlib import Path

import pytest

import otsuseg
from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files import read_table, write_text
from otsuseg.files.output import claim
from otsuseg.images import write_png

COMMANDS = {
    "count": "count {}/fields --out out",
    "predict": "predict {}/cells --csv out/verdicts.csv",
    "evaluate": "evaluate {}/cells --out out",
    "validate": "validate --masks {}/masks --images {}/cells --out out",
    "explain": "explain {}/cells/Parasitized/1.png --out out",
    "segment": "segment {}/cells out",
}


@pytest.fixture(autouse=True)
def two_patients(tmp_path, monkeypatch):
    """A and B, whose files have the same names."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("AB"):
        field = draw_field(seed, size=(560, 420), diameter=60, cells=20, white_cells=0)
        write_png(Path(name, "fields/1.png"), field.image)
        write_png(Path(name, "cells/Uninfected/2.png"), draw_cell(seed, infected=False).image)
        cell = draw_cell(seed, infected=True)
        write_png(Path(name, "cells/Parasitized/1.png"), cell.image)
        write_png(Path(name, "masks/1.png"), cell.mask.astype("u1"))


def tree(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def words(command, patient):
    return COMMANDS[command].replace("{}", patient).split()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_rerun_works_and_another_input_needs_overwrite(cli, command):
    for _ in range(2):
        assert cli(*words(command, "A")).exit_code == 0
    first = tree()
    refused = cli(*words(command, "B"))
    assert (refused.exit_code, tree()) == (2, first)
    assert "--overwrite" in refused.stderr
    assert cli(*words(command, "B"), "--overwrite").exit_code == 0
    assert tree() != first


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"segment"}))
def test_an_edit_is_never_lost(cli, command):
    cli(*words(command, "A"))
    edited = next(path for path in tree() if path.suffix in (".csv", ".txt"))
    edited.write_text(edited.read_text() + "my note\n")
    before = tree()
    assert (cli(*words(command, "A")).exit_code, tree()) == (2, before)


def test_a_command_replaces_only_its_own_kind(cli):
    cli(*words("count", "A"))
    write_text(Path("out/verdicts.csv"), "file,label\n1.png,mine\n")
    before = tree()
    for command in ("evaluate", "predict"):
        assert (cli(*words(command, "A")).exit_code, tree()) == (2, before)


def test_the_default_folder_gives_way_and_says_so(cli):
    cli("count", "A/fields")
    first = tree("count-results")
    for _ in range(2):
        assert "Writing to count-results-2" in cli("count", "B/fields").stderr
    shutil.copy("B/fields/1.png", "A/fields/1.png")  # The camera has started again at 1.
    shutil.rmtree("count-results-2")
    assert "count-results-2" in cli("count", "A/fields").stdout
    assert tree("count-results") == first


@pytest.mark.parametrize("command", ["count", "segment"])
def test_a_second_command_is_refused_while_the_first_runs(cli, command):
    with claim("out", command=command):
        result = cli(*words(command, "A"))
    assert result.exit_code == 1
    assert "in use" in result.stderr


def test_a_file_that_a_spreadsheet_holds_costs_neither_result(monkeypatch):
    otsuseg.count("A/fields", out="out")
    otsuseg.evaluate("A/cells", out="scores")
    before, replace = tree() | tree("scores"), os.replace
    del before[Path("out/results.sqlite")]

    def as_on_windows(source, target):
        if {Path("out/cells.csv"), Path("scores/predictions.csv")} & {Path(source), Path(target)}:
            raise PermissionError(13, "Permission denied")
        replace(source, target)

    shutil.copy("B/fields/1.png", "A/fields/2.png")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", as_on_windows)
        with pytest.raises(OtsusegError, match="close it"):
            otsuseg.count("A/fields", out="out")
        with pytest.raises(OtsusegError, match="Nothing was replaced"):
            otsuseg.evaluate("A/cells", out="scores")
    assert before.items() <= (tree() | tree("scores")).items()
    assert Path("scores/new-result/predictions.csv").exists()
    otsuseg.count("A/fields", out="out")
    assert len(read_table(Path("out/cells.csv"), ["image"])) == 40


def test_segment_keeps_results_whose_pictures_were_archived_or_replaced():
    otsuseg.segment("A/cells", "out", masks="masks")
    before = {
        path: data for path, data in (tree() | tree("masks")).items() if path.suffix == ".png"
    }
    shutil.move("A/cells/Uninfected", "archive")
    for name in ("1.png", "3.png"):
        shutil.copy("B/cells/Parasitized/1.png", f"A/cells/Parasitized/{name}")
    result = otsuseg.segment("A/cells", "out", masks="masks")
    assert (result.images, result.failed) == (1, 1)
    assert before.items() <= (tree() | tree("masks")).items()
    assert len(read_table(result.table, ["file"])) == 3
    with pytest.raises(UsageError, match="another way"):
        otsuseg.segment("A/cells", "out", method="global")
    assert otsuseg.segment("B/cells", "other", masks="masks").kept == 2


@pytest.mark.parametrize("command", ["count", "segment", "predict"])
def test_a_link_to_an_absent_disk_is_named(cli, command):
    Path(words(command, "A")[1], "day1").symlink_to(Path("not-mounted").absolute())
    result = cli(*words(command, "A"))
    assert result.exit_code == 1
    assert "not-mounted, which cannot be reached" in result.stderr
