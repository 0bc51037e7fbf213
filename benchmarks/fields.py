"""Accuracy of the whole of `count`: python benchmarks/fields.py [--test] [--model RUN]

Without --test, the development sets and the training sides of the negative sets are scored.
"""

import argparse
from collections import Counter
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from common import data_folder
from labs import DEVELOPMENT, NEGATIVE, analysed, matched, photos

from otsuseg.images import decode_image, encode_jpeg
from otsuseg.inference import load_classifier
from otsuseg.labels.marked_cells import Spot, read_marked_cells
from otsuseg.scoring.fields import field_scores
from otsuseg.smears import RED_LABELS, Kind, Label, pool_fields


def lit_unevenly(image):
    y, x = np.ogrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j]
    return (image * (0.85 - 0.15 * x - 0.15 * (x**2 + y**2))[..., None]).astype(np.uint8)


# Each stands for another laboratory's microscope or camera.
ALTERATIONS = {
    "none": lambda image: image,
    "smaller": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "larger": lambda image: cv2.resize(image, None, fx=1.7, fy=1.7),
    "yellow": lambda image: cv2.transform(image, np.diag([1.0, 0.9, 0.65])),
    "pale": lambda image: cv2.convertScaleAbs(image, alpha=0.4, beta=153),
    "dim": lambda image: cv2.convertScaleAbs(image, alpha=0.4),
    "uneven": lit_unevenly,
    "soft": lambda image: cv2.GaussianBlur(image, (0, 0), 2),
    "jpeg": lambda image: decode_image(encode_jpeg(image, quality=25)),
}


ZOOMS = {"smaller": 0.5, "larger": 1.7}


def share(part, whole):
    return f"{part}/{whole} ({part / max(whole, 1):.2%})"


def describe(name, fields, matches):
    scores = field_scores(matches)
    infected = [match for match in matches if match.infected]
    stages = Counter(match.marked.label for match in infected)
    found = Counter(match.marked.label for match in infected if match.flagged)
    print(
        f"{name}: found {share(scores.true_positives, scores.positives)}, "
        f"false {share(scores.false_positives, scores.negatives)}, F1 {scores.detection_f1:.3f}, "
        f"called white {sum(bool(m.found) and not m.detected for m in infected)}, "
        f"refused {sum(bool(field.refusal) for field in fields)}/{len(fields)};",
        *(f"{stage} {found[stage]}/{count}" for stage, count in stages.items()),
    )


def white_cells(name, fields):
    """Whether each labelled white cell that is wholly in view is called white."""
    marked = read_marked_cells(data_folder() / "bccd/cells.csv")
    for path, field in zip(photos(name), fields, strict=True):
        spots = [spot for spot in marked.get(field.name, ()) if spot.label == "white_cell"]
        if name.startswith("pbc") and path.parent.name != "platelet":
            spots = [Spot(field.width / 2, field.height / 2, 60, "white_cell")]
        for x, y, radius, *_ in spots:
            if min(x, y, field.width - x, field.height - y) > radius + 2:
                near = (
                    c.cell for c in field.cells if np.hypot(c.cell.x - x, c.cell.y - y) < radius
                )
                yield any(cell.kind is Kind.WHITE_CELL for cell in near)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, metavar="RUN", help="default: the built-in model")
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--alter", nargs="+", choices=ALTERATIONS, default=["none"])
    options = parser.parse_args()
    classifier = load_classifier(options.model)
    for alteration in options.alter:
        print(f"-- {alteration}")
        iml = [], []
        for name in ["bbbc041 test"] if options.test else DEVELOPMENT:
            fields = analysed(name, classifier, ALTERATIONS[alteration])
            matches = list(chain(*matched(name, fields, ZOOMS.get(alteration, 1))))
            describe(name, fields, matches)
            sample = pool_fields(name, fields, errors=classifier.info.errors)
            print(f"  {sample.finding}, {np.round(sample.interval_percent or (), 2)}")
            if name.startswith("iml"):
                iml = iml[0] + fields, iml[1] + matches
        if not options.test:
            describe("iml", *iml)
    for folder in NEGATIVE if options.alter == ["none"] else ():
        name = f"{folder} {'test' if options.test else 'training'}"
        fields = analysed(name, classifier)
        flagged, red = (
            sum(len(f.labelled(*own)) for f in fields) for own in ([Label.INFECTED], RED_LABELS)
        )
        white = list(white_cells(name, fields))
        print(
            f"{name}: flagged {share(flagged, red)}, white cells {share(sum(white), len(white))}, "
            f"refused {sum(bool(field.refusal) for field in fields)}/{len(fields)}, "
            f"{pool_fields(name, fields, errors=classifier.info.errors).finding}"
        )


if __name__ == "__main__":
    main()
