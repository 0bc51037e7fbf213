"""Nothing is stored about the user or sent anywhere, unless they ask for a download."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A list of installed fonts, and Keras's choice of backend.
HARMLESS = ("matplotlib/fontlist-", ".keras/keras.json")
CALLS = """
import sys
def no_network(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo", "socket.sendto"), arguments
sys.addaudithook(no_network)
import otsuseg
otsuseg.count(f"{sys.argv[1]}/examples/fields", out="counted")
assert len(list(otsuseg.predict([sys.argv[2]] * 6, jobs=2))) == 720
otsuseg.train(sys.argv[2], epochs=1, size=16, out="run")
otsuseg.export("run", format="litert")
"""


@pytest.mark.parametrize("interface", ["command", "python"])
def test_an_empty_home_stays_free_of_identifiers(interface, drawn_cells, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    inherited = {k: v for k, v in os.environ.items() if not ("TELEMETRY" in k or "XDG_" in k)}
    words = {
        "command": ["-m", "otsuseg", "predict", *[drawn_cells] * 6, "--jobs", "2"],
        "python": ["-c", CALLS, ROOT, drawn_cells],
    }[interface]
    # ONNX Runtime keeps quiet by itself on a build server.
    environment = {k: v for k, v in inherited.items() if k != "CI"} | {"HOME": str(home)}
    subprocess.run([sys.executable, *words], env=environment, cwd=tmp_path, check=True)
    left = [path.as_posix() for path in home.rglob("*") if path.is_file()]
    assert [name for name in left if not any(part in name for part in HARMLESS)] == []
