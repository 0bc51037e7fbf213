"""`train crops/ --init compact` against the built-in model: python benchmarks/adapting.py

A simulated person sorts the crops of half of a lab's fields, as one sample, and the whole of
`count` is scored on the other half. With --test, bbbc041's own two sides are the halves.
"""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
from labs import analysed, matched, photos

import otsuseg
from otsuseg.files import write_csv
from otsuseg.images import read_image, write_png
from otsuseg.inference import load_classifier
from otsuseg.runs.adaptation import JUDGE_COLUMN
from otsuseg.scoring.fields import field_scores
from otsuseg.smears import RED_LABELS, analyse_field, crop_cell

LABS = ("bbbc041 development", "iml")


def write_sorted_crops(folder, name, paths, fields, wrong, rng):
    """`wrong` of the flagged or infected cells are misfiled. Unmarked cells count as healthy."""
    rows = []
    for path, field, matches in zip(paths, fields, matched(name, fields), strict=True):
        image, infected = read_image(path), {m.found[:2] for m in matches if m.found and m.infected}
        for counted in field.labelled(*RED_LABELS):
            sick = (counted.cell.x, counted.cell.y) in infected
            sick ^= (sick or counted.flagged) and rng.random() < wrong
            file = folder / ("Uninfected", "Parasitized")[sick]
            file /= f"lab__{path.stem}_{counted.number}.png"
            file.parent.mkdir(parents=True, exist_ok=True)
            write_png(file, crop_cell(image, counted.cell))
            rows.append((file.name, "lab", counted.cell.probability))
    write_csv(folder / "patients.csv", ("file", "patient", JUDGE_COLUMN), rows)


def trial(name, learned, scored, wrong, seed):
    """`learned` and `scored` are lists of (path, the built-in model's field)."""
    with tempfile.TemporaryDirectory() as folder:
        crops, rng = Path(folder, "crops"), np.random.default_rng(seed)
        write_sorted_crops(crops, name, *zip(*learned, strict=True), wrong, rng)
        run = otsuseg.train(crops, init="compact", seed=seed, out=Path(folder, "run"), jobs=1)
        adapted = load_classifier(run.folder)
    again = [analyse_field(read_image(path), adapted, name=path.name) for path, _ in scored]
    before, after = (
        field_scores(list(chain(*matched(name, fields))))
        for fields in ([field for _, field in scored], again)
    )
    print(
        f"{name}, seed {seed}, {wrong:.0%} misfiled: "
        f"found {before.true_positives} -> {after.true_positives} of {after.positives}, "
        f"false {before.false_positives} -> {after.false_positives} of {after.negatives}, "
        f"judge's share {adapted.info.adaptation.judge_share}",
        flush=True,
    )


def counted(name):
    return list(zip(photos(name), analysed(name, load_classifier()), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labs", nargs="+", choices=LABS, default=LABS)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10, 15))
    parser.add_argument("--wrong", type=float, nargs="+", default=[0, 0.1])
    parser.add_argument("--test", action="store_true")
    options = parser.parse_args()
    if options.test:
        return trial("bbbc041 test", counted(LABS[0]), counted("bbbc041 test"), 0, 0)
    for name in options.labs:
        fields = counted(name)
        for seed in options.seeds:
            order = np.random.default_rng(seed).permutation(len(fields))
            learned, scored = ([fields[n] for n in half] for half in np.array_split(order, 2))
            for wrong in options.wrong:
                trial(name, learned, scored, wrong, seed)


if __name__ == "__main__":
    main()
