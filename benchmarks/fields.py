"""Accuracy on whole fields: python benchmarks/fields.py [--model RUN] [--half development|test]

bbbc041 is scored on the chosen half. nlm-fields has four photos of one patient, so it is scored
whole, as a development figure.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from common import data_folder, held_out_groups
from field_scoring import NEGATIVE, Spot, detection_f1, score_field

from otsuseg.files import read_table
from otsuseg.images import decode_image, encode_jpeg, read_image
from otsuseg.inference import load_classifier
from otsuseg.smears import RED_LABELS, Label, analyse_field


def lit_unevenly(image):
    y, x = np.ogrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j]
    return (image * (0.85 - 0.15 * x - 0.15 * (x**2 + y**2))[..., None]).astype(np.uint8)


# Each stands for another laboratory's microscope or camera.
ALTERATIONS = {
    "none": lambda image: image,
    "smaller": lambda image: cv2.resize(image, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA),
    "larger": lambda image: cv2.resize(image, None, fx=1.7, fy=1.7),
    "yellow": lambda image: cv2.transform(image, np.diag([1.0, 0.9, 0.65])),
    "swapped": lambda image: np.ascontiguousarray(image[..., ::-1]),
    "pale": lambda image: cv2.convertScaleAbs(image, alpha=0.4, beta=130),
    "dim": lambda image: cv2.convertScaleAbs(image, alpha=0.4),
    "uneven": lit_unevenly,
    "soft": lambda image: cv2.GaussianBlur(image, (0, 0), 2),
    "jpeg": lambda image: decode_image(encode_jpeg(image, quality=25)),
}


def labelled_fields(name: str, half: str) -> dict[Path, list[Spot]]:
    folder, fields = data_folder() / name, defaultdict(list)
    test = held_out_groups(name)
    for row in read_table(folder / "cells.csv", ["image", "x", "y", "radius", "label"]):
        if not test or (row["image"] in test) == (half == "test"):
            place = (float(row[key]) for key in ("x", "y", "radius"))
            fields[folder / "images" / row["image"]].append(Spot(*place, row["label"]))
    return fields


def score_set(name: str, half: str, classifier, alteration: str = "none") -> Counter:
    counts: Counter = Counter()
    for path, labelled in labelled_fields(name, half).items():
        image = read_image(path)
        field = analyse_field(ALTERATIONS[alteration](image), classifier)
        zoom = image.shape[1] / field.width
        found = [
            Spot(c.cell.x * zoom, c.cell.y * zoom, c.cell.radius * zoom, c.label)
            for c in field.labelled(*RED_LABELS, Label.WHITE_CELL)
        ]
        counts += score_field(labelled, found, width=image.shape[1], height=image.shape[0])
        counts += Counter(fields=1, refused=int(field.refusal is not None))
    return counts


def describe(counts: Counter) -> str:
    def share(kind: str, labels: list[str]) -> str:
        part, whole = (sum(counts[k, label] for label in labels) for k in (kind, "labelled"))
        return f"{part}/{whole} ({part / whole:.2%})"

    labels = {key[1] for key in counts if isinstance(key, tuple)}
    stages = sorted(labels - set(NEGATIVE))
    lines = [
        f"fields: {counts['fields']}, refused: {counts['refused']}",
        f"detection F1: {detection_f1(counts):.3f} "
        f"({counts['matched']} matched, {counts['missed']} missed, {counts['extra']} extra)",
        f"infected cells found as red cells: {share('detected', stages)}",
        f"sensitivity: {share('flagged', stages)}",
        *(f"  {stage}: {share('flagged', [stage])}" for stage in stages if len(stages) > 1),
        f"false positives: {share('flagged', ['uninfected'])}",
    ]
    return "\n".join(f"  {line}" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, metavar="RUN", help="default: the built-in model")
    parser.add_argument("--half", choices=["development", "test"], default="development")
    parser.add_argument("--alter", nargs="+", choices=ALTERATIONS, default=["none"])
    options = parser.parse_args()
    classifier = load_classifier(options.model)
    for alteration in options.alter:
        for name, half in (("nlm-fields", "development"), ("bbbc041", options.half)):
            print(f"{name}, {half}" + ("" if alteration == "none" else f", {alteration}"))
            print(describe(score_set(name, half, classifier, alteration)))


if __name__ == "__main__":
    main()
