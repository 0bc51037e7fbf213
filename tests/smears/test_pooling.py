import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.reports.count_text import cautions, headline
from otsuseg.runs.info import ErrorCounts
from otsuseg.smears import (
    Cell,
    CountedCell,
    Field,
    Finding,
    Kind,
    Label,
    add_cell,
    confirm_flagged,
    pool_fields,
    relabel_cell,
)
from otsuseg.smears.interval import exact_interval, infected_interval

ERRORS = ErrorCounts(false_positives=25, negatives=5000, true_positives=90, positives=100)


def field(infected, cells):
    counted = (
        CountedCell(
            n + 1,
            Cell(20 * n + 10, 10, 8, Kind.RED_CELL, False, np.zeros((3, 2))),
            Label.INFECTED if n < infected else Label.UNINFECTED,
        )
        for n in range(cells)
    )
    return Field("f", 20 * cells, 100, 16, tuple(counted))


def pool(*fields, errors=ERRORS, **options):
    return pool_fields("s", fields, errors=errors, **options)


def test_fields_are_pooled_and_not_averaged():
    sample = pool(field(10, 20), field(10, 980))
    assert (sample.parasitaemia_percent, sample.parasites_per_ul) == (2, 100_000)
    assert sample.too_few_cells
    assert not pool(field(0, 5000)).too_few_cells


@pytest.mark.parametrize("count", [4, 4e6])
def test_a_supplied_red_cell_count_sets_the_density(count):
    assert pool(field(50, 1000), red_cells_per_ul=count).parasites_per_ul == 200_000


@pytest.mark.parametrize("count", [0, -4, 4000, 4e9, float("nan")])
def test_an_impossible_red_cell_count_is_refused(count):
    with pytest.raises(UsageError):
        pool(field(1, 10), red_cells_per_ul=count)


def test_a_count_that_false_positives_explain_has_no_density():
    sample = pool(field(12, 2000))
    assert sample.finding is Finding.WITHIN_FALSE_POSITIVES
    assert (sample.parasites_per_ul, sample.interval_percent[0]) == (None, 0)


def test_none_seen_gives_an_upper_bound():
    sample = pool(field(0, 1000))
    assert sample.interval_percent[1] >= 100 * exact_interval(0, 1000)[1] > 0.36
    assert "None seen in 1,000 red cells" in headline(sample)
    assert "negative" not in headline(sample)
    assert not sample.reviewed
    assert pool(confirm_flagged(field(0, 1000))).reviewed


def test_a_control_replaces_the_false_positive_rate():
    assert pool(field(40, 2000)).finding is Finding.PARASITES_SEEN
    sample = pool(field(40, 2000), control=[field(20, 1000)])
    assert sample.finding is Finding.WITHIN_FALSE_POSITIVES
    assert sample.errors == ErrorCounts(20, 1000, 90, 100)
    with pytest.raises(OtsusegError, match="control"):
        pool(field(1, 10), control=[Field("blank", refusal="blank")])


def test_a_model_of_unknown_error_gives_no_density_without_a_control():
    assert pool(field(99, 1000), errors=None).parasites_per_ul is None
    assert pool(field(99, 1000), errors=None, control=[field(0, 1000)]).parasites_per_ul == 495_000


def test_corrections_change_the_count():
    first = field(3, 2000)
    edited = relabel_cell(relabel_cell(first, 1, "uninfected"), 2, "gametocyte")
    edited = relabel_cell(add_cell(edited, 50, 60), 9, "debris")
    sample = pool(edited)
    assert (sample.red_cells, sample.infected_cells, sample.gametocytes) == (2000, 2, 1)
    assert "Unreviewed" in cautions(sample)[0]
    assert pool(first).infected_cells == 3


def test_confirmed_cells_are_no_false_positives():
    assert not pool(confirm_flagged(field(2, 1000)), field(1, 1000)).reviewed
    labelled = relabel_cell(field(1, 2500), 1, "infected")
    assert not pool(confirm_flagged(field(2, 2500)), labelled).reviewed
    sample = pool(confirm_flagged(field(2, 2500)), confirm_flagged(labelled))
    assert (sample.reviewed, sample.parasites_per_ul, cautions(sample)) == (True, 3000, [])


def test_adding_a_known_cell_relabels_it():
    sample = pool(add_cell(field(0, 10), 31, 11))
    assert (sample.red_cells, sample.infected_cells) == (10, 1)


def test_impossible_corrections_are_refused():
    for number, label in ((0, "infected"), (11, "infected"), (1, "sick")):
        with pytest.raises(UsageError):
            relabel_cell(field(0, 10), number, label)
    with pytest.raises(UsageError, match="outside"):
        add_cell(field(0, 10), 5, 500)


@pytest.mark.parametrize("truth", [0, 0.002, 0.02, 0.2])
def test_the_interval_covers_the_truth(truth):
    rng, rate, sensitivity = np.random.default_rng(0), 0.008, 0.85
    covered = 0
    for _ in range(1000):
        errors = ErrorCounts(rng.binomial(3000, rate), 3000, rng.binomial(100, sensitivity), 100)
        flagged = rng.binomial(2000, truth * sensitivity + (1 - truth) * rate)
        low, high = infected_interval(flagged, 2000, errors)
        covered += low <= truth <= high
    assert covered >= 950


@given(*[st.integers(0, 500)] * 7)
def test_the_interval_holds_the_counted_share(confirmed, flagged, rest, fp, tn, tp, fn):
    infected, cells = confirmed + flagged, confirmed + flagged + rest + 1
    errors = ErrorCounts(fp, fp + tn, tp, tp + fn)
    low, high = infected_interval(infected, cells, errors, confirmed=confirmed)
    assert 0 <= low <= infected / cells <= high <= 1
