"""Every example in a docstring runs, in a folder with the shipped drawings."""

import doctest
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import otsuseg

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("otsuseg/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    for folder in ("examples", "in", "annotations"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(import_module(name), extraglobs={"otsuseg": otsuseg})
    assert tried and not failed


@pytest.mark.parametrize("name", sorted(set(otsuseg.COMMANDS) - {"fetch"}))
def test_every_command_that_needs_no_network_has_an_example(name):
    assert ">>> " in getattr(otsuseg, name).__doc__
