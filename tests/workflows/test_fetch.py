import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from otsuseg.datasets import download


class Handler(BaseHTTPRequestHandler):
    """Each request takes one of the server's `faults`: a status, or the share that gets through."""

    def do_GET(self):
        server, wanted = self.server, self.headers["Range"]
        start = int(wanted[6:-1]) if wanted and server.ranges else 0
        server.starts.append(start)
        fault = server.faults.pop(0) if server.faults else 1
        if fault > 1 or start >= len(server.content):
            return self.send_error(fault if fault > 1 else 416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(server.content) - start)
        self.end_headers()
        self.wfile.write(server.content[start:][: int(fault * len(server.content))])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(drawn_cells, monkeypatch):
    """It has a zip file laid out like the NIH one."""
    monkeypatch.setattr(download, "WAITS", (0, 0))
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("cell_images/Parasitized/Thumbs.db", "")
        for path in drawn_cells.rglob("*_1?.png"):
            members.write(path, f"cell_images/{path.parent.name}/{path.name}")
    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.content, mock.faults, mock.starts, mock.ranges = archive.getvalue(), [], [], True
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def fetch(cli, server, tmp_path):
    url = f"http://127.0.0.1:{server.server_port}/cells.zip"
    words = ["--url", url, "--sha256", hashlib.sha256(server.content).hexdigest()]
    return lambda: cli("fetch", "nih", *words, "--out", tmp_path / "nih", "--json")


def is_complete(result):
    return json.loads(result.stdout)["classes"] == {"Parasitized": 10, "Uninfected": 20}


def test_fetch_makes_class_folders_once(fetch, server, tmp_path):
    assert is_complete(fetch()) and is_complete(fetch())
    assert (server.starts, [path.name for path in tmp_path.iterdir()]) == ([0], ["nih"])


@pytest.mark.parametrize("ranges", [True, False])
def test_a_line_that_drops_is_tried_again(fetch, server, ranges):
    server.faults, server.ranges = [0.1, 503, 0.15, 0.2, 0.25], ranges
    assert is_complete(fetch())
    assert len(server.starts) == 6
    assert (server.starts[-1] > len(server.content) / 2) == ranges


def test_a_later_call_goes_on_where_the_last_gave_up(fetch, server, tmp_path):
    server.faults = [0.6, 503, 503]
    failed = fetch()
    assert failed.exit_code == 1 and "503" in failed.stderr and not (tmp_path / "nih").exists()
    assert is_complete(fetch())
    assert server.starts[-1] > len(server.content) / 2


@pytest.mark.parametrize("length", [100, 10**7])
def test_the_remains_of_another_file_are_discarded(fetch, server, tmp_path, length):
    (tmp_path / ".nih.download").mkdir()
    (tmp_path / ".nih.download/cell_images.zip.part").write_bytes(bytes(length))
    assert is_complete(fetch())
    assert server.starts == [length, 0]


def test_an_archive_saved_with_a_browser_is_used(fetch, server, tmp_path):
    (tmp_path / ".nih.download").mkdir()
    (tmp_path / ".nih.download/cell_images.zip").write_bytes(server.content)
    assert is_complete(fetch()) and not server.starts


@pytest.mark.parametrize(("faults", "cause"), [([], "not the expected"), ([404], "404")])
def test_a_bad_download_is_not_repeated_and_leaves_no_data(fetch, server, tmp_path, faults, cause):
    server.content, server.faults = b"another file", faults
    result = fetch()
    assert (result.exit_code, server.starts) == (1, [0])
    assert cause in result.stderr
    assert not (tmp_path / "nih").exists()
