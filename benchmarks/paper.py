"""The Otsu-CNN paper's experiments on nih-cells: python benchmarks/paper.py [--out DIR]

Finished runs are kept, so the command can be stopped and run again.
"""

import argparse
import logging
import subprocess
import time
from pathlib import Path

import numpy as np
from common import OTSUSEG, data_folder, disputed_cells

import otsuseg
from otsuseg.datasets.labelled import LabelledImage
from otsuseg.files import read_table
from otsuseg.images import read_image
from otsuseg.scoring.classification import classification_metrics
from otsuseg.scoring.predictions import predictions_for
from otsuseg.segmentation import parasite_mask
from otsuseg.workflows.results import write_results


def score_mask_rule(cells: Path, like: Path, out: Path) -> None:
    """Call a cell infected when its mask is not empty, on the test images of the run ``like``."""
    rows = read_table(like / "predictions.csv", ["file", "label", "group"])
    images = [LabelledImage(row["file"], row["label"], row["group"]) for row in rows]
    images = [read_image(cells / image.name) for image in images]
    start = time.perf_counter()
    called = np.array([parasite_mask(image).any() for image in images], float)
    milliseconds = 1000 * (time.perf_counter() - start) / len(images)
    probabilities, classes = np.column_stack([called, 1 - called]), ("Parasitized", "Uninfected")
    scored = predictions_for(images, probabilities, classes=classes, positive=0)
    metrics = classification_metrics(scored) | {
        "split": "patient",
        "patients": len(set(scored.groups)),
        "model": "mask",
        "parameters": None,
        "model_bytes": 0,
        "milliseconds_per_image": milliseconds,
        "notes": [],
        "failed": {},
    }
    write_results(out, scored, metrics, title="The mask is not empty", root=cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/paper"))
    parser.add_argument("--size", type=int, default=48)
    parser.add_argument("--epochs", type=int, default=8)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("otsuseg").setLevel(logging.INFO)
    cells, out = data_folder() / "nih-cells", options.out
    rows = {
        "raw": {},
        "stain": {"segmentation": "stain", "recipe": "default"},
        "global": {"segmentation": "global"},
        "raw-then-raw": {"init": out / "raw"},
        "raw-then-stain": {"init": out / "raw", "segmentation": "stain"},
        "raw-then-global": {"init": out / "raw", "segmentation": "global"},
        "hybrid": {"model": "hybrid", "backbone": "efficientnet-b0", "cached_views": 4},
        "raw-by-image": {"split": "image", "test_groups": None, "test_fraction": 0.2},
    }
    shared = {"size": options.size, "epochs": options.epochs}
    shared |= {"optimizer": "adam", "learning_rate": 0.001, "weight_decay": 0}
    shared["test_groups"] = data_folder() / "test-groups.csv"
    for name, settings in rows.items():
        if not (out / name / "model.json").exists():
            otsuseg.train(cells, out=out / name, **shared | settings)
    score_mask_rule(cells, out / "raw", out / "mask")

    disputed = disputed_cells()
    for name in (*rows, "mask"):
        scored = read_table(out / name / "predictions.csv", ["file", "label", "predicted"])
        right = np.array([row["label"] == row["predicted"] for row in scored])
        undisputed = [Path(row["file"]).name not in disputed for row in scored]
        print(f"{name}: {right.mean():.2%} of all, {right[undisputed].mean():.2%} of undisputed")
    paired = [out / name for name in (*rows, "mask") if name != "raw-by-image"]
    subprocess.run([*OTSUSEG, "compare", *paired, "--out", out / "comparison"], check=True)


if __name__ == "__main__":
    main()
