"""A model on single cells: python benchmarks/cells.py [RUN]"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from common import data_folder, disputed_cells, tight_crops

import otsuseg
from otsuseg.files import read_table
from otsuseg.images import write_png

model, cells = sys.argv[1:] or None, data_folder() / "nih-cells"
with tempfile.TemporaryDirectory() as out:
    groups = data_folder() / "test-groups.csv"
    metrics = otsuseg.evaluate(cells, model=model, test_groups=groups, out=out).metrics
    rows = read_table(Path(out, "predictions.csv"), ["file", "label", "predicted"])
print(f"{metrics['images']} cells of {metrics['patients']} patients")
for name in ("accuracy", "sensitivity", "specificity", "roc_auc", "brier"):
    print(f"{name}: {metrics[name]:.4f} {np.round(metrics['intervals'][name], 4)}")
disputed = disputed_cells()
right = [r["label"] == r["predicted"] for r in rows if Path(r["file"]).name not in disputed]
print(f"accuracy on {len(right)} undisputed cells: {np.mean(right):.4f}")
verdicts = otsuseg.predict([cells / row["file"] for row in rows], model=model)
print(f"refused by predict: {sum(verdict.label is None for verdict in verdicts)}")

for name in ("iml", "bbbc041"):  # Crops just wider than their cell, as a scanner makes them.
    with tempfile.TemporaryDirectory() as out:
        for number, (crop, infected) in enumerate(tight_crops(name)):
            write_png(Path(out, str(int(infected)), f"{number}.png"), crop)
        for side, title in (("1", "infected"), ("0", "healthy")):
            labels = Counter(
                verdict.label for verdict in otsuseg.predict(Path(out, side), model=model)
            )
            print(
                f"{name}, {labels.total()} {title} crops: "
                f"{labels['Parasitized'] / labels.total():.2%} called infected, "
                f"{labels[None]} refused"
            )
