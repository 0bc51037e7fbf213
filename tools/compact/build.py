"""Rebuild the built-in model from the data in OTSUSEG_DATA: python tools/compact/build.py

The work is kept in runs/compact-build, so the command can be stopped and run again.
"""

import logging
import shutil
import sys
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from field_scoring import NEGATIVE
from fields import score_set
from training_set import examples, sources

import otsuseg
from otsuseg.files import write_csv
from otsuseg.inference import BUILT_IN, load_classifier
from otsuseg.pool import map_in_order
from otsuseg.progress import log, track
from otsuseg.runs.info import INFO_FILE, KERAS_FILE, ONNX_FILE, ErrorCounts, write_info

WORK = Path("runs/compact-build")
FIELD_THRESHOLDS = (0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
FALSE_POSITIVE_AIM = 0.009  # Just under the 1% that is wanted on other fields.


def errors_in_another_lab(classifier, threshold, half):
    classifier = replace(classifier, info=replace(classifier.info, field_threshold=threshold))
    counts = score_set("bbbc041", half, classifier)
    stages = {key[1] for key in counts if isinstance(key, tuple)} - set(NEGATIVE)
    return ErrorCounts(
        counts["flagged", "uninfected"],
        counts["labelled", "uninfected"],
        sum(counts["flagged", stage] for stage in stages),
        sum(counts["labelled", stage] for stage in stages),
    )


def train():
    labels, run = WORK / "cells" / "labels.csv", WORK / "compact"
    if not labels.exists():
        rows = map_in_order(partial(examples, labels.parent), enumerate(sources()), chunk_size=8)
        header = ["file", "label", "patient", "subset"]
        write_csv(labels, header, chain.from_iterable(track(rows, "Making the training set")))
    if not (run / INFO_FILE).exists():
        otsuseg.train(labels, recipe="compact", out=run)
    return run


def install(run):
    classifier = load_classifier(run)
    for threshold in FIELD_THRESHOLDS:
        errors = errors_in_another_lab(classifier, threshold, "development")
        log.info("Development fields at %s: %s", threshold, errors)
        if errors.false_positives <= FALSE_POSITIVE_AIM * errors.negatives:
            break
    # The rates that count's intervals rest on come from fields that chose nothing.
    errors = errors_in_another_lab(classifier, threshold, "test")
    log.info("Test fields: %s", errors)
    write_info(BUILT_IN, replace(classifier.info, field_threshold=threshold, errors=errors))
    for name in (KERAS_FILE, ONNX_FILE):
        shutil.copyfile(run / name, BUILT_IN / name)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    install(train())
