"""The Otsu-CNN paper's experiments: python benchmarks/paper.py [--out DIR] [--jobs N]

Trains every row with each seed on nih-cells, and scores those in `TRAVELLING` on other labs' cells.
Finished results are kept, so the command can be stopped and run again. paper_tables.py prints them.
"""

import argparse
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import OTSUSEG, data_folder, held_out_groups, tight_crops_by_field

from otsuseg.cells.isolation import isolate_cell
from otsuseg.datasets.labelled import read_dataset
from otsuseg.datasets.patients import assign_patients
from otsuseg.images import read_image, write_png
from otsuseg.scoring.predictions import predictions_for, write_predictions
from otsuseg.segmentation import parasite_mask

CLASSES = ("Parasitized", "Uninfected")
METHODS = {"raw": "none", "global": "global", "stain": "stain"}
ROWS = (*METHODS, "hybrid", *(f"raw-then-{row}" for row in METHODS), "raw-by-image")
TRAVELLING = (*METHODS, "raw-then-global", "raw-then-stain")
CUTS = {"on-glass": lambda crop: crop, "cut-out": isolate_cell}
OTHER_LABS = [f"{lab}-{cut}" for lab in ("iml", "bbbc041") for cut in CUTS]


def write_crops(folder: Path) -> None:
    """Class folders for each of `OTHER_LABS`. A field stands for the patient, who is not known."""
    lab, cut = folder.name.split("-", 1)
    for number, (field, crop, infected) in enumerate(tight_crops_by_field(lab)):
        path = folder / CLASSES[not infected] / f"{Path(field).stem}__cell_{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_png(path, CUTS[cut](crop))


def score_mask_rule(cells: Path, out: Path, patients: set[str] | None = None) -> None:
    """Call a cell infected when its mask is not empty."""
    images = assign_patients(read_dataset(cells)).images
    images = [image for image in images if patients is None or image.patient in patients]
    called = np.array([parasite_mask(read_image(cells / i.name)).any() for i in images], float)
    answers = np.column_stack([called, 1 - called])
    out.mkdir(parents=True, exist_ok=True)
    scored = predictions_for(images, answers, classes=CLASSES, positive=0)
    write_predictions(out / "predictions.csv", scored)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/paper"))
    parser.add_argument("--size", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--second-epochs", type=int, default=20)
    parser.add_argument("--labs", nargs="*", choices=OTHER_LABS, default=OTHER_LABS)
    parser.add_argument("--learning-rate", type=float, default=0.001)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--views", type=int, default=8, help="cached for the hybrid")
    parser.add_argument("--jobs", type=int, default=1, help="trainings side by side")
    parser.add_argument("--weights", default="imagenet", help="of EfficientNet-B0")
    options, began = parser.parse_args(), time.monotonic()
    cells, out = data_folder() / "nih-cells", options.out
    shared = ["--recipe", "otsu-cnn", "--size", options.size]
    shared += ["--set", f"learning_rate={options.learning_rate}"]
    fixed = ["--test-groups", data_folder() / "test-groups.csv"]
    hybrid = ["--model", "hybrid", "--backbone", "efficientnet-b0", "--weights", options.weights]
    first_stages = {
        **{row: (method, fixed) for row, method in METHODS.items()},
        "hybrid": ("none", [*fixed, *hybrid, "--cached-views", options.views]),
        "raw-by-image": ("none", ["--split", "image", "--set", "test_fraction=0.2"]),
    }

    def command(folder: Path, *words: object) -> None:
        if not (folder / "metrics.json").exists():
            words = (*words, "--out", folder, "--jobs", 1)
            subprocess.run([*OTSUSEG, *map(str, words)], check=True, stdout=subprocess.DEVNULL)
            print(f"{folder}: done after {time.monotonic() - began:.0f} s", flush=True)

    def train(row: str, seed: int, method: str, words: list, epochs: int = options.epochs) -> None:
        words = [
            *shared,
            "--epochs",
            epochs,
            "--seed",
            seed,
            "--set",
            f"segmentation={method}",
            *words,
        ]
        command(out / f"{row}-{seed}", "train", cells, *words)

    def second_stage(row: str, seed: int) -> None:
        if first := trained.get(("raw", seed)):
            first.result()
        words = [*fixed, "--init", out / f"raw-{seed}"]
        train(f"raw-then-{row}", seed, METHODS[row], words, options.second_epochs)

    def other_lab(lab: str, row: str, seed: int) -> None:
        cropped[lab].result(), trained[row, seed].result()
        run = f"{row}-{seed}"
        command(out / lab / run, "evaluate", out / "crops" / lab, "--model", out / run)

    def crops_and_mask(lab: str) -> None:
        if not (out / lab / "mask" / "predictions.csv").exists():
            write_crops(out / "crops" / lab)
            score_mask_rule(out / "crops" / lab, out / lab / "mask")

    # Tasks start in this order, so none waits for one that has not started.
    seeds = range(options.seeds)
    with ThreadPoolExecutor(options.jobs) as pool:
        trained = {
            (row, seed): pool.submit(train, row, seed, *stage)
            for row, stage in first_stages.items()
            for seed in seeds
            if row in options.rows
        }
        trained |= {
            (f"raw-then-{row}", seed): pool.submit(second_stage, row, seed)
            for row in METHODS
            for seed in seeds
            if f"raw-then-{row}" in options.rows
        }
        cropped = {lab: pool.submit(crops_and_mask, lab) for lab in options.labs}
        tasks = [pool.submit(score_mask_rule, cells, out / "mask", held_out_groups("nih-cells"))]
        runs = [run for run in trained if run[0] in TRAVELLING]
        tasks += [pool.submit(other_lab, lab, *run) for lab in options.labs for run in runs]
    for task in (*trained.values(), *cropped.values(), *tasks):
        task.result()


if __name__ == "__main__":
    main()
