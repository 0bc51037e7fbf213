import json
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from otsuseg.cli import main

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_command_has_an_example_and_json(cli, name):
    text = cli(name, "--help").stdout
    assert f"  otsuseg {name}" in text
    assert "--json" in text


def test_help_imports_nothing_heavy():
    words = [sys.executable, "-X", "importtime", ROOT / "cli.py", "--help"]
    assert "numpy" not in subprocess.run(words, capture_output=True, text=True, check=True).stderr


def test_the_readmes_commands_on_the_shipped_files(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("segment", ROOT / "in", "out/").exit_code == 0
    assert len(list(Path("out").glob("*.png"))) == len(list((ROOT / "in").iterdir()))
    scores = json.loads(cli("validate", "--masks", ROOT / "annotations", "--json").stdout)
    assert scores["mean_dice"] > 0.6


@pytest.mark.parametrize("script", ["segment_cell.py", "count_field.py"])
def test_example_scripts(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert "%" in capsys.readouterr().out


def test_the_wheel_holds_every_package_file(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT / "otsuseg", source / "otsuseg", ignore=shutil.ignore_patterns("__pycache__")
    )
    expected = {p.relative_to(source).as_posix() for p in source.rglob("*") if p.is_file()}
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", source], check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if "dist-info" not in name} == expected
