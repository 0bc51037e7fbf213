import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.images.ranks import quantile, weighted_medians


@given(st.integers(1, 300), st.sampled_from([0, 0.2, 0.5, 0.9, 1]))
def test_they_agree_with_numpy(size, share):
    rng = np.random.default_rng(size)
    rows, weights = rng.random((size, 3), np.float32), rng.random(size, np.float32) + 0.1
    assert quantile(rows[:, 0], share) == pytest.approx(np.quantile(rows[:, 0], share), abs=1e-6)
    expected = np.quantile(rows, 0.5, axis=0, weights=weights, method="inverted_cdf")
    assert np.array_equal(weighted_medians(rows, weights), expected)
