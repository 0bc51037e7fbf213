"""The tables of docs/paper.md, from the results of paper.py: python benchmarks/paper_tables.py DIR

A row's seeds are pooled. Intervals and tests take patients, or else fields, as the units.
"""

import sys
from pathlib import Path

import numpy as np
from common import disputed_cells
from paper import CLASSES, OTHER_LABS, ROWS, TRAVELLING
from sklearn.metrics import roc_auc_score

from otsuseg.scoring import intervals
from otsuseg.scoring.predictions import read_predictions
from otsuseg.scoring.significance import delong, sign_flip


def seeds_of(folder, row):
    files = sorted(folder.glob(f"{row}{'' if row == 'mask' else '-[0-9]'}/predictions.csv"))
    return [read_predictions(file, CLASSES, 0) for file in files]


def pooled(runs, column):
    return np.concatenate([getattr(run, column) for run in runs])


def against(runs, others):
    if not (runs and others) or runs is others:
        return ""
    runs = runs * len(others) if len(runs) == 1 else runs
    if not np.array_equal(pooled(runs, "files"), pooled(others, "files")):
        return "other test images"
    test = sign_flip(pooled(others, "correct"), pooled(runs, "correct"), pooled(runs, "groups"))
    low, high = 100 * np.array(test.interval)
    return f"{100 * test.difference:+.2f} ({low:+.2f} to {high:+.2f}; p = {test.p_value:.2g})"


def nih_table(folder):
    rows, disputed = {row: seeds_of(folder, row) for row in (*ROWS, "mask")}, disputed_cells()
    print("| Row | Accuracy (95% interval) | Seeds | Undisputed | Against raw or the control |")
    for row, runs in rows.items():
        if runs:
            right = pooled(runs, "correct")
            low, high = 100 * np.array(intervals.mean_interval(1.0 * right, pooled(runs, "groups")))
            undisputed = [Path(file).name not in disputed for file in pooled(runs, "files")]
            seeds = ", ".join(f"{100 * run.correct.mean():.1f}" for run in runs)
            other = "raw-then-raw" if row in ("raw-then-global", "raw-then-stain") else "raw"
            print(
                f"| {row} | {right.mean():.2%} ({low:.1f}-{high:.1f}) | {seeds} | "
                f"{right[undisputed].mean():.2%} | {against(runs, rows[other])} |"
            )


def other_labs_table(folder):
    print("| Cells | Row | Sensitivity | Specificity | ROC-AUC by seed | p against raw by seed |")
    for lab in OTHER_LABS:
        raw = seeds_of(folder / lab, "raw")
        for row in (*TRAVELLING, "mask"):
            if runs := seeds_of(folder / lab, row):
                right, sick = pooled(runs, "correct"), pooled(runs, "labels") == 0
                areas = [roc_auc_score(run.labels == 0, run.probabilities[:, 0]) for run in runs]
                tests = (
                    delong(a.probabilities[:, 0], b.probabilities[:, 0], a.labels == 0, a.groups)
                    for a, b in zip(raw, runs, strict=False)
                    if row not in ("raw", "mask")
                )
                print(
                    f"| {lab}, {sick.sum() // len(runs)} of {len(sick) // len(runs)} | {row} | "
                    f"{right[sick].mean():.1%} | {right[~sick].mean():.1%} | "
                    f"{', '.join(f'{area:.3f}' for area in areas)} | "
                    f"{', '.join(f'{test.p_value:.2g}' for test in tests if test)} |"
                )


if __name__ == "__main__":
    nih_table(Path(sys.argv[1]))
    other_labs_table(Path(sys.argv[1]))
