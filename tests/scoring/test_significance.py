import numpy as np
import pytest
from scipy import stats

from otsuseg.scoring.significance import delong, holm, mcnemar, paired_bootstrap, paired_t


def test_mcnemar_equals_the_binomial_sum():
    # Of 8 discordant pairs 1 goes one way: 2 * (C(8,0) + C(8,1)) / 2**8.
    first = np.repeat([True, True, False, False], [1, 1, 7, 12])
    second = np.repeat([True, False, True, False], [1, 1, 7, 12])
    assert mcnemar(first, second).p_value == pytest.approx(18 / 256)
    assert mcnemar(first, first).p_value == 1


def test_delong_equals_its_definition_by_pairs():
    rng = np.random.default_rng(0)
    positive = rng.random(90) < 0.4
    scores = [np.round(rng.normal(shift * positive), 1) for shift in (0.6, 1.4)]
    wins = np.array([(np.sign(s[positive, None] - s[~positive]) + 1) / 2 for s in scores])
    covariance = sum(np.cov(wins.mean(axis=axis)) / wins.shape[3 - axis] for axis in (1, 2))
    difference = wins[1].mean() - wins[0].mean()
    z = difference / np.sqrt(np.array([1, -1]) @ covariance @ [1, -1])
    result = delong(*scores, positive)
    assert (result.difference, result.p_value) == pytest.approx((difference, 2 * stats.norm.sf(z)))


def test_paired_t_on_students_sleep_data():
    first = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
    second = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    result, reference = paired_t(first, second), stats.ttest_rel(second, first)
    assert result.p_value == pytest.approx(reference.pvalue) == pytest.approx(0.002833, abs=1e-6)
    assert result.interval == pytest.approx(list(reference.confidence_interval()))


def test_the_bootstrap_agrees_with_scipys_over_patients():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 50)
    first, second = rng.random(2000) < 0.85, rng.random(2000) < rng.uniform(0.75, 1, 40)[groups]
    gains = (second.astype(int) - first).reshape(40, 50).mean(axis=1)
    reference = stats.bootstrap([gains], np.mean, method="percentile", rng=rng)
    result = paired_bootstrap(first, second, groups)
    assert result.interval == pytest.approx(list(reference.confidence_interval), abs=0.002)
    assert result.p_value == pytest.approx(
        2 * np.mean(reference.bootstrap_distribution <= 0), abs=0.04
    )


def test_a_gain_in_one_patient_convinces_mcnemar_but_not_the_bootstrap():
    groups = np.repeat(np.arange(10), 50)
    first, second = groups > 0, np.ones(500, bool)
    assert mcnemar(first, second).p_value < 1e-9
    assert paired_bootstrap(first, second, groups).p_value > 0.5


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
