import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from tiny import TINY

from otsuseg.cli import main
from otsuseg.datasets.drawn import write_drawn_cells

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("OTSUSEG_DATA"):
        pytest.skip("OTSUSEG_DATA does not name a folder of real data")
    return Path(os.environ["OTSUSEG_DATA"]).expanduser()


@pytest.fixture(scope="session")
def drawn_cells(tmp_path_factory):
    """Class folders: 10 drawn patients with 12 cells each. Tests must not change them."""
    folder = tmp_path_factory.mktemp("drawn") / "cells"
    write_drawn_cells(folder, patients=10, cells=12)
    return folder


@pytest.fixture
def cli():
    """Run a command in this process; the result has exit_code, stdout and stderr."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def trained_run(drawn_cells, tmp_path_factory):
    """A small cnn12 run on segmented drawn cells. Tests must not change it."""
    import otsuseg

    out = tmp_path_factory.mktemp("trained") / "run"
    return otsuseg.train(drawn_cells, segmented=True, epochs=4, out=out, **TINY).folder
