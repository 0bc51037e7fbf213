import json
import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import takewhile
from types import SimpleNamespace

import pytest
from rule_run import write_rule_run

from otsuseg.datasets.drawn import draw_field
from otsuseg.explanations.explainer import Explainer
from otsuseg.images import encode_png
from otsuseg.web.access import Access
from otsuseg.web.analyser import Analyser
from otsuseg.web.app import create_app
from otsuseg.web.limits import Limits
from otsuseg.web.store import Store


@pytest.fixture(scope="session")
def rule_run(tmp_path_factory):
    return write_rule_run(tmp_path_factory.mktemp("rule"))


@pytest.fixture(scope="session")
def fields():
    """Small drawn fields, each with two infected cells, and their PNG files as `.png`."""
    drawings = (draw_field(s, size=(640, 480), diameter=64, cells=24, infected=2) for s in range(3))
    return [SimpleNamespace(**vars(d), png=encode_png(d.image)) for d in drawings]


@pytest.fixture
def make_app(rule_run, tmp_path):
    """The app without a socket. Its uploads go to tmp_path/uploads."""

    def make(host="127.0.0.1", token=None, **limits):
        limits, access = Limits(**limits), Access(host, token)
        store = Store(tmp_path / "uploads", limits, keep_seconds=3600)
        app = create_app(
            Analyser(Explainer(rule_run), store, limits), access, storage_notice="Kept."
        )
        app.token, app.analyser = access.token, app.extensions["otsuseg"]
        return app

    return make


@pytest.fixture
def client(make_app):
    return make_app().test_client()


@pytest.fixture(scope="module")
def start_server(rule_run, tmp_path_factory):
    """Start `otsuseg serve` on a free loopback port; the result has process, url and folder."""
    temporary = str(tmp_path_factory.mktemp("temporary"))

    def start(*words):
        command = [sys.executable, "-m", "otsuseg", "serve", "--port", "0", "--json"]
        process = stack.enter_context(
            subprocess.Popen(
                [*command, "--model", str(rule_run), *map(str, words)],
                stdout=subprocess.PIPE,
                env=os.environ | {"TMPDIR": temporary},
            )
        )
        stack.callback(process.kill)
        printed = b"".join(takewhile(lambda line: not line.startswith(b"}"), process.stdout))
        return SimpleNamespace(process=process, **json.loads(printed + b"}"))

    with ExitStack() as stack:
        yield start
