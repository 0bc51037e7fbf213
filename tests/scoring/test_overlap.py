import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from sklearn.metrics import f1_score, jaccard_score

from otsuseg.scoring.overlap import Overlap, mean_overlap, overlap

masks = arrays(bool, (6, 5))


@given(masks.filter(np.any), masks)
def test_scores_equal_scikit_learns(first, second):
    score = overlap(first, second)
    assert score.dice == pytest.approx(f1_score(first.ravel(), second.ravel()))
    assert score.iou == pytest.approx(jaccard_score(first.ravel(), second.ravel()))
    assert score.dice == overlap(second * 2, first * np.uint8(1)).dice


def test_empty_pairs_stay_out_of_the_means():
    means = mean_overlap([Overlap(10, 10, 5), Overlap(0, 4, 0), *[Overlap(0, 0, 0)] * 8])
    assert (means.images, means.both_empty, means.mean_dice) == (10, 8, 0.25)
    assert mean_overlap([Overlap(0, 0, 0)]).mean_dice is None
    assert mean_overlap([Overlap(2, 2, 1)]).dice_interval is None


def test_the_interval_agrees_with_normal_theory():
    shared = np.random.default_rng(0).integers(40, 100, 300)
    means = mean_overlap([Overlap(100, 100, int(count)) for count in shared])
    margin = 1.96 * shared.std() / 100 / 300**0.5
    expected = [means.mean_dice - margin, means.mean_dice + margin]
    assert means.dice_interval == pytest.approx(expected, abs=0.004)
    assert means.iou_interval[0] < means.mean_iou < means.iou_interval[1]


def test_images_of_few_patients_give_a_wider_interval():
    overlaps = [Overlap(100, 100, 60 + 10 * (n // 30) + n % 5) for n in range(90)]
    by_patient = mean_overlap(overlaps, [str(n // 30) for n in range(90)])
    assert np.ptp(by_patient.dice_interval) > 4 * np.ptp(mean_overlap(overlaps).dice_interval)
    assert mean_overlap(overlaps, ["one"] * 90).dice_interval is None


def test_shapes_must_agree():
    with pytest.raises(ValueError, match="shape"):
        overlap(np.ones((1, 4)), np.ones((4, 4)))
