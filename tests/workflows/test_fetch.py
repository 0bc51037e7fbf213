import hashlib
import json
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest


@pytest.fixture
def archive(drawn_cells, tmp_path):
    """The address and checksum of a zip file laid out like the NIH one."""
    with zipfile.ZipFile(tmp_path / "cells.zip", "w") as members:
        members.writestr("cell_images/Parasitized/Thumbs.db", "")
        for path in drawn_cells.rglob("*_1?.png"):
            members.write(path, f"cell_images/{path.parent.name}/{path.name}")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        checksum = hashlib.sha256((tmp_path / "cells.zip").read_bytes()).hexdigest()
        yield f"http://127.0.0.1:{server.server_port}/cells.zip", checksum
        server.shutdown()


def test_fetch_makes_class_folders_once(cli, archive, tmp_path):
    url, checksum = archive
    for address in (url, url + ".gone"):
        words = ["--url", address, "--sha256", checksum, "--out", tmp_path / "nih", "--json"]
        classes = json.loads(cli("fetch", "nih", *words).stdout)["classes"]
        assert classes == {"Parasitized": 10, "Uninfected": 20}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cells.zip", "nih"]


@pytest.mark.parametrize(("suffix", "cause"), [("", "not the expected"), (".gone", "404")])
def test_a_bad_download_leaves_no_data(cli, archive, tmp_path, suffix, cause):
    result = cli("fetch", "nih", "--url", archive[0] + suffix, "--out", tmp_path / "nih")
    assert result.exit_code == 1
    assert cause in result.stderr
    assert not (tmp_path / "nih").exists()
