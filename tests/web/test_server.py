import http.client
import json
import os
import socket
import threading
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from otsuseg.files import read_table


class Visitor:
    def __init__(self, token=None):
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def __call__(self, server, method, path, body=None):
        connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)
        connection.request(method, f"/api/{path}", body, self.headers)
        response = connection.getresponse()
        self.headers["Cookie"] = response.getheader("Set-Cookie").partition(";")[0]
        return json.load(response)


def test_every_acknowledged_correction_outlasts_a_kill(start_server, fields, tmp_path):
    server, visitor = start_server(home=tmp_path), Visitor()
    folder, link = Path(server.folder), urlsplit(server.url)
    assert (link.hostname, folder.is_relative_to(tmp_path)) == ("127.0.0.1", True)
    assert os.name != "posix" or folder.stat().st_mode & 0o077 == 0
    field = f"samples/{visitor(server, 'POST', 'samples')['id']}/fields"
    visitor(server, "POST", field, fields[0].png)
    acknowledged = {}
    for label, seconds in (("gametocyte", 0.1), ("white_cell", 0.5)):
        threading.Timer(seconds, server.process.kill).start()
        with suppress(OSError, http.client.HTTPException):
            for number in cycle(range(1, 20)):
                acknowledged.pop(number, None)
                visitor(server, "PUT", f"{field}/1/cells/{number}", json.dumps({"label": label}))
                acknowledged[number] = label
        server = start_server(home=tmp_path)
        cells = visitor(server, "GET", f"{field}/1")["cells"]
        assert acknowledged.items() <= {c["number"]: c["label"] for c in cells}.items()
    assert acknowledged
    assert urlsplit(server.url).fragment == link.fragment
    assert len(Visitor(link.fragment.partition("=")[2])(server, "GET", "samples")["samples"]) == 1
    assert Visitor()(server, "GET", "samples")["samples"] == []
    server.process.terminate()
    assert os.name != "posix" or server.process.wait(30) == 0
    rows = read_table(folder / "cells.csv", ["label"])
    assert acknowledged.items() <= {int(row["cell"]): row["label"] for row in rows}.items()


def test_a_folder_of_other_things_is_not_served(cli, tmp_path):
    (tmp_path / "photo.jpg").touch()
    result = cli("serve", tmp_path, "--port", 0)
    assert (result.exit_code, "not a results folder" in result.stderr) == (2, True)
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("expect", [{}, {"Expect": "100-continue"}])
def test_an_oversized_upload_is_refused_before_its_body_is_sent(server, expect):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=10)
    connection.request("POST", "/api/cells", headers={"Content-Length": str(10**10), **expect})
    response = connection.getresponse()
    assert response.status == 413
    assert json.load(response) == {"error": "the upload is over the limit of 64 MB"}


@pytest.fixture(scope="module")
def server(start_server):
    return start_server()


def test_a_port_in_use_gets_a_message(cli, rule_run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--model", rule_run, "--port", taken.getsockname()[1])
    assert (result.exit_code, "choose another --port" in result.stderr) == (1, True)


def test_a_control_slide_gives_the_false_positive_rate(start_server, fields, tmp_path):
    (tmp_path / "negative.png").write_bytes(fields[0].png)
    connection = http.client.HTTPConnection(
        urlsplit(start_server("--control", tmp_path).url).netloc
    )
    connection.request("POST", "/api/samples")
    summary = json.load(connection.getresponse())["summary"]
    assert (summary["false_positives_from"], summary["errors"]["false_positives"]) == ("control", 2)
