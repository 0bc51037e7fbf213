"""Could the built-in model tell rings from later stages? python benchmarks/stages.py [--test]

The head of `teach` learns from DPDx, whose file names give the stage of the main parasite.
"""

import argparse

import numpy as np
from common import data_folder
from labs import analysed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from teaching import truths

from otsuseg.datasets.classes import stage_named
from otsuseg.files import read_table
from otsuseg.images import find_images, read_image
from otsuseg.inference import load_classifier
from otsuseg.labels.marked_cells import read_marked_cells
from otsuseg.smears import analyse_field
from otsuseg.smears.corrections import cell_at
from otsuseg.smears.scoring import plain_spot
from otsuseg.smears.teaching import _standard


def dpdx_cells(model):
    marks = read_table(data_folder() / "dpdx/parasites.csv", ["image", "x", "y"])
    for path in find_images(data_folder() / "dpdx/images"):
        field = analyse_field(read_image(path), model)
        stage = stage_named(path.stem.replace("band", "troph").replace("basket", "troph"))
        for mark in marks if stage else ():
            if mark["image"] == path.name and (
                c := cell_at(field, float(mark["x"]), float(mark["y"]))
            ):
                yield c.cell.features, stage == "ring"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", action="store_true")
    test, model = parser.parse_args().test, load_classifier()
    features, rings = map(np.array, zip(*dpdx_cells(model), strict=True))
    middle, scale = _standard(features)
    head = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5, priors=[0.5, 0.5])
    head.fit((features - middle) * scale, rings)
    for name in ["bbbc041 test"] if test else ["iml", "bbbc041 development", "nlm-fields"]:
        listed = read_marked_cells(data_folder() / name.split()[0] / "cells.csv")
        marked = {image: list(map(plain_spot, spots)) for image, spots in listed.items()}
        cells = [
            (field.cells[number - 1].cell.features, label in ("ring", "infected"))
            for field in analysed(name, model)
            for number, label in truths(field, marked).items()
            if label != "uninfected"
        ]
        seen, truth = map(np.array, zip(*cells, strict=True))
        right = head.predict((seen - middle) * scale) == truth
        print(
            f"{name}: {right.sum()} of {len(right)} ({right.mean():.0%}); "
            f"rings {right[truth].sum()} of {truth.sum()}"
        )


if __name__ == "__main__":
    main()
