"""A small seeded share of benchmarks/statistics_coverage.py, and the exact cases."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from otsuseg.scoring.classification import classification_metrics, point_metrics
from otsuseg.scoring.intervals import jackknife_variance, leaving_each_out, mean_interval
from otsuseg.scoring.significance import sign_flip

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/simulated_patients.py"))
POPULATIONS, draw_models = SIMULATION["POPULATIONS"], SIMULATION["draw_models"]
PATIENTS = (2, 3, 5, 10, 20, 50)


@pytest.mark.parametrize("right", [0, 1, 13, 20])
def test_one_cell_from_each_patient_gives_the_clopper_pearson_interval(right):
    interval = mean_interval(np.arange(20) < right, np.arange(20))
    assert interval == pytest.approx(list(stats.binomtest(right, 20).proportion_ci()))


@pytest.mark.parametrize(("count", "tolerance"), [(40, 1e-9), (3000, 0.2)])
def test_the_jackknife_gives_a_means_known_variance(count, tolerance):
    values = np.random.default_rng(0).random(count)
    blocks = leaving_each_out(np.arange(count))
    means = np.concatenate([weights @ values / weights.sum(axis=1) for weights in blocks])
    assert jackknife_variance(means) == pytest.approx(stats.sem(values) ** 2, rel=tolerance)


def test_without_errors_more_patients_say_more_than_more_cells():
    def lowest(patients, cells):
        return mean_interval(np.ones(patients * cells), np.repeat(np.arange(patients), cells))[0]

    assert lowest(3, 10) < lowest(3, 1000) < 0.9 < lowest(30, 10) < lowest(50, 100) < 0.99


@pytest.mark.parametrize("name", POPULATIONS)
def test_accuracy_is_covered_and_equal_models_are_seldom_parted(name):
    population, rng = POPULATIONS[name], np.random.default_rng(0)
    truth = 1 - population.rates(rng, 10**5).mean()
    outcomes = np.zeros((len(PATIENTS), 100, 3))
    for row, draw in np.ndindex(outcomes.shape[:2]):
        a, b = draw_models(rng, [population] * 2, PATIENTS[row])
        (low, high), test = (
            mean_interval(a.correct, a.groups),
            sign_flip(a.correct, b.correct, a.groups),
        )
        outcomes[row, draw] = (
            low <= truth <= high,
            np.prod(test.interval) <= 0,
            test.p_value >= 0.05,
        )
    assert outcomes.mean(axis=(0, 1)).min() >= 0.95
    assert outcomes.mean(axis=1).min() >= 0.89  # 95%, less three standard errors of 100 draws.


def test_a_gain_that_lies_in_a_few_bad_slides_is_covered():
    population, rng = (
        POPULATIONS["1% errors, but 30% on one slide in ten"],
        np.random.default_rng(0),
    )
    drawn = (draw_models(rng, [population], 20)[0] for _ in range(200))
    tests = [sign_flip(each.correct, np.ones_like(each.correct), each.groups) for each in drawn]
    assert np.mean([test.interval[0] <= 0.039 <= test.interval[1] for test in tests]) >= 0.95


@pytest.mark.parametrize("patients", [3, 20])
def test_every_metric_is_covered_by_an_interval_that_says_something(patients):
    population, rng = POPULATIONS["4% errors, correlation 0.05"], np.random.default_rng(0)
    truth = point_metrics(*draw_models(rng, [population], 3000))
    drawn = [classification_metrics(*draw_models(rng, [population], patients)) for _ in range(100)]
    for name, value in truth.items():
        low, high = np.array([each["intervals"][name] for each in drawn]).T
        assert np.mean((low <= value) & (value <= high)) >= 0.93, name
    assert np.median([np.ptp(each["intervals"]["accuracy"]) for each in drawn]) < 2 / patients
