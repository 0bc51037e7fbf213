import numpy as np
import pytest
from scipy import stats

from otsuseg.scoring.significance import delong, holm, mcnemar, paired_t, sign_flip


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
    result = delong(*scores, positive, np.arange(90))
    p_value = 2 * stats.t.sf(z, positive.sum() - 1)
    assert (result.difference, result.p_value) == pytest.approx((difference, p_value))
    # Copies of a patient's cells add nothing.
    copied = delong(*(np.repeat(each, 7) for each in (*scores, positive, np.arange(90))))
    assert copied.p_value == pytest.approx(p_value)


def test_paired_t_on_students_sleep_data():
    first = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
    second = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    result, reference = paired_t(first, second, np.arange(10**4)), stats.ttest_rel(second, first)
    assert result.p_value == pytest.approx(reference.pvalue) == pytest.approx(0.002833, abs=1e-6)
    assert result.interval == pytest.approx([reference.confidence_interval().low, 1], abs=3e-4)
    assert paired_t(first, first + 0.25, np.arange(10)) is None


@pytest.mark.parametrize("seed", range(8))
def test_the_sign_flip_equals_scipys_count_of_every_permutation(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(10, size=200)
    first, second = rng.random(200) < 0.8, rng.random(200) < 0.87
    gains = np.bincount(groups, second.astype(int) - first)
    reference = stats.permutation_test([gains], np.sum, permutation_type="samples")
    assert sign_flip(first, second, groups).p_value == pytest.approx(reference.pvalue)


def test_three_differing_cells_of_three_patients_prove_nothing():
    groups = np.repeat(np.arange(3), 40)
    result = sign_flip(np.arange(120) % 40 > 0, np.ones(120, bool), groups)
    assert result.p_value == pytest.approx(0.25)
    assert result.interval[0] < 0 < result.difference < result.interval[1]


def test_models_without_errors_are_not_known_to_be_equal():
    result = sign_flip(np.ones(60, bool), np.ones(60, bool), np.arange(60) % 6)
    assert result.p_value == 1
    assert result.interval[0] < -0.05 and result.interval[1] > 0.05
    alone = sign_flip(np.ones(60, bool), np.ones(60, bool), np.arange(60))
    assert alone.interval[1] == pytest.approx(stats.binomtest(0, 60).proportion_ci().high)


def test_a_gain_in_one_patient_convinces_mcnemar_but_not_the_sign_flip():
    groups = np.repeat(np.arange(10), 50)
    first, second = groups > 0, np.ones(500, bool)
    assert mcnemar(first, second).p_value < 1e-9
    assert sign_flip(first, second, groups).p_value == 1


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
