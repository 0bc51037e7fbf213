import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.images.ranks import quantile, span_medians, weighted_medians


@given(st.integers(1, 300), st.sampled_from([0, 0.2, 0.5, 0.9, 1]))
def test_they_agree_with_numpy(size, share):
    rng = np.random.default_rng(size)
    rows, weights = rng.normal(0, 1, (size, 3)).round(1).astype("f4"), rng.random(size) + 0.1
    assert quantile(rows[:, 0], share) == pytest.approx(np.quantile(rows[:, 0], share), abs=1e-6)
    expected = np.quantile(rows, 0.5, axis=0, weights=weights, method="inverted_cdf")
    assert np.array_equal(weighted_medians(rows, weights), expected)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5))
def test_each_span_has_its_own_median(sizes):
    ends = np.cumsum(sizes)
    rows = np.random.default_rng(0).normal(0, 1, (2, ends[-1])).astype("f4")
    expected = [np.median(part, axis=1) for part in np.split(rows, ends[:-1], axis=1)]
    assert np.array_equal(span_medians(rows, ends - sizes, ends).T, expected)
