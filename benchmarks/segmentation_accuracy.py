"""How well each method finds parasites, on the test groups or with --development on the others."""

import argparse
import re
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import numpy as np
from common import data_folder, disputed_cells, held_out_groups
from scipy.stats import binomtest

from otsuseg.files import read_table
from otsuseg.images import find_images, read_image, read_mask
from otsuseg.scoring.overlap import mean_overlap, overlap
from otsuseg.segmentation import METHODS, grayscale, parasite_mask

Chosen = Callable[[str], bool]


def share(hits: list[bool]) -> str:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{np.mean(hits):.1%} ({low:.1%} to {high:.1%}; {sum(hits):,} of {len(hits):,})"


def outlines(folder: Path, chosen: Chosen, method: str, *, gray: bool = False) -> None:
    scores = []
    for path in find_images(folder / "images"):
        if chosen(path.name[:8]):
            image = read_image(path)
            image = np.dstack([grayscale(image)] * 3) if gray else image
            reference = read_mask(folder / "masks" / f"{path.stem}.png")
            scores.append(overlap(reference, parasite_mask(image, method=method)))
    means = mean_overlap(scores)
    dice = "{:.3f} ({:.3f} to {:.3f})".format(means.mean_dice, *means.dice_interval)
    iou = "{:.3f} ({:.3f} to {:.3f})".format(means.mean_iou, *means.iou_interval)
    print(
        f"{folder.name}, {method}{' on grey' * gray}: Dice {dice}, IoU {iou}; {means.images} images"
    )


def nih_cells(data: Path, chosen: Chosen) -> None:
    disputed = disputed_cells()
    for label, infected in (("Parasitized", True), ("Uninfected", False)):
        right = {
            path.name: bool(parasite_mask(read_image(path)).any()) == infected
            for path in find_images(data / "nih-cells" / label)
            if chosen(re.match(r"C\d+", path.name)[0])
        }
        undisputed = [hit for name, hit in right.items() if name not in disputed]
        print(f"nih-cells, {label} with {'a non-empty' if infected else 'an empty'} mask:")
        print(f"  undisputed {share(undisputed)}\n  all        {share(list(right.values()))}")


def labelled_fields(folder: Path, chosen: Chosen) -> None:
    """A cell is marked if the mask of the whole field reaches within 0.8 radii of its centre."""
    marked: dict[str, list[bool]] = {"infected": [], "uninfected": []}
    rows = read_table(folder / "cells.csv", ["image", "x", "y", "radius", "label"])
    for name, cells in groupby(rows, key=lambda row: row["image"]):
        if not chosen(name):
            continue
        ys, xs = parasite_mask(read_image(folder / "images" / name)).nonzero()
        for cell in cells:
            if cell["label"] != "white_cell":
                x, y, radius = (float(cell[key]) for key in ("x", "y", "radius"))
                hit = bool((np.hypot(xs - x, ys - y) < 0.8 * radius).any())
                marked["uninfected" if cell["label"] == "uninfected" else "infected"].append(hit)
    for label, hits in marked.items():
        print(f"{folder.name}, {label} cells marked: {share(hits)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true")
    development = parser.parse_args().development
    data = data_folder()

    def side(name: str) -> Chosen:
        groups = held_out_groups(name)
        return lambda group: (group in groups) != development

    for method in METHODS:
        outlines(data / "parasite-crops", side("parasite-masks"), method)
    outlines(data / "parasite-crops", side("parasite-masks"), "stain", gray=True)
    outlines(data / "parasite-fields", side("parasite-masks"), "stain")
    nih_cells(data, side("nih-cells"))
    labelled_fields(data / "bbbc041", side("bbbc041"))
    if not development:  # These photos are of a test patient.
        labelled_fields(data / "nlm-fields", lambda name: True)


if __name__ == "__main__":
    main()
