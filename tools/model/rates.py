"""Measure the field model's errors on the development sets, and write them beside its weights."""

from dataclasses import replace
from itertools import chain

from labs import DEVELOPMENT, analysed, matched

from otsuseg.inference import load_classifier
from otsuseg.inference.field_model import FieldSettings, write_field_settings
from otsuseg.runs.info import ErrorCounts, LabLimits
from otsuseg.scoring.fields import field_scores

NAME = "fields-2"
THRESHOLD, SURE = 0.9, 0.99


def lab_limits(labs):
    """From each lab's matches. A handful of labs shows no distribution, so the worst is widened."""
    scores = [field_scores(matches) for matches in labs]
    sure = [
        sum(m.flagged and not m.infected and m.found.probability >= SURE for m in matches)
        / score.negatives
        for matches, score in zip(labs, scores, strict=True)
    ]
    return LabLimits(
        least_sensitivity=round(0.75 * min(score.sensitivity for score in scores), 2),
        most_false_positives=round(max(2 * max(score.fpr for score in scores), 0.02), 4),
        most_sure_false_positives=round(1.6 * max(*sure, 0.001), 4),
        sure_probability=SURE,
    )


def error_counts(labs):
    total = field_scores(list(chain(*labs)))
    counts = ErrorCounts(
        total.false_positives, total.negatives, total.true_positives, total.positives
    )
    return replace(counts, between_labs=lab_limits(labs))


def measure_and_write(folder):
    write_field_settings(folder, FieldSettings(NAME, THRESHOLD, None))
    classifier = load_classifier()
    labs = [list(chain(*matched(name, analysed(name, classifier)))) for name in DEVELOPMENT]
    write_field_settings(folder, FieldSettings(NAME, THRESHOLD, error_counts(labs)))
