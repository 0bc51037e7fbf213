"""Floors on real development fields, a little under the figures of the model card."""

from itertools import chain

import numpy as np
import pytest

from otsuseg.images import find_images, read_image
from otsuseg.inference import load_classifier
from otsuseg.labels.marked_cells import read_marked_cells
from otsuseg.scoring.fields import field_scores
from otsuseg.smears import Kind, analyse_field, find_cells, pool_fields
from otsuseg.smears.scoring import match_marked


def every(step, folder, *, start=0):
    return list(find_images(folder))[start::step]


@pytest.mark.parametrize(
    ("name", "step", "found", "false"), [("iml", 2, 0.85, 0.008), ("nlm-fields", 1, 0.55, 0.008)]
)
def test_parasites_are_found_in_labs_that_it_never_saw(real_data, name, step, found, false):
    classifier, marked = load_classifier(), read_marked_cells(real_data / name / "cells.csv")
    paths = every(step, real_data / name / "images")
    fields = [analyse_field(read_image(path), classifier, name=path.name) for path in paths]
    scores = field_scores(list(chain(*(match_marked(f, marked[f.name]) for f in fields))))
    assert not any(field.refusal for field in fields)
    assert scores.sensitivity >= found
    assert scores.fpr <= false
    assert scores.detection_f1 > 0.94
    low, high = pool_fields(name, fields, errors=classifier.info.errors).interval_percent
    assert low <= 100 * scores.positives / (scores.positives + scores.negatives) <= high


def test_a_negative_slide_is_not_called_positive(real_data):
    classifier = load_classifier()
    paths = every(4, real_data / "chula/images", start=1)
    fields = [analyse_field(read_image(path), classifier, name=path.name) for path in paths]
    sample = pool_fields("negative", fields, errors=classifier.info.errors)
    assert sample.parasitaemia_percent < 1
    assert sample.finding == "within_false_positives"


def test_a_large_white_cell_in_a_small_field_is_white(real_data):
    fields = [find_cells(read_image(p)) for p in every(4, real_data / "pbc/neutrophil", start=1)]
    assert np.mean([field.refusal is None for field in fields]) >= 0.9
    assert np.mean([any(c.kind is Kind.WHITE_CELL for c in f.cells) for f in fields]) >= 0.9


def test_thick_films_are_refused_and_small_thin_fields_are_not(real_data):
    def refused(folder):
        return np.mean([bool(find_cells(read_image(path)).refusal) for path in every(1, folder)])

    assert refused(real_data / "thick/dpdx") > 0.94
    assert refused(real_data / "dpdx/images") < 0.04


def test_a_washed_out_photo_keeps_most_of_its_parasites(real_data):
    images = [read_image(path) for path in every(4, real_data / "iml/images")]
    clean, pale = (
        sum(len(analyse_field(alter(i), load_classifier()).labelled("infected")) for i in images)
        for alter in (np.asarray, lambda image: (255 - (255 - image) * 0.4).astype(np.uint8))
    )
    assert 0.7 * clean <= pale <= 1.2 * clean
