import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.datasets.labelled import LabelledImage
from otsuseg.datasets.splits import Splitter
from otsuseg.errors import OtsusegError

COHORTS = st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=6, max_size=25)


def cohort(counts):
    return [
        LabelledImage(f"{patient}/{label}/{number}", label, f"p{patient}")
        for patient, pair in enumerate(counts)
        for label, count in zip("ab", pair, strict=True)
        for number in range(count)
    ]


def patients(images, rows):
    return {images[row].patient for row in rows}


def assert_apart(images, split):
    sides = [patients(images, rows) for rows in (split.train, split.validation, split.test)]
    assert all(sides)
    assert sum(map(len, sides)) == len(set.union(*sides))
    assert len(split.train) + len(split.validation) + len(split.test) == len(images)


@given(COHORTS, st.integers(0, 99))
def test_no_patient_is_on_two_sides(counts, seed):
    images = cohort(counts)
    split, again = (Splitter(images, seed=seed).holdout(test=0.3, validation=0.1) for _ in "12")
    assert_apart(images, split)
    assert np.array_equal(split.test, again.test)


@given(COHORTS, st.integers(2, 5))
def test_folds_score_every_image_once(counts, count):
    images = cohort(counts)
    splitter = Splitter(images)
    folds = splitter.folds(splitter.rows, count, validation=0.1)
    for fold in folds:
        assert_apart(images, fold)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(images)))


@given(COHORTS, st.sets(st.integers(0, 4)), st.integers(0, 99))
def test_an_ancestors_patients_are_never_tested(counts, known, seed):
    images, known = cohort(counts), {f"p{number}" for number in known}
    splitter = Splitter(images, seed=seed, seen=[s.patient in known for s in images])
    split = splitter.holdout(test=0.3, validation=0.1)
    assert_apart(images, split)
    assert not patients(images, split.test) & known


@pytest.mark.parametrize("by_patient", [True, False])
def test_each_class_is_split_70_to_30(by_patient):
    images = cohort([(number % 7 * 9, 20) for number in range(60)])
    split = Splitter(images, by_patient=by_patient).holdout(test=0.3, validation=0.1)
    for label in "ab":
        members = [row for row, image in enumerate(images) if image.label == label]
        assert np.isin(members, split.test).mean() == pytest.approx(0.3, abs=0.015)
    assert bool(split.notes) != by_patient


def test_a_given_split_is_used_and_its_leaks_reported():
    sides = [("train", "x"), ("validation", "y"), ("test", "x"), ("test", "z")]
    images = [LabelledImage(f"{s}{p}{label}", label, p, s) for s, p in sides for label in "ab"]
    split = Splitter(images).holdout(test=0.3, validation=0.1)
    assert (split.validation.tolist(), split.test.tolist()) == ([2, 3], [4, 5, 6, 7])
    assert "1 patients are on both sides" in split.notes[-1]


def test_two_patients_are_too_few():
    with pytest.raises(OtsusegError, match="at least 3"):
        Splitter(cohort([(5, 5)] * 2)).holdout(test=0.3, validation=0.1)


@given(COHORTS, st.integers(2, 4), st.integers(0, 6))
def test_a_second_stage_keeps_each_patient_in_their_fold(counts, count, newcomers):
    images, known = cohort([*counts, *[(3, 3)] * newcomers]), cohort(counts)
    first = Splitter(known).folds(np.arange(len(known)), count, validation=0.1)
    learned = [patients(known, [*fold.train, *fold.validation]) for fold in first]
    seen = [[image.patient in each for image in images] for each in learned]
    second = Splitter(images, seed=1).folds(
        np.arange(len(images)), count, validation=0.1, seen=seen
    )
    for fold, each in zip(second, learned, strict=True):
        assert_apart(images, fold)
        assert not patients(images, fold.test) & each
    assert sorted(np.concatenate([fold.test for fold in second])) == list(range(len(images)))
