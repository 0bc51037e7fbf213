"""Training time and memory: python benchmarks/speed_train.py epoch|default|recipe|cache|search"""

import sys
import tempfile
from pathlib import Path

from common import OTSUSEG, data_folder, link_cells, timed

from otsuseg.files import read_json, read_table, write_json

CELLS = data_folder() / "nih-cells"


def run(name, out, *words):
    timing = timed(*OTSUSEG, *words, "--out", out)
    epochs = [float(row["seconds"]) for row in read_table(out / "history.csv", ["seconds"])]
    accuracy = read_json(out / "metrics.json")["accuracy"]
    print(f"{name}: {timing.seconds:.0f} s, {timing.megabytes:.0f} MB, accuracy {accuracy:.2%}")
    print(f"  epochs: {epochs}", flush=True)


def plain_keras(*words):
    timing = timed(sys.executable, Path(__file__).parent / "baselines/keras_train.py", *words)
    print(f"Keras: {timing.seconds:.0f} s, {timing.megabytes:.0f} MB")


def epoch(scratch):
    """Two epochs of cnn12 beside plain Keras."""
    run("otsuseg", scratch / "run", "train", CELLS, "--epochs", 2)
    plain_keras(CELLS, 2)


def default(scratch):
    """The main job, on the fixed test patients."""
    groups = data_folder() / "test-groups.csv"
    run("default", scratch / "run", "train", CELLS, "--segmented", "--test-groups", groups)


def recipe(scratch):
    """One epoch of the paper's setting at 224 px."""
    run("otsu-cnn", scratch / "run", "train", CELLS, "--recipe", "otsu-cnn", "--epochs", 1)


def cache(scratch):
    """Twenty epochs of the B7 hybrid on cached views, beside plain Keras. Weights are random."""
    cells = link_cells(scratch / "cells", 3000)
    words = ["train", cells, "--model", "hybrid", "--weights", "none", "--set", "patience=0"]
    run("otsuseg", scratch / "run", *words, "--cached-views", 3)
    plain_keras(cells, 20, "--hybrid")


def search(scratch):
    """A full search beside successive halving, on the same grid and folds."""
    grid = {"learning_rate": [0.1, 0.01, 0.001, 0.0001], "batch_size": [32, 64], "kernel": [3, 5]}
    grid["dropout"] = [0.25, 0.5]
    write_json(scratch / "grid.json", grid)
    words = ["tune", link_cells(scratch / "cells", 3000), "--grid", scratch / "grid.json"]
    words += ["--segmented", "--size", 24, "--epochs", 8]
    for name, option in (("halving", ["--halving"]), ("full", [])):
        run(name, scratch / name, *words, *option)
        winner = read_json(scratch / name / "metrics.json")["search"]
        print("  winner:", winner["settings"], winner["accuracy"])
    print((scratch / "full" / "trials.csv").read_text())


with tempfile.TemporaryDirectory() as folder:
    {job.__name__: job for job in (epoch, default, recipe, cache, search)}[sys.argv[1]](
        Path(folder)
    )
