"""The real fields that may be learned from, outlined by a finder and labelled by their marks."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from common import data_folder, held_out_groups, negative_side
from layers import (
    DEBRIS,
    DIAMETER,
    HEALTHY,
    INFECTED,
    UNKNOWN,
    WHITE,
    Thing,
    thing_around,
    unmixed,
)

from otsuseg.files import read_table
from otsuseg.images import find_images, read_image, read_mask, resized
from otsuseg.smears.lighting import measure_lighting
from otsuseg.smears.outlines import DETAIL, red_cell_colour, sight_cells
from otsuseg.smears.scale import estimate_diameter


@dataclass
class RealField:
    source: str
    layers: np.ndarray
    colour: np.ndarray
    things: list[Thing]


def real_photos():
    """Yield (source, path). No test side is among them."""
    data = data_folder()
    for source in ("chula/images", "chula/anaemia", "bccd/images"):
        yield from ((source, path) for path in negative_side(data / source, test=False))
    for folder in sorted((data / "pbc").iterdir()):
        yield from (("pbc", path) for path in negative_side(folder, test=False))
    for source in ("dpdx/images", "mpidb/boxed"):
        yield from ((source, path) for path in find_images(data / source))
    test = held_out_groups("parasite-masks")
    for path in find_images(data / "parasite-fields/images"):
        if path.name[:8] not in test:
            yield "parasite-fields", path


def read_field(finder, photo):
    source, path = photo
    image = read_image(path)
    lighting = measure_lighting(image)
    diameter = estimate_diameter(image, lighting, finder)
    if not diameter or lighting.box != (0, 0, *image.shape[1::-1]):
        return None
    scale = DIAMETER / diameter
    density = lighting.density(resized(image, scale, multiple=DETAIL))
    seen = sight_cells(density, lighting, finder)
    kinds = np.where(seen.is_debris, DEBRIS, HEALTHY)
    things = [
        Thing(*((centre + 0.5) * DETAIL - 0.5).tolist(), rays * DETAIL, kind)
        for centre, rays, kind in zip(seen.centres, seen.rays, kinds, strict=True)
    ]
    colour = red_cell_colour(seen, density, lighting.cell_density)
    layers = unmixed(density, colour)
    stain = np.linalg.norm(layers[..., 1:], axis=2)
    field = RealField(source, layers, colour, things)
    _label_unmarked(field, stain)
    for x, y, radius, label in _marks(source, path, image.shape, diameter):
        _apply_mark(
            field, stain + 0.5 * (layers[..., 0] > 1.6), x * scale, y * scale, radius * scale, label
        )
    if source == "parasite-fields":
        mask = read_mask(path.parents[1] / "masks" / f"{path.stem}.png").astype(np.float32)
        _label_by_mask(field, cv2.resize(mask, stain.shape[::-1], interpolation=cv2.INTER_AREA))
    # A nucleus may share the red cells' hue, yet it holds no haemoglobin.
    nuclei = np.zeros(stain.shape, np.float32)
    for thing in field.things:
        if thing.label in (WHITE, DEBRIS):
            thing.fill(nuclei)
    excess = cv2.blur(nuclei, (3, 3)) * np.maximum(layers[..., 0] - 0.7, 0)
    field.layers = (layers + excess[..., None] * [-1, *colour]).astype(np.float16)
    return field


def _within(values, thing):
    x, y, width, height = cv2.boundingRect(thing.outline)
    patch = values[max(y, 0) : y + height, max(x, 0) : x + width]
    local = Thing(thing.x - max(x, 0), thing.y - max(y, 0), thing.rays, thing.label)
    found = patch[local.fill(np.zeros(patch.shape, np.uint8)) > 0] if patch.size else patch
    return found if found.size else np.zeros(1)


def _label_unmarked(field, stain):
    """Stain all over is no red cell. Where marks are incomplete, any stained cell is unknown."""
    for thing in field.things:
        inside = _within(stain, thing)
        if thing.label == HEALTHY and np.mean(inside > 0.45) > 0.4:
            thing.label = DEBRIS if thing.radius < 0.3 * DIAMETER else UNKNOWN
        elif field.source == "dpdx/images" and np.percentile(inside, 99.3) > 0.3:
            thing.label = UNKNOWN if thing.label == HEALTHY else DEBRIS


@cache
def _table(name):
    rows = defaultdict(list)
    for row in read_table(data_folder() / name, ["image", "x", "y", "radius"]):
        rows[row["image"]].append(
            [*(float(row[k]) for k in ("x", "y", "radius")), row.get("label")]
        )
    return rows


def _marks(source, path, shape, diameter):
    if source == "pbc":
        small = path.parent.name in ("platelet", "erythroblast")
        label = DEBRIS if path.parent.name == "platelet" else WHITE
        return [(shape[1] / 2, shape[0] / 2, diameter * (0.4 if small else 0.8), label)]
    if source == "bccd/images":
        labels = {"white_cell": WHITE, "platelet": DEBRIS}
        rows = _table("bccd/cells.csv")[path.name]
        return [(*place, labels[label]) for *place, label in rows if label in labels]
    if source == "dpdx/images":
        return [(*row[:3], INFECTED) for row in _table("dpdx/parasites.csv")[path.name]]
    if source == "mpidb/boxed":  # A box and a caption are burnt in around each parasite.
        rows = _table("mpidb/boxed.csv")[path.name]
        return [
            (x + 0.3 * diameter, y - 0.3 * diameter, 1.6 * diameter, UNKNOWN) for x, y, *_ in rows
        ]
    return []


def _apply_mark(field, stain, x, y, radius, label):
    """A marked object is one thing, into however many pieces the finder has cut it."""
    near = [thing for thing in field.things if np.hypot(thing.x - x, thing.y - y) < 0.9 * radius]
    if label == UNKNOWN:
        for thing in near:
            thing.label = UNKNOWN
        return
    if label == INFECTED:
        pieces = [thing for thing in near if np.hypot(thing.x - x, thing.y - y) < 0.7 * radius]
    else:
        pieces = [thing for thing in near if np.mean(_within(stain, thing) > 0.25) > 0.4]
    whole = thing_around(np.vstack([p.outline for p in pieces]), label) if pieces else None
    if label != DEBRIS and (whole is None or whole.radius < 0.55 * radius):
        whole = Thing(x, y, np.full(48, 0.9 * radius), UNKNOWN)
    if whole:
        field.things[:] = [t for t in field.things if not any(t is p for p in pieces)] + [whole]


def _label_by_mask(field, mask):
    """The masks also hold debris, so only a cell that is well covered is infected."""
    for thing in field.things:
        share = _within(mask, thing).mean()
        if share > 0.1 and thing.radius > 0.3 * DIAMETER:
            thing.label = INFECTED
        elif share > 0.003:
            thing.label = UNKNOWN
