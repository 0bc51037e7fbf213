"""How often `count`'s interval holds the truth: python benchmarks/intervals.py

Samples are drawn from each set's cells, with that set's laboratory left out of the error rates.
A sample of 0% holds the cells that are not labelled infected, some of which are.
"""

import sys
from itertools import chain
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tools" / "model"))

import numpy as np
from labs import DEVELOPMENT, NEGATIVE, analysed, matched
from rates import SURE, error_counts

from otsuseg.inference import load_classifier
from otsuseg.smears import RED_LABELS, Label
from otsuseg.smears.interval import infected_interval

SIZES, TRUTHS, DRAWS = (500, 5000, 50_000), (0.002, 0.01, 0.05), 1000


def outcomes(matches):
    """The shares of cells that are not counted, healthy, flagged and sure."""
    kinds = [m.detected + m.flagged + (m.flagged and m.found.probability >= SURE) for m in matches]
    return np.bincount(kinds, minlength=4) / max(len(kinds), 1)


def coverage(healthy, infected, truth, size, errors):
    draws = np.random.default_rng(0).multinomial(
        size, truth * infected + (1 - truth) * healthy, DRAWS
    )
    bounds = [infected_interval(f + s, h + f + s, errors, sure=s) for _, h, f, s in draws]
    return np.mean([low <= truth <= high for low, high in bounds])


def main():
    classifier = load_classifier()
    sets = {
        n: list(chain(*matched(n, analysed(n, classifier)))) for n in (*DEVELOPMENT, "bbbc041 test")
    }
    print(f"set: least coverage at {TRUTHS}; negative samples called positive at {SIZES} cells")
    for name, matches in sets.items():
        errors = error_counts([sets[o] for o in DEVELOPMENT if o.split()[0] != name.split()[0]])
        healthy, infected = (
            outcomes([m for m in matches if m.infected == is_so]) for is_so in (False, True)
        )
        least = min(coverage(healthy, infected, t, size, errors) for t in TRUTHS for size in SIZES)
        wrong = (f"{1 - coverage(healthy, infected, 0, size, errors):.1%}" for size in SIZES)
        print(f"{name}: {least:.1%};", *wrong)
    for folder in NEGATIVE:
        cells = [c for f in analysed(f"{folder} test", classifier) for c in f.labelled(*RED_LABELS)]
        kinds = [1 + (c.label is Label.INFECTED) + (c.probability >= SURE) for c in cells]
        healthy, errors = np.bincount(kinds, minlength=4) / len(kinds), classifier.info.errors
        print(
            f"{folder} test:",
            *(f"{1 - coverage(healthy, healthy, 0, n, errors):.1%}" for n in SIZES),
        )


if __name__ == "__main__":
    main()
