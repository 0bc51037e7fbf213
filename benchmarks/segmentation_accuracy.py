"""How well each method finds parasites, on the test groups or with --development on the others."""

import argparse
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from common import data_folder, disputed_cells, held_out_groups, tight_crops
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
    scores, samples = [], []
    for path in find_images(folder / "images"):
        if chosen(path.name[:8]):
            image = read_image(path)
            image = np.dstack([grayscale(image)] * 3) if gray else image
            reference = read_mask(folder / "masks" / f"{path.stem}.png")
            scores.append(overlap(reference, parasite_mask(image, method=method)))
            samples.append(path.name[:8])
    means = mean_overlap(scores, samples)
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


def print_marked(name: str, cells: Iterable[tuple[bool, bool]]) -> None:
    cells = list(cells)
    for label, infected in (("infected", True), ("healthy", False)):
        if hits := [marked for marked, truth in cells if truth == infected]:
            print(f"{name}, {label} cells marked: {share(hits)}")


def marked_in_fields(folder: Path, chosen: Chosen) -> Iterator[tuple[bool, bool]]:
    """A cell is marked if its field's mask reaches its central square of 0.7 diameters."""
    rows = read_table(folder / "cells.csv", ["image", "x", "y", "radius", "label"])
    for name, cells in groupby(rows, key=lambda row: row["image"]):
        mask = parasite_mask(read_image(folder / "images" / name)) if chosen(name) else None
        for cell in cells if mask is not None else ():
            if cell["label"] not in ("white_cell", "difficult"):
                x, y, reach = float(cell["x"]), float(cell["y"]), 0.7 * float(cell["radius"])
                left, top = max(0, round(x - reach)), max(0, round(y - reach))
                square = mask[top : round(y + reach), left : round(x + reach)]
                yield bool(square.any()), cell["label"] != "uninfected"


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
    print_marked("bbbc041", marked_in_fields(data / "bbbc041", side("bbbc041")))
    if development:  # These sets have no test side.
        for name in ("iml", "nlm-fields"):
            print_marked(name, marked_in_fields(data / name, lambda image: True))
        for name in ("dpdx", "iml", "bbbc041"):
            marked = ((parasite_mask(crop).any(), truth) for crop, truth in tight_crops(name))
            print_marked(f"{name}, tight crops", marked)


if __name__ == "__main__":
    main()
