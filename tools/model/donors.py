"""Real parasites, white cells, platelets and dirt on canvases, to be put into other fields."""

from collections import defaultdict

import cv2
import numpy as np
from brushes import SIDE, X, Y
from common import data_folder, disputed_cells, held_out_groups
from layers import DEBRIS, DIAMETER, DISC, INFECTED, WHITE, on_canvas, thing_around

from otsuseg.datasets.patients import patient_in_name
from otsuseg.images import find_images, read_image
from otsuseg.images.density import log_brightness
from otsuseg.pool import map_in_order

VALIDATION_EVERY = 8
_RADIUS = np.hypot(X, Y) / DISC
_MPIDB_DIAMETER = 150
# The share of a cell that a late stage stains.
_LATE = {"dpdx/images": 0.07, "parasite-fields": 0.25}


def nih_cells():
    """Yield (path, patient, subset). A healthy donor's disputed cells are the hardest negatives."""
    test, disputed = held_out_groups("nih-cells"), disputed_cells()
    cells = {path: patient_in_name(path.name) for path in find_images(data_folder() / "nih-cells")}
    ill = {patient for path, patient in cells.items() if path.parent.name == "Parasitized"}
    validation = sorted(set(cells.values()) - test)[::VALIDATION_EVERY]
    for path, patient in cells.items():
        if patient in test:
            yield path, patient, "test"
        elif path.name not in disputed or patient not in ill:
            yield path, patient, "validation" if patient in validation else "train"


def nih_detail(path):
    """(SIDE, SIDE, 3): a cut-out cell's density, less that of its own body."""
    cell = read_image(path)
    inside = cv2.erode(cell.any(axis=2).astype(np.uint8), None, borderValue=0)
    shade = -log_brightness(cell)
    detail = (shade - np.median(shade[inside > 0][::7], axis=0)) * inside[..., None]
    detail = cv2.resize(detail, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    thing = thing_around(cv2.findNonZero(inside).reshape(-1, 2) / 2, INFECTED)
    canvas = on_canvas(detail, thing)
    # The rim and the pale centre belong to the old cell; a parasite at the rim stays.
    stained = cv2.GaussianBlur(np.clip(canvas[..., 1] / 0.1 - 0.8, 0, 1), (0, 0), 2.5)
    keep = np.maximum(np.clip((0.95 - _RADIUS) * 5, 0, 0.7), np.clip(3 * stained, 0, 1))
    return (canvas.clip(-0.06) * keep[..., None]).astype(np.float16)


def mpidb_details():
    """Rings and trophozoites against the colour at their crop's rim, in the middle of a canvas."""
    for stage in ("ring", "trophozoite"):
        for path in find_images(data_folder() / "mpidb/parasites" / stage):
            scale = SIDE * DISC / _MPIDB_DIAMETER
            crop = cv2.resize(
                read_image(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
            )
            shade, (height, width) = -log_brightness(crop), crop.shape[:2]
            rim = np.concatenate([shade[0], shade[-1], shade[:, 0], shade[:, -1]])
            y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
            detail = (shade - np.median(rim, axis=0)) * np.clip((1.1 - np.hypot(x, y)) * 4, 0, 1)[
                ..., None
            ]
            if max(height, width) < 0.75 * SIDE and detail[..., 0].max() > 0.25:
                top, left = (SIDE - height) // 2, (SIDE - width) // 2
                margins = (top, SIDE - height - top), (left, SIDE - width - left), (0, 0)
                yield np.pad(detail.clip(-0.1), margins).astype(np.float16)


def field_donors(fields):
    """By kind: (SIDE, SIDE, 4) layers, and the object's size against a red cell's."""
    donors = defaultdict(list)
    for field in fields:
        height, width = field.layers.shape[:2]
        layers = field.layers.astype(np.float32)
        for thing in field.things:
            margin = min(thing.x, thing.y, width - thing.x, height - thing.y)
            if thing.label not in (INFECTED, WHITE, DEBRIS) or margin < thing.rays.max():
                continue
            canvas = on_canvas(layers, thing)
            stained = np.mean(np.linalg.norm(canvas[..., 1:], axis=2)[_RADIUS < 1] > 0.25)
            late = f"late {field.source}" if stained > _LATE.get(field.source, 1) else "early"
            kind = {INFECTED: late, WHITE: "white", DEBRIS: "debris"}[thing.label]
            if kind != "debris" or stained > 0.25:
                donors[kind].append((canvas.astype(np.float16), 2 * thing.radius / DIAMETER))
    return dict(donors)


def all_donors(fields):
    donors = field_donors(fields) | {"mpidb": list(mpidb_details())}
    for kind, folder in (("nih infected", "Parasitized"), ("nih healthy", "Uninfected")):
        cells = [c for c, _, side in nih_cells() if side == "train" and c.parent.name == folder]
        donors[kind] = list(map_in_order(nih_detail, cells))
    most_stained = sorted(donors["nih healthy"], key=lambda cell: -_odd_spot(cell))
    return donors | {"nih hard": most_stained[: len(most_stained) // 12]}


def _odd_spot(detail):
    green = detail[..., 1].astype(np.float32)
    return float((cv2.GaussianBlur(green, (0, 0), 1) - cv2.blur(green, (11, 11))).max())
