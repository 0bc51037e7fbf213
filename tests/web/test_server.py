import http.client
import json
import os
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest


def test_uploads_go_with_the_server_even_one_that_was_killed(start_server):
    killed = start_server()
    assert urlsplit(killed.url).hostname == "127.0.0.1"
    killed.process.kill()
    killed.process.wait()
    assert Path(killed.folder).exists()
    running = start_server()
    assert not Path(killed.folder).exists()
    start_server()
    assert Path(running.folder).exists()
    if os.name == "posix":
        assert Path(running.folder).stat().st_mode & 0o077 == 0
        running.process.terminate()
        assert running.process.wait(10) == 0
        assert not Path(running.folder).exists()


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
