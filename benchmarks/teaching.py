"""What `teach` gains: python benchmarks/teaching.py [--test] [--alter pale]

A simulated person answers the first cells of the review list on half of a lab's fields, from the
published labels. The taught model is scored on the other half, over ten splits. With --test,
BBBC041's development half teaches and its test half is scored.
"""

import argparse
from dataclasses import replace
from itertools import chain

import numpy as np
from common import data_folder
from fields import ALTERATIONS
from labs import analysed

from otsuseg.inference import load_classifier
from otsuseg.labels.marked_cells import read_marked_cells
from otsuseg.smears import RED_LABELS, Stage, relabel_cell
from otsuseg.smears.fields import judged_field
from otsuseg.smears.review import cells_to_review
from otsuseg.smears.scoring import field_metrics, match_marked, plain_spot
from otsuseg.smears.teaching import learn

SPLITS, ANSWERS = 10, (0, 25, 50, 100, 200, 400)


def truths(field, marked):
    """The label that a person would give each cell. Unmarked cells at the edge get none."""
    numbers = {(c.cell.x, c.cell.y): c.number for c in field.cells}
    return {
        numbers[match.found[:2]]: (match.marked.stage or match.marked.label)
        if match.marked
        else "uninfected"
        for match in match_marked(field, marked[field.name])
        if match.found
    }


def answered(fields, truth, count, wrong, rng):
    """Past the end of the list, the person goes on with the next likeliest cells."""
    listed = [(look.field, look.cell.number) for look in cells_to_review(fields)]
    red = [
        (-c.probability, n, c.number) for n, f in enumerate(fields) for c in f.labelled(*RED_LABELS)
    ]
    fields = list(fields)
    for place, number in list(dict.fromkeys(listed + [cell[1:] for cell in sorted(red)]))[:count]:
        if label := truth[fields[place].name].get(number):
            infected = (label != "uninfected") != (rng.random() < wrong)
            fields[place] = relabel_cell(
                fields[place], number, ("uninfected", "infected")[infected]
            )
    return fields


def staged(fields, truth):
    for field in fields:
        for number, label in truth[field.name].items():
            field = relabel_cell(field, number, label) if label in set(Stage) else field
        yield field


def scores(teachers, others, marked, built_in):
    model = replace(built_in, taught=learn([teachers])[0]) if teachers else built_in
    judged = (judged_field(f, [c.cell for c in f.cells], model) for f in others)
    return field_metrics([match_marked(field, marked[field.name]) for field in judged])


def report(name, fields, splits, built_in):
    listed = read_marked_cells(data_folder() / name.split()[0] / "cells.csv")
    marked = {image: list(map(plain_spot, spots)) for image, spots in listed.items()}
    truth = {field.name: truths(field, marked) for field in fields}
    print(f"{name}: found, flagged; the worst change in a split; splits that met 90% at the limit")
    limit, start = 0.005 if name == "iml" else 0.008, None
    for count, wrong in chain(((n, 0) for n in ANSWERS), ((n, 0.1) for n in ANSWERS[2:])):
        rows = []
        for seed, (own, others) in enumerate(splits):
            teachers = count and answered(own, truth, count, wrong, np.random.default_rng(seed))
            found = scores(teachers, others, marked, built_in)
            rows.append((found["sensitivity"], found["fpr"]))
        rows = np.array(rows)
        start = rows if start is None else start
        (mean, false), change = rows.mean(axis=0), 100 * (rows - start)
        print(
            f"  {count:3} answers, {wrong:3.0%} wrong: {mean:.1%}, {false:.2%}; "
            f"{change[:, 0].min():+.1f} and {change[:, 1].max():+.2f} points; "
            f"{((rows[:, 0] >= 0.9) & (rows[:, 1] <= limit)).sum()} of {len(rows)}"
        )
    taught = [list(staged(own, truth)) for own, _ in splits]
    pairs = zip(taught, splits, strict=True)
    right = [scores(own, others, marked, built_in)["stage_accuracy"] for own, (_, others) in pairs]
    if learned := [share for share in right if share is not None]:
        cells = np.mean([sum(c.stage_reviewed for f in own for c in f.cells) for own in taught])
        print(
            f"  stages, from {cells:.0f} cells: {np.mean(learned):.1%} right, worst "
            f"{min(learned):.1%}; learned in {len(learned)} of {len(right)}"
        )


def halves(fields):
    orders = (np.random.default_rng(seed).permutation(len(fields)) for seed in range(SPLITS))
    middle = len(fields) // 2
    return [[[fields[n] for n in half] for half in (own[:middle], own[middle:])] for own in orders]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--alter", choices=("none", "pale", "soft", "jpeg"), default="none")
    options, built_in = parser.parse_args(), load_classifier()
    if options.test:
        own, others = (analysed(f"bbbc041 {side}", built_in) for side in ("development", "test"))
        return report("bbbc041 test", own + others, [(own, others)], built_in)
    for name in ("iml", "bbbc041 development", "nlm-fields"):
        fields = analysed(name, built_in, ALTERATIONS[options.alter])
        report(name, fields, halves(fields), built_in)


if __name__ == "__main__":
    main()
