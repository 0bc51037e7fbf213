import errno
import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest

import otsuseg
from otsuseg.datasets.drawn import draw_cell
from otsuseg.images import encode_png

FILES = 1200


def tree(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    cells = [encode_png(draw_cell(seed, infected=seed > 2).image) for seed in range(6)]
    for number in range(FILES):
        (folder / f"{number}.png").write_bytes(cells[number % 6])
    return folder


@pytest.fixture(scope="module")
def undisturbed(source, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    otsuseg.segment(source, out, masks=out / "masks", jobs=1)
    return tree(out)


def kill_command(process):
    process.kill()


def kill_worker(process):
    workers = [child for child in process.children() if "popen_loky" in " ".join(child.cmdline())]
    workers[0].kill()


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("fault", [kill_command, kill_worker, press_ctrl_c])
def test_a_rerun_after_a_fault_ends_the_same(source, undisturbed, tmp_path, fault):
    words = ["segment", source, tmp_path, "--masks", tmp_path / "masks", "--jobs", "2"]
    process = psutil.Popen(
        [sys.executable, "-m", "otsuseg", *words],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background jobs ignore Ctrl-C, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    moment = random.Random(fault.__name__).randrange(10, 200)
    while len(os.listdir(tmp_path)) < moment and process.poll() is None:
        time.sleep(0.002)
    fault(process)
    # The pipe closes only when the workers have gone too.
    _, messages = process.communicate(timeout=120)
    assert process.returncode != 0
    assert "Traceback" not in messages
    visible = {p: data for p, data in tree(tmp_path).items() if "/." not in f"/{p}"}
    assert visible.items() <= undisturbed.items()
    assert not (tmp_path / "segmentation.csv").exists()

    assert otsuseg.segment(source, tmp_path, masks=tmp_path / "masks", jobs=2).reused > 0
    assert tree(tmp_path) == undisturbed


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES])
def test_a_failing_disk_stops_the_run(cli, source, undisturbed, tmp_path, monkeypatch, code):
    rename, allowed = os.replace, iter(range(20))

    def failing(*paths):
        if next(allowed, None) is None:
            raise OSError(code, os.strerror(code))
        rename(*paths)

    words = ("segment", source, tmp_path, "--masks", tmp_path / "masks", "--jobs", 1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", failing)
        result = cli(*words)
    assert result.exit_code == 1
    assert result.stderr.count(os.strerror(code)) == 1
    assert tree(tmp_path).items() < undisturbed.items()
    assert cli(*words).exit_code == 0
    assert tree(tmp_path) == undisturbed
