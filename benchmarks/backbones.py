"""Frozen ImageNet backbones, the SVM, cnn12 and the built-in model on one patient split.

    python benchmarks/backbones.py FOLDER [MODEL...]

Runs that FOLDER already holds are kept, so the work can be done in pieces. The table is printed
once all of them are there.
"""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

from common import OTSUSEG, data_folder, held_out_groups

import otsuseg
from otsuseg.datasets.labelled import read_dataset
from otsuseg.datasets.patients import assign_patients

DEVELOPMENT_CELLS, TEST_CELLS = 800, 500
SWIN_DEVELOPMENT_CELLS = 240  # It takes only 224 px, which costs three times as much a cell.
# One view, so no augmentation: each backbone sees each cell once.
FROZEN = {"size": 128, "cached_views": 1, "epochs": 30}
BACKBONES = ("vgg16", "resnet18", "resnet50", "densenet121", "efficientnet-b0", "convnext-tiny")
SETTINGS = {
    "svm": {},
    "cnn12": {"epochs": 30, "least_batches": 0},
    **dict.fromkeys(BACKBONES, FROZEN),
    "swin-tiny": FROZEN | {"size": 224},
}


def write_subset(folder: Path, development_cells: int) -> None:
    """As many infected as uninfected cells, drawn at random from each side's patients."""
    dataset = assign_patients(read_dataset(data_folder() / "nih-cells"), table=None, pattern=None)
    test_patients, rng = held_out_groups("nih-cells"), random.Random(0)
    for is_test, count in ((False, DEVELOPMENT_CELLS), (True, TEST_CELLS)):
        side = [cell for cell in dataset.images if (cell.patient in test_patients) == is_test]
        for label in dataset.classes:
            os.makedirs(folder / label, exist_ok=True)
            drawn = rng.sample([cell for cell in side if cell.label == label], count // 2)
            for cell in drawn if is_test else drawn[: development_cells // 2]:
                shutil.copyfile(dataset.root / cell.name, folder / label / Path(cell.name).name)


def main(folder: Path, models: list[str]) -> None:
    everything = [*SETTINGS, "built-in"]
    shared = {"test_groups": data_folder() / "test-groups.csv", "jobs": 1}
    for model in models or everything:
        if (folder / model / "metrics.json").exists():
            continue
        print(model, file=sys.stderr)
        count = SWIN_DEVELOPMENT_CELLS if model == "swin-tiny" else DEVELOPMENT_CELLS
        write_subset(cells := folder / f"cells-{count}", count)
        if model == "built-in":
            otsuseg.evaluate(cells, out=folder / model, **shared)
        else:
            otsuseg.train(cells, model=model, out=folder / model, **SETTINGS[model], **shared)
    runs = [folder / model for model in everything]
    if all((run / "metrics.json").exists() for run in runs):
        subprocess.run([*OTSUSEG, "compare", *runs, "--out", folder / "comparison"], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
