"""Size, speed and agreement of every kind of export, on development patients' NIH cells.

python benchmarks/exports.py [RUN]
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path

from common import data_folder, held_out_groups

import otsuseg
from otsuseg.datasets.labelled import read_dataset
from otsuseg.datasets.patients import assign_patients

VARIANTS = {
    "float32": {},
    "int8 weights": {"int8": True, "images": None},
    "int8": {"int8": True},
    "30% pruned": {"prune": 0.3},
    "60% pruned": {"prune": 0.6},
}


def copy_cells(folder: Path) -> None:
    dataset = assign_patients(read_dataset(data_folder() / "nih-cells"), table=None, pattern=None)
    test_patients = held_out_groups("nih-cells")
    cells = [cell for cell in dataset.images if cell.patient not in test_patients]
    for cell in random.Random(0).sample(cells, 600):
        shutil.copy(dataset.root / cell.name, folder)


def main(run: str | None) -> None:
    print("| Format | Variant | kB | Compressed | ms | Original ms | Agreement | Mean difference |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        copy_cells(Path(folder))
        shared = {"images": folder, "out": folder, "overwrite": True, "tolerance": 1}
        for format in ("onnx", "litert"):
            for name, options in VARIANTS.items():
                if format == "litert" and "prune" in options:
                    continue  # The same weights are pruned in both formats.
                r = otsuseg.export(run, format=format, **shared | options)
                print(
                    f"| {format} | {name} | {r.bytes / 1e3:,.0f} | {r.compressed_bytes / 1e3:,.0f} "
                    f"| {r.milliseconds_per_image:.2f} | {r.original_milliseconds_per_image:.2f} "
                    f"| {r.agreement:.1%} of {r.images}{' drawn' * r.drawn} "
                    f"| {r.mean_difference:.4f} |"
                )


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
