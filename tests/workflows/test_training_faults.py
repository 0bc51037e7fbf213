import os
import random
import signal
import subprocess
import sys
import time

import pytest
from tiny import TINY_WORDS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals"),
]


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.


def start(words, out, preexec_fn=hear_ctrl_c):
    command = [sys.executable, "-m", "otsuseg", *words, *TINY_WORDS, "--out", out]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=preexec_fn)


def fill_the_disk():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))


@pytest.mark.parametrize("name", ["train", "tune"])
def test_a_rerun_after_faults_ends_the_same(name, drawn_cells, tmp_path):
    (tmp_path / "grid.toml").write_text("kernel = [3, 5]")
    words = [name, drawn_cells, "--epochs", "12", "--set", "patience=0"]
    words += ["--grid", tmp_path / "grid.toml", "--folds", "2"] if name == "tune" else []
    calm, out, rng = start(words, tmp_path / "calm"), tmp_path / "run", random.Random(0)
    assert "Traceback" not in calm.communicate()[1]

    full = start(words, out, preexec_fn=fill_the_disk)
    assert "Error: cannot write" in full.communicate()[1]
    for fault in (signal.SIGKILL, signal.SIGINT):
        process, saved = start(words, out), set(out.glob(".work/*.checkpoint"))
        newest = max((path.stat().st_mtime for path in saved), default=0)
        while not any(e.name.endswith(".checkpoint") for e in changed(out / ".work", newest)):
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 0.2))
        process.send_signal(fault)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert not (out / "model.json").exists()

    last = start(words, out)
    assert last.communicate() and last.returncode == 0
    for file in ("predictions.csv", "model.onnx"):
        assert (out / file).read_bytes() == (tmp_path / "calm" / file).read_bytes()


def changed(folder, since):
    try:
        return [entry for entry in os.scandir(folder) if entry.stat().st_mtime > since]
    except FileNotFoundError:  # Not made yet, or a file was renamed meanwhile.
        return []
