"""Five epochs on 1,600 NIH cells of development patients: python benchmarks/small_sets.py"""

import tempfile
from pathlib import Path

from common import data_folder, held_out_groups

import otsuseg
from otsuseg.datasets.patients import patient_in_name
from otsuseg.files import write_csv

CELLS = 1600
VARIANTS = {"one pass": {"least_batches": 0}, "default": {}, "segmented": {"segmented": True}}


def main():
    test, files = held_out_groups("nih-cells"), sorted(data_folder().glob("nih-cells/*/*.png"))
    files = [file for file in files if patient_in_name(file.name) not in test]
    chosen = (files[number * len(files) // CELLS] for number in range(CELLS))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "cells.csv")
        write_csv(table, ("file", "label"), ((file, file.parent.name) for file in chosen))
        for name, settings in VARIANTS.items():
            options = {"epochs": 5, "out": Path(folder, "run"), "overwrite": True, **settings}
            runs = (otsuseg.train(table, seed=seed, jobs=1, **options) for seed in range(3))
            print(name, *(f"{run.metrics['accuracy']:.1%}" for run in runs), flush=True)


if __name__ == "__main__":
    main()
