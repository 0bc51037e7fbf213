"""Counts from a laboratory that the built-in model has never seen."""

from dataclasses import replace

import numpy as np
import pytest

from otsuseg.errors import OtsusegError
from otsuseg.inference import load_classifier
from otsuseg.smears import Cell, CountedCell, Field, Finding, Kind, Label, pool_fields, relabel_cell
from otsuseg.smears.interval import infected_interval

ERRORS = load_classifier().info.errors
LIMITS = ERRORS.between_labs


def field(flagged, cells, *, probability=0.9):
    place = Cell(0, 0, 8, Kind.RED_CELL, False, np.zeros((3, 2)))
    healthy = CountedCell(0, place, Label.UNINFECTED, 0.0)
    infected = CountedCell(0, place, Label.INFECTED, probability, flagged=True)
    every = [infected] * flagged + [healthy] * (cells - flagged)
    return Field("f", 100, 100, 16, tuple(replace(c, number=n) for n, c in enumerate(every, 1)))


def pool(*fields, **options):
    return pool_fields("s", fields, **{"errors": ERRORS} | options)


@pytest.mark.parametrize("cells", [200, 2000, 25_000, 1_000_000])
@pytest.mark.parametrize("rate", [0.017, LIMITS.most_false_positives])
def test_a_negative_slide_is_seldom_positive_at_any_size(cells, rate):
    rng = np.random.default_rng(0)
    flagged = rng.binomial(cells, rate, 2000)
    sure = rng.binomial(flagged, LIMITS.most_sure_false_positives / LIMITS.most_false_positives)
    pairs = zip(flagged, sure, strict=True)
    assert np.mean([infected_interval(k, cells, ERRORS, sure=s)[0] > 0 for k, s in pairs]) <= 0.05


def test_unmistakable_parasites_are_better_evidence_than_many_flags():
    assert pool(field(60, 5000, probability=0.6)).finding is Finding.WITHIN_FALSE_POSITIVES
    assert pool(field(60, 5000, probability=1.0)).finding is Finding.PARASITES_SEEN


def test_a_review_or_a_control_narrows_the_interval():
    sample = field(60, 5000, probability=0.6)
    plain = np.ptp(pool(sample).interval_percent)
    assert np.ptp(pool(sample, control=[field(2, 5000)]).interval_percent) < plain
    assert np.ptp(pool(sample, control=[field(0, 50)]).interval_percent) <= plain
    for number in range(1, 61):
        sample = relabel_cell(sample, number, "infected")
    assert np.ptp(pool(sample).interval_percent) < plain


def test_an_infected_control_is_refused_until_it_is_reviewed():
    control = field(55, 1000, probability=1.0)
    with pytest.raises(OtsusegError, match="does not look negative"):
        pool(field(75, 1000), control=[control])
    for number in range(1, 56):
        control = relabel_cell(control, number, "uninfected")
    sample = pool(field(75, 1000, probability=1.0), control=[control])
    assert (sample.errors.false_positives, sample.finding) == (55, Finding.WITHIN_FALSE_POSITIVES)


def test_rates_from_crops_are_not_rates_of_a_count():
    sample = pool(field(99, 1000), errors=replace(ERRORS, on_crops=True))
    assert (sample.finding, sample.errors) == (Finding.ERROR_RATE_UNKNOWN, None)


def test_a_model_of_drawn_cells_gives_no_figure():
    sample = pool(replace(field(99, 1000), drawn=True), control=[field(0, 1000)])
    assert (sample.parasitaemia_percent, sample.interval_percent, sample.parasites_per_ul) == (
        None,
    ) * 3
