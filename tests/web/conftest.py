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
from otsuseg.samples.opening import opened
from otsuseg.web.access import Access, folder_secret
from otsuseg.web.app import create_app
from otsuseg.web.limits import Limits
from otsuseg.web.service import Service


@pytest.fixture(scope="session")
def rule_run(tmp_path_factory):
    return write_rule_run(tmp_path_factory.mktemp("rule"))


@pytest.fixture(scope="session")
def fields():
    """Small drawn fields, each with two infected cells, and their PNG files as `.png`."""
    drawings = (draw_field(s, size=(640, 480), diameter=64, cells=24, infected=2) for s in range(4))
    return [SimpleNamespace(**vars(d), png=encode_png(d.image)) for d in drawings]


@pytest.fixture
def make_app(rule_run, tmp_path):
    """The app without a socket, on tmp_path/results. `app.owner()` has the printed link."""

    def make(host="127.0.0.1", token=None, keep_seconds=None, model=rule_run, **limits):
        results = stack.enter_context(opened(tmp_path / "results", create=True))
        access = Access(host, token, folder_secret(results.folder))
        service = Service(results, Explainer(model), Limits(**limits), keep_seconds=keep_seconds)
        app = create_app(service, access, storage_notice="Kept.")

        def owner():
            client = app.test_client()
            client.get("/api/status", headers={"Authorization": f"Bearer {access.owner_token}"})
            return client

        app.token, app.service, app.owner = access.token, service, owner
        return app

    with ExitStack() as stack:
        yield make


@pytest.fixture
def client(make_app):
    return make_app().test_client()


@pytest.fixture(scope="module")
def start_server(rule_run, tmp_path_factory):
    """Start `otsuseg serve` on a free loopback port; the result has process, url and folder."""

    def start(*words, home=None):
        home = str(home or tmp_path_factory.mktemp("home"))
        command = [sys.executable, "-m", "otsuseg", "serve", "--port", "0", "--json"]
        process = stack.enter_context(
            subprocess.Popen(
                [*command, "--model", str(rule_run), *map(str, words)],
                stdout=subprocess.PIPE,
                env=os.environ | {"HOME": home, "XDG_DATA_HOME": home},
            )
        )
        stack.callback(process.kill)
        printed = b"".join(takewhile(lambda line: not line.startswith(b"}"), process.stdout))
        return SimpleNamespace(process=process, **json.loads(printed + b"}"))

    with ExitStack() as stack:
        yield start
