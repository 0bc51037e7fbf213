"""Drawn parasites, and the things that are mistaken for them, in optical density."""

import numpy as np
from brushes import SIDE, X, Y, clouds, log_uniform, soft, spots, stroke, times, turned

# Densities in red, green and blue.
CYTOPLASM, CHROMATIN, PIGMENT = (1.0, 1.1, 0.35), (0.45, 1.4, 0.5), (0.8, 1.0, 1.25)


def drawn_ring(rng):
    """One to three chromatin dots, each with a thread of cytoplasm that may be very faint."""
    density = np.zeros((SIDE, SIDE, 3), np.float32)
    for _ in range(rng.choice([1, 2, 3], p=[0.75, 0.18, 0.07])):
        size = rng.uniform(0.13, 0.4)
        x, y = turned(rng, *rng.uniform(-1, 1, 2) * (0.85 - size) / np.sqrt(2))
        distance = np.hypot(x, y * rng.uniform(1, 1.4)) / size + 0.4 * size * clouds(rng, 6)
        thread = np.exp(-(((distance - 1) * size / rng.uniform(0.035, 0.07)) ** 2))
        thread *= (0.7 + 0.4 * clouds(rng, 7) - rng.uniform(0, 0.5) * x / size).clip(0)
        dot = np.hypot((x - 0.85 * size) * rng.uniform(1, 1.5), y) / rng.uniform(0.085, 0.15)
        density += times(thread * rng.uniform(0.12, 0.5), CYTOPLASM)
        colour = rng.dirichlet((2, 1)) @ (CHROMATIN, CYTOPLASM)
        density += times(soft(1 - dot, 0.15) * rng.uniform(0.4, 1.1), colour)
        density -= times(soft(0.75 - distance, 0.1) * rng.uniform(0, 0.1), (1, 1, 1))
    return density


def stippling(rng):
    """Schüffner's dots, and fine pigment, all over the cell."""
    dots = clouds(rng, rng.integers(18, 34)).clip(-0.7) * rng.uniform(0.02, 0.12)
    grains = (clouds(rng, rng.integers(14, 28)) - rng.uniform(0.5, 1.8)).clip(0, 1)
    return times(dots + rng.uniform(0, 0.1), CHROMATIN) + times(
        grains * rng.uniform(0, 0.4), PIGMENT
    )


def pigment(rng):
    """Coarse grains and rods, which stay dark in any stain."""
    grains = spots(rng, rng.integers(5, 40), (0.03, 0.085), reach=(0, rng.uniform(0.5, 0.85)))
    return times(grains * rng.uniform(0.3, 1.3), rng.uniform(0.85, 1.15, 3) * PIGMENT)


def veil(rng, *, mottled):
    """Stain over the whole cell: mottled by a parasite, or as even as in a young red cell."""
    mottle = sum(clouds(rng, rng.integers(*lumps)) for lumps in ((5, 10), (10, 22)))
    colour = rng.dirichlet((1.5, 0.7)) @ (CHROMATIN, CYTOPLASM)
    if not mottled:
        return times(rng.uniform(0.02, 0.1) * (1 + 0.05 * mottle), colour)
    return times(
        log_uniform(rng, 0.08, 0.9) * (1 + rng.uniform(0.08, 0.25) * mottle).clip(0), colour
    )


def grown_parasite(rng):
    """Late stages fill the cell with lobed cytoplasm, chromatin and grains of pigment."""
    size = rng.uniform(0.3, 1.05)
    centre = rng.uniform(-1, 1, 2) * 0.6 * (1 - size)
    distance = np.hypot(X - centre[0], Y - centre[1]) / size
    body = soft(1 - distance + rng.uniform(0.1, 0.45) * clouds(rng, rng.integers(5, 11)), 0.1)
    body *= (1 + rng.uniform(0.1, 0.5) * clouds(rng, rng.integers(6, 16))).clip(0)
    if rng.random() < 0.3:  # An amoeboid trophozoite is threads around its vacuoles.
        threads = np.exp(-((clouds(rng, rng.integers(5, 9)) / rng.uniform(0.25, 0.6)) ** 2))
        body *= threads * 1.3 - rng.uniform(0, 0.3)
    within = {"centre": centre, "reach": (0, 0.9 * size)}
    dots = rng.integers(6, 18) if size > 0.7 and rng.random() < 0.3 else rng.integers(1, 3)
    chromatin = spots(rng, dots, (0.06, 0.17 if dots < 3 else 0.11), **within)
    count = rng.integers(int(6 * size), 4 + int(40 * size))
    grains = spots(rng, count, (0.03, 0.08), **within)
    for _ in range(rng.poisson(3 * size**2)):  # Pigment also comes in rods.
        grains = np.maximum(grains, stroke(rng, bend=0.05, length=0.06) * (distance < 1))
    stippling = clouds(rng, 28).clip(-0.5) * rng.uniform(0, 0.16) * (rng.random() < 0.6)
    # Gametocytes can be paler than their cell, and are known by their pigment.
    cytoplasm = rng.uniform(-0.35 if size > 0.6 else 0.25, 0.9)
    layers = (
        (body * cytoplasm, CYTOPLASM),
        (chromatin * rng.uniform(0.25, 0.9) + stippling, CHROMATIN),
        (grains * rng.uniform(0.55, 1.2), PIGMENT),
    )
    return sum(times(amount, colour * rng.uniform(0.85, 1.15, 3)) for amount, colour in layers)


def grit(rng):
    """A colourless lump, or a bubble with a dark wall, that bends the light."""
    distance = np.hypot(X, Y) / 0.7 + rng.uniform(0, 0.3) * clouds(rng, rng.integers(4, 10))
    softness = rng.uniform(0.06, 0.25)
    lump = soft(1 - distance, softness)
    lump -= rng.choice([0, rng.uniform(0.6, 1.4)]) * soft(0.6 - distance, softness)
    return times(lump * rng.uniform(0.3, 1.5), rng.uniform(0.9, 1.1, 3))


def random_dirt(rng):
    """What lies on healthy and infected cells alike: too small, faint or thin to be a parasite."""
    stain = rng.dirichlet((1.5, 0.5, 0.7)) @ (CHROMATIN, CYTOPLASM, PIGMENT)
    match rng.choice(4, p=[0.35, 0.2, 0.1, 0.35]):
        case 0:  # Precipitated stain.
            specks = spots(rng, rng.geometric(0.5), (0.015, 0.055), reach=(0, 1))
            return times(specks, rng.uniform(0.15, 0.8) * stain)
        case 1:
            smudge = spots(rng, 1, (0.06, 0.25), softness=rng.uniform(1.8, 3.5))
            return times(smudge, rng.uniform(0.05, 0.25) * stain)
        case 2:  # A fibre or a scratch.
            return times(stroke(rng, bend=0.04), rng.uniform(0.1, 0.4) * stain)
    # Creases and droplets bend the light: dark on one side, bright beside.
    mark = stroke(rng, bend=0.2) if rng.random() < 0.65 else spots(rng, 2, (0.03, 0.08))
    glint = np.roll(mark, rng.integers(-3, 4, 2), (0, 1)) * rng.uniform(0.3, 1.1)
    return times((mark - glint) * rng.uniform(0.1, 0.45), rng.uniform(0.8, 1.2, 3))


def misshapen(rng):
    """The relative change in a cell's thickness from a pale centre, crenation or drying."""
    change = rng.uniform(0, 0.1) * clouds(rng, rng.integers(3, 8))
    if rng.random() < 0.4:  # The pale centre: round, a slit, or off to one side.
        x, y = turned(rng, *rng.normal(0, rng.choice([0.05, 0.22]), 2))
        distance = np.hypot(x * rng.choice([1, rng.uniform(1, 3)]), y + rng.normal(0, 0.5) * x * x)
        pale = soft(rng.uniform(0.2, 0.6) - distance, rng.uniform(0.03, 0.15))
        if rng.random() < 0.2:  # A target cell.
            pale *= soft(distance - rng.uniform(0.1, 0.25), 0.05)
        change -= rng.uniform(0.15, 0.8) * pale
    if rng.random() < 0.5:  # Crenation.
        softness, count = rng.uniform(0.8, 2), rng.integers(4, 30)
        bumps = spots(rng, count, (0.06, 0.15), reach=(0, 1), softness=softness)
        change += rng.uniform(0.15, 1.2) * (bumps - 0.4 * count / 30)
    if rng.random() < 0.35:  # Wrinkles and drying marks.
        patches = soft(clouds(rng, rng.integers(4, 15)) - rng.uniform(-0.5, 1), 0.25)
        change += rng.uniform(-0.5, 0.3) * patches
    if rng.random() < 0.15:  # A crack.
        change -= rng.uniform(0.3, 0.9) * stroke(rng, bend=0.25, length=0.3)
    return change.clip(-0.95)
