"""Parts of real fields, with parasites, white cells and artefacts put in at known places."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from brushes import SIDE, X, Y, clouds, log_uniform, noise
from layers import (
    CORNERS,
    DEBRIS,
    DIAMETER,
    DISC,
    HEALTHY,
    INFECTED,
    UNKNOWN,
    WHITE,
    Thing,
    from_canvas,
)
from marks import drawn_ring, grit, grown_parasite, misshapen, pigment, random_dirt, stippling, veil
from microscope import photograph, restained, saved, with_lettering, with_pointer
from smears import random_outline

from otsuseg.images.density import log_brightness

SCENE = 288
SHARES = {
    "chula/images": 0.24,
    "chula/anaemia": 0.1,
    "bccd/images": 0.14,
    "pbc": 0.14,
    "dpdx/images": 0.12,
    "mpidb/boxed": 0.09,
    "parasite-fields": 0.17,
}
_IN_DISC = np.clip((DISC - np.hypot(X, Y)) * 20 + 0.5, 0, 1)


@dataclass
class Scene:
    """`spots` numbers the pixels of each small parasite, which may lie where two cells overlap."""

    layers: np.ndarray
    things: list[Thing]
    spots: np.ndarray
    rings: np.ndarray
    """The small parasites' stain, which is also in `layers`."""
    image: np.ndarray | None = None
    ring_density: np.ndarray | None = None


def make_scene(fields, donors, rng):
    """`fields` maps each source to its `RealField`s."""
    own = fields[rng.choice(list(SHARES), p=list(SHARES.values()))]
    field = own[rng.integers(len(own))]
    scene = _part_of(field, rng)
    if rng.random() < 0.025:
        _make_thick_film(scene, donors, rng)
    else:
        _change_cells(scene, donors, rng)
    for _ in range(rng.poisson(rng.choice([0.5, 2, 6], p=[0.5, 0.4, 0.1]))):
        _add_debris(scene, donors, rng)
    if rng.random() < 0.15:
        _add_precipitate(scene, rng)
    if rng.random() < 0.4:  # A sharp lens shows the grain of a dried cell.
        grain = noise(rng, scene.spots.shape, rng.uniform(1.3, 4)) * rng.uniform(0, 0.07)
        scene.layers[..., 0] *= 1 + grain
    # Photographed with and without the rings, to know how much of each is left to see.
    seed = rng.integers(2**62)
    image = _in_a_lab(scene.layers, field.colour, seed)
    without = _in_a_lab(scene.layers - scene.rings, field.colour, seed)
    scene.ring_density = log_brightness(without) - log_brightness(image)
    image = with_pointer(image, rng) if rng.random() < 0.15 else image
    scene.image = saved(with_lettering(image, rng) if rng.random() < 0.15 else image, rng)
    return scene


def _in_a_lab(layers, colour, seed):
    rng = np.random.default_rng(seed)
    return photograph(restained(layers, colour, rng), rng)


def _part_of(field, rng):
    sizes = [min(SCENE, side) // 16 * 16 for side in field.layers.shape[:2]]
    top, left = (rng.integers(a - b + 1) for a, b in zip(field.layers.shape, sizes, strict=False))
    layers = field.layers[top : top + sizes[0], left : left + sizes[1]].astype(np.float32)
    moved = (replace(t, x=t.x - left, y=t.y - top) for t in field.things)
    things = [t for t in moved if -20 < t.x < sizes[1] + 20 and -20 < t.y < sizes[0] + 20]
    return Scene(layers, things, np.zeros(sizes, np.uint8), np.zeros_like(layers))


def _pick(items, rng):
    return items[rng.integers(len(items))]


def _change_cells(scene, donors, rng):
    """Odd shapes and dirt come by the field, and fall on healthy and infected cells alike."""
    odd, dirty = (rng.choice([0.05, rng.uniform(0.2, 1)], p=[0.65, 0.35]) for _ in range(2))
    infected = rng.choice([0.12, 0.33, 0.7], p=[0.25, 0.7, 0.05])
    # Pigment stays black, but cytoplasm and chromatin can be far fainter than the donors' are.
    depth = log_uniform(rng, 0.7, 1.2)
    cells = [t for t in scene.things if t.label == HEALTHY and t.radius > 0.3 * DIAMETER]
    for cell in cells:
        if rng.random() < odd and (part := _fitted(scene, misshapen(rng), cell, rng)):
            patch, change, inside = part
            patch[..., 0] *= 1 + change * inside
    for cell in cells:
        if not any(cell is thing for thing in scene.things):
            continue
        roll = rng.random()
        if roll < 0.55 * infected:
            _add_ring(scene, cell, donors, depth, rng)
        elif roll < infected:
            _add_late_stage(scene, cell, donors, depth, rng)
        elif roll < infected + 0.03:
            _add_white_cell(scene, cell, donors, rng)
        elif rng.random() < 0.04:
            _add_stain(scene, cell, veil(rng, mottled=False), rng)
        elif rng.random() < 0.25:
            pool = donors["nih hard" if rng.random() < 0.5 else "nih healthy"]
            _add_stain(scene, cell, _pick(pool, rng) * depth * log_uniform(rng, 0.8, 1.8), rng)
        if cell.label != WHITE and rng.random() < 0.5 * dirty + 0.08:
            _add_stain(scene, cell, random_dirt(rng) * depth, rng)


def _fitted(scene, canvas, thing, rng):
    part = from_canvas(canvas.astype(np.float32), thing, scene.spots.shape, rng)
    return part and (scene.layers[part[0]], *part[1:])


def _add_stain(scene, cell, canvas, rng):
    if part := _fitted(scene, canvas, cell, rng):
        patch, stain, inside = part
        patch[..., 1:] += stain * inside[..., None]


def _add_ring(scene, cell, donors, depth, rng):
    roll = rng.random()
    if roll < 0.65:
        canvas = _pick(donors["nih infected"], rng).astype(np.float32) * log_uniform(rng, 0.9, 1.9)
    elif roll < 0.85:
        shift = np.float32([[1, 0, rng.uniform(-0.24, 0.24) * SIDE], [0, 1, 0]])
        canvas = _pick(donors["mpidb"], rng).astype(np.float32) * log_uniform(rng, 0.8, 1.5)
        canvas = cv2.warpAffine(canvas, shift, (SIDE, SIDE))
    else:
        canvas = drawn_ring(rng)
    part = from_canvas(canvas * depth, cell, scene.spots.shape, rng)
    if part is None:
        return
    box, stain, inside = part
    stain *= inside[..., None]
    amount = cv2.GaussianBlur(stain[..., :2].sum(axis=2), (0, 0), 0.8)
    if amount.max() < 0.35:
        return  # It fell outside the picture, or is too faint to be told.
    scene.layers[box][..., 1:] += stain
    scene.rings[box][..., 1:] += stain
    scene.spots[box][amount > 0.55 * amount.max()] = scene.spots.max() + 1
    cell.label, cell.has_spot = INFECTED, True
    if rng.random() < 0.15:
        _add_stain(scene, cell, stippling(rng) * depth, rng)


def _add_late_stage(scene, cell, donors, depth, rng):
    roll = rng.random()
    if roll < 0.62:
        kind = "late dpdx/images" if roll < 0.45 else "late parasite-fields"
        canvas = _pick(donors["early" if roll < 0.07 else kind], rng)[0].astype(np.float32)
        stain = canvas[..., 1:]
        # The body's stain and the grain in it fade independently.
        body = cv2.GaussianBlur(stain * _IN_DISC[..., None], (0, 0), 7)
        stain[:] = body * log_uniform(rng, 0.35, 1.4) + (stain - body) * log_uniform(rng, 0.55, 1.4)
        if roll < 0.07:
            stain *= 1.5
    elif roll < 0.85:
        canvas = np.dstack([_IN_DISC, grown_parasite(rng) * log_uniform(rng, 0.45, 1.3)])
    else:
        canvas = np.dstack([_IN_DISC, stippling(rng) + 0.5 * stippling(rng)])
    if roll >= 0.85 or rng.random() < 0.3:
        canvas[..., 1:] += veil(rng, mottled=True)
    for extra in (stippling, pigment):
        if rng.random() < 0.27:
            canvas[..., 1:] += extra(rng)
    # A late stage uses up its cell's haemoglobin, more or less evenly.
    left = canvas[..., 0].clip(0, 1.2)
    canvas[..., 0] = (left + rng.uniform(0, 1) * (_IN_DISC - left)) * rng.uniform(0.25, 1)
    grain = canvas[..., 1:] - cv2.GaussianBlur(canvas[..., 1:], (0, 0), 4)
    canvas[..., 1:] *= max(depth, min(0.045 / grain[_IN_DISC > 0.9].std(), 2.5))
    if faded := rng.random() < 0.2:  # In an overstained film it is pale, and only mottled.
        mottle = clouds(rng, rng.integers(8, 26)) * rng.uniform(0.05, 0.14)
        canvas[..., 0] = _IN_DISC * rng.uniform(0.4, 0.8) * (1 + mottle)
        canvas[..., 1:] *= rng.uniform(0.4, 0.8)
    burst = rng.random() < 0.25 and not faded
    stretch, roughness = (
        (0.6, rng.uniform(0.06, 0.16)) if burst else (0.22, rng.uniform(0.01, 0.05))
    )
    if burst:
        canvas[..., 0] *= rng.uniform(0, 0.8)
        canvas *= (rng.uniform(0.5, 1) + rng.uniform(0, 0.4) * clouds(rng, 4)).clip(0.15, 1)[
            ..., None
        ]
    size = rng.uniform(*((1.05, 1.6) if faded or rng.random() < 0.65 else (0.8, 1.1)))
    rays = random_outline(rng, size * DIAMETER / 2, stretch, roughness)[:: 96 // CORNERS]
    _replace(scene, cell, Thing(cell.x, cell.y, rays, INFECTED), canvas, rng)


def _add_white_cell(scene, cell, donors, rng):
    canvas, size = _pick(donors["white"], rng)
    canvas = canvas.astype(np.float32)
    # In any stain, a nucleus is the darkest thing in view.
    nucleus = np.percentile(canvas[..., 2], 85)
    canvas[..., 1:] *= np.clip(log_uniform(rng, 0.9, 2.6) / max(nucleus, 0.1), 0.6, 3.5)
    rays = random_outline(rng, min(size, 2.1) * rng.uniform(0.85, 1.1) * DIAMETER / 2, 0.1, 0.02)
    _replace(scene, cell, Thing(cell.x, cell.y, rays[:: 96 // CORNERS], WHITE), canvas, rng)


def _replace(scene, cell, new, canvas, rng):
    """Put `new` in the place of `cell`. Neighbours give way or lie over it; none is half lost."""
    others = [t for t in scene.things if t is not cell]
    gaps = [np.hypot(t.x - new.x, t.y - new.y) for t in others]
    touched = [t for t, gap in zip(others, gaps, strict=True) if gap < t.radius + new.rays.max()]
    if any(t.label not in (HEALTHY, DEBRIS) for t in touched):
        return
    gone = [t for t, gap in zip(others, gaps, strict=True) if gap < new.radius + 0.25 * t.radius]
    erased, kept = (np.zeros(scene.spots.shape, np.float32) for _ in range(2))
    for thing in (cell, *gone):
        replace(thing, rays=thing.rays + 3).fill(erased)
    for thing in touched:
        if not any(thing is lost for lost in gone):
            thing.fill(kept)
    scene.layers *= (1 - cv2.blur(erased * (1 - kept), (3, 3)))[..., None]
    scene.things[:] = [t for t in others if not any(t is lost for lost in gone)] + [new]
    if part := _fitted(scene, canvas, new, rng):
        patch, values, inside = part
        if rng.random() < 0.6:
            patch *= (1 - inside)[..., None]
        patch += values * inside[..., None]


def _add_debris(scene, donors, rng, pool="debris"):
    """A platelet or grit, anywhere. On a cell it dents the haemoglobin around it."""
    if pool != "debris":
        canvas, size = np.dstack([0 * X, _pick(donors[pool], rng) * 2]), 1
    elif rng.random() < 0.8:
        canvas, size = _pick(donors[pool], rng)
    else:
        canvas, size = np.dstack([0 * X, grit(rng)]), rng.uniform(0.15, 0.6)
    rays = random_outline(rng, min(size, 1) * rng.uniform(0.9, 1.25) * DIAMETER / 2, 0.15, 0.04)
    x, y = rng.uniform(0, scene.spots.shape[::-1])
    thing = Thing(x, y, rays[:: 96 // CORNERS], DEBRIS)
    under = [t for t in scene.things if np.hypot(t.x - x, t.y - y) < t.radius + 0.5 * thing.radius]
    if any(t.label in (INFECTED, UNKNOWN) for t in under) or (under and size > 0.6):
        return
    if part := _fitted(scene, canvas, thing, rng):
        patch, values, inside = part
        patch[..., 0] *= 1 - rng.uniform(0.3, 1) * cv2.GaussianBlur(inside, (0, 0), 1)
        patch[..., 1:] += values[..., 1:] * (inside * log_uniform(rng, 0.45, 1.2))[..., None]
        if not under:
            scene.things.append(thing)


def _add_precipitate(scene, rng):
    """Specks and smudges that lie on cells and glass alike."""
    shape = scene.spots.shape
    where = (noise(rng, shape, rng.uniform(30, 120)) + rng.uniform(-1.5, 0.5)).clip(0, 1)
    specks = (noise(rng, shape, rng.uniform(1.3, 3)) - rng.uniform(1.3, 2.8)).clip(0, 1)
    amount = where * (specks * rng.uniform(0.2, 1) + rng.uniform(0, 0.1))
    scene.layers[..., 1:] += amount[..., None] * rng.uniform((0.5, 0.9, 0.3), (1, 1.2, 1)).astype(
        "f4"
    )


def _make_thick_film(scene, donors, rng):
    """The red cells are lysed, which leaves residue, nuclei, platelets and bare parasites."""
    shape = scene.spots.shape
    residue = (noise(rng, shape, rng.uniform(15, 70)) + rng.uniform(-0.5, 1)).clip(0, 1.5)
    residue *= 1 + rng.uniform(0.1, 0.4) * noise(rng, shape, rng.uniform(3, 10))
    scene.layers[:] = residue[..., None] * rng.uniform(0, [0.8, 0.15, 0.25, 0.08]).astype("f4")
    scene.things.clear()
    for x, y in rng.uniform(0, shape[::-1], (rng.integers(1, 9), 2)):
        _add_white_cell(scene, Thing(x, y, np.ones(CORNERS), HEALTHY), donors, rng)
    for _ in range(rng.integers(25)):
        _add_debris(scene, donors, rng, rng.choice(["debris", "mpidb"]))
