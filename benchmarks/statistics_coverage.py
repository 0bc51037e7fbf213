"""How often intervals hold the truth, and tests part equal models.

python benchmarks/statistics_coverage.py [--draws N] [--predictions RUN]
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from simulated_patients import MEAN_DICE, POPULATIONS, Population, draw_models, draw_overlaps

from otsuseg.scoring.classification import classification_metrics, point_metrics
from otsuseg.scoring.intervals import mean_interval
from otsuseg.scoring.pairs import paired_tests
from otsuseg.scoring.significance import sign_flip
from otsuseg.workflows.compare.entries import read_entries

PATIENTS = (2, 3, 5, 10, 20, 50)


def holds(interval, truth):
    """NaN where the product gives no interval."""
    return np.nan if interval is None else interval[0] <= truth <= interval[1]


def show(title, outcomes):
    shares = (f"{np.nanmean(each):7.1%}" if len(each) else "    n/a" for each in outcomes)
    print(f"  {title:<44}", *shares, flush=True)


def collect(draws, trial):
    """Each outcome of `trial(rng, patients)`, as a list for each number of patients."""
    outcomes = defaultdict(lambda: [[] for _ in PATIENTS])
    for column, patients in enumerate(PATIENTS):
        rng = np.random.default_rng(patients)
        for _ in range(draws):
            for name, outcome in trial(rng, patients).items():
                outcomes[name][column].append(outcome)
    return outcomes


def metric_coverage(draws, draw, truth):
    def trial(rng, patients):
        metrics = classification_metrics(draw(rng, patients))
        held = {name: holds(metrics["intervals"][name], truth[name]) for name in truth}
        low, high = metrics["intervals"]["accuracy"]
        return held | {"width": high - low, "flawless": metrics["accuracy"] == 1}

    outcomes = collect(draws, trial)
    show("accuracy", outcomes["accuracy"])
    show("its mean width", outcomes["width"])
    show("test sets without any error", outcomes["flawless"])
    shares = np.array([[np.nanmean(each) for each in outcomes[name]] for name in truth])
    show("median of the 15 metrics", np.median(shares, axis=0)[:, None])
    worst = list(truth)[shares.min(axis=1).argmin()]
    show(f"least of them (lowest: {worst})", shares.min(axis=0)[:, None])


def paired(draws, population, truth):
    weaker = replace(population, errors=1.5 * population.errors)
    gain = truth["accuracy"] - true_metrics(weaker)["accuracy"]

    def trial(rng, patients):
        outcomes = {}
        for name, test in paired_tests(*draw_models(rng, [population] * 2, patients)).items():
            outcomes[f"equal models: p < 0.05, {name}"] = bool(test and test.p_value < 0.05)
            if test and test.interval:
                outcomes[f"equal models: interval, {name}"] = holds(test.interval, 0)
        first, second = draw_models(rng, [weaker, population], patients)
        test = sign_flip(first.correct, second.correct, first.groups)
        outcomes["half as many errors again: interval"] = holds(test.interval, gain)
        outcomes["half as many errors again: p < 0.05"] = test.p_value < 0.05
        flawless = sign_flip(second.correct, np.ones_like(second.correct), second.groups)
        outcomes["against a flawless model: interval"] = holds(
            flawless.interval, 1 - truth["accuracy"]
        )
        return outcomes

    for title, outcomes in sorted(collect(draws, trial).items()):
        show(title.replace("bootstrap", "sign flip"), outcomes)


def equal_on_average(draws):
    unlike = [Population(0.039), Population(0.01, bad_slides=0.1)]

    def trial(rng, patients):
        test = paired_tests(*draw_models(rng, unlike, patients))["bootstrap"]
        return {"p < 0.05, sign flip": test.p_value < 0.05, "interval": holds(test.interval, 0)}

    for title, outcomes in collect(draws, trial).items():
        show(title, outcomes)


def true_metrics(population):
    (everyone,) = draw_models(np.random.default_rng(0), [population], 2_000_000 // population.cells)
    return point_metrics(everyone)


def redrawn(scored, rng, patients):
    """Patients drawn, with replacement, from those of a real test."""
    rows = [
        np.flatnonzero(scored.groups == g) for g in rng.choice(np.unique(scored.groups), patients)
    ]
    groups = np.repeat(np.arange(patients), list(map(len, rows)))
    return replace(scored.select(np.concatenate(rows)), groups=groups)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--predictions", type=Path, help="Also draw from this run's patients.")
    parser.add_argument("--only", default="", help="Populations whose names hold this text.")
    options = parser.parse_args()
    print(f"  {'Patients':<44}", *(f"{count:7}" for count in PATIENTS))
    for name, population in POPULATIONS.items():
        if options.only not in name:
            continue
        print(name)
        truth = true_metrics(population)
        metric_coverage(options.draws, lambda r, n, p=population: draw_models(r, [p], n)[0], truth)
        paired(options.draws, population, truth)
    if options.only:
        return
    print("Equal on average only: 3.9% errors on every slide, or most of them on one slide in ten")
    equal_on_average(options.draws)
    print("Mean Dice")
    for images in (1, 20):
        outcomes = collect(
            options.draws,
            lambda r, n, i=images: {"": holds(mean_interval(*draw_overlaps(r, n, i)), MEAN_DICE)},
        )
        show(f"{images} of each patient", outcomes[""])
    if options.predictions:
        print(options.predictions)
        scored = read_entries([options.predictions])[0].scored
        metric_coverage(options.draws, lambda r, n: redrawn(scored, r, n), point_metrics(scored))


if __name__ == "__main__":
    main()
