import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import distributed
import pytest
from tiny import TINY

import otsuseg
from otsuseg.errors import UsageError
from otsuseg.files import read_json, read_table
from otsuseg.training import fits
from otsuseg.training.grid import grid_settings, search_rounds

SEARCH = {
    "grid": {"learning_rate": [1e30, 0.004]},
    "folds": 2,
    "epochs": 2,
    "segmented": True,
    **TINY,
}


def outcome(folder):
    trials = read_table(folder / "trials.csv", ["trial"])
    return [row | {"seconds": ""} for row in trials], (folder / "predictions.csv").read_text()


@pytest.fixture(scope="module")
def local(drawn_cells, tmp_path_factory):
    return otsuseg.tune(drawn_cells, out=tmp_path_factory.mktemp("tuned"), **SEARCH).folder


def test_a_diverging_trial_is_survived_and_the_winner_saved(local):
    trials, _ = outcome(local)
    assert [(row["trial"], row["status"]) for row in trials] == [("2", "ok"), ("1", "diverged")]
    assert read_json(local / "model.json")["recipe"]["learning_rate"] == 0.004


def test_the_report_shows_the_trials_and_each_settings_effect(local):
    search, rows = read_json(local / "metrics.json")["search"], outcome(local)[0]
    diverging, winning = search["effects"]["learning_rate"]
    assert (diverging["diverged"], diverging["mean"], winning["value"]) == (1, None, 0.004)
    assert winning["mean"] == pytest.approx(float(rows[0]["mean_accuracy"]), abs=1e-6)
    page = (local / "report.html").read_text("utf-8")
    assert ">diverged<" in page
    for name in ("trials", "effect-learning_rate"):
        assert f"figures/{name}.pdf" in page and (local / f"figures/{name}.pdf").is_file()
    assert "chosen from 2 combinations" in (local / "methods.txt").read_text("utf-8")


def test_a_search_resumes_and_never_touches_test_patients(
    local, drawn_cells, tmp_path, monkeypatch
):
    jobs, fit_and_score = [], fits.fit_and_score

    def stop_at_the_fourth(job, data):
        jobs.append(job)
        if len(jobs) == 4:
            raise KeyboardInterrupt
        return fit_and_score(job, data)

    monkeypatch.setattr(fits, "fit_and_score", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        otsuseg.tune(drawn_cells, out=tmp_path, **SEARCH)
    assert len(read_table(tmp_path / "trials.csv", ["trial"])) == 1
    otsuseg.tune(drawn_cells, out=tmp_path, **SEARCH)
    assert len(jobs) == 5
    assert outcome(tmp_path) == outcome(local)
    subsets = [row["subset"] for row in read_table(tmp_path / "split.csv", ["subset"])]
    used = {row for j in jobs for row in (*j.split.train, *j.split.validation, *j.split.test)}
    assert "test" not in {subsets[row] for row in used}


def test_a_cluster_that_loses_a_worker_matches_a_local_run(local, drawn_cells, tmp_path):
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        address = cluster.scheduler_address
        manual = (Path(__file__).parents[2] / "docs/experiments.md").read_text("utf-8")
        documented = re.search(r"dask worker \S+ ([^#\n]*)", manual)[1].split()
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--no-dashboard", "--host", "127.0.0.1", *documented]
        command += ["--local-directory", tmp_path]
        workers = [subprocess.Popen([*command, "--name", f"worker-{n}"]) for n in range(2)]

        def kill_one_mid_fit():
            for _ in range(2400):
                known = list(cluster.scheduler.workers.values())
                if any(worker.name == "worker-0" and worker.processing for worker in known):
                    time.sleep(1)
                    return workers[0].kill()
                time.sleep(0.05)

        try:
            cluster.wait_for_workers(2, timeout=120)
            assert not any(worker.memory_limit for worker in cluster.scheduler.workers.values())
            threading.Thread(target=kill_one_mid_fit, daemon=True).start()
            otsuseg.tune(drawn_cells, scheduler=address, out=tmp_path / "run", **SEARCH)
            assert workers[0].poll() is not None
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    (trials, answers), (expected, local_answers) = outcome(tmp_path / "run"), outcome(local)
    # A worker's threads may add up in another order, which moves the last digits.
    losses = [float(rows[0].pop("mean_log_loss")) for rows in (trials, expected)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-5)
    assert (trials, answers) == (expected, local_answers)


def test_halving_gives_later_rounds_to_the_best(drawn_cells, tmp_path):
    grid = {"learning_rate": [1e30, 1e-9, 0.004]}
    result = otsuseg.tune(drawn_cells, halving=True, out=tmp_path, **{**SEARCH, "grid": grid})
    trials, _ = outcome(tmp_path)
    assert [(row["round"], row["folds"]) for row in trials] == [("3", "2"), ("3", "2"), ("1", "1")]
    assert result.metrics["search"]["settings"] == {"learning_rate": 0.004}


def test_the_default_grid_is_the_papers():
    assert len(grid_settings(None)) == 4 * 3 * 2 * 2
    assert [r.trials for r in search_rounds(48, 5, halving=True)] == [48, 12, 3]


def test_grid_files(tmp_path):
    (tmp_path / "g.toml").write_text("\ufeffbatch-size = 8\r\n[network]\r\nfilters = [8, [4]]")
    (tmp_path / "g.JSON").write_text('{"Batch_Size": [8], "filters": [8, [4]]}')
    expected = [{"batch_size": 8, "filters": [8, 16]}, {"batch_size": 8, "filters": [4]}]
    assert grid_settings(tmp_path / "g.toml") == grid_settings(tmp_path / "g.JSON") == expected


@pytest.mark.parametrize("grid", [{}, {"size": [32]}, {"kernel": []}, {"seed": [0] * 10_001}])
def test_an_impossible_grid_is_refused(grid):
    with pytest.raises(UsageError):
        grid_settings(grid)
