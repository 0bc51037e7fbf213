"""A model on the NIH test patients: python benchmarks/cells.py [RUN]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import data_folder, disputed_cells

import otsuseg
from otsuseg.files import read_table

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
