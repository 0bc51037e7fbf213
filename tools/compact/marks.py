"""Drawn parasites, and the things that are mistaken for them, in optical density."""

import numpy as np
from brushes import SIDE, X, Y, clouds, soft, spots, stroke, times, turned

# Densities in red, green and blue.
CYTOPLASM, CHROMATIN, PIGMENT = (1.0, 1.1, 0.35), (0.45, 1.4, 0.5), (0.85, 1.05, 1.2)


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


def platelet(rng, *, radii=(0.16, 0.36), reach=0.8):
    """Evenly granular and soft-edged, with no chromatin dot, cytoplasm or pigment."""
    x, y = turned(rng, *rng.uniform(-1, 1, 2) * reach / np.sqrt(2))
    distance = np.hypot(x * rng.uniform(0.8, 1.25), y) / rng.uniform(*radii)
    distance += rng.uniform(0.03, 0.15) * clouds(rng, 12)
    body = soft(1 - distance, rng.uniform(0.08, 0.2))
    granules = 1 + rng.uniform(0.1, 0.4) * clouds(rng, rng.integers(22, 36))
    colour = rng.dirichlet((3, 1)) @ (CHROMATIN, CYTOPLASM)
    return times(body * granules * rng.uniform(0.15, 0.6), colour), soft(1.35 - distance, 0.12)


def grit(rng, *, radii=(0.1, 0.35), reach=0.9):
    """A colourless lump, or a bubble with a dark wall, that bends the light."""
    x, y = turned(rng, *rng.uniform(-1, 1, 2) * reach / np.sqrt(2))
    distance = np.hypot(x * rng.uniform(0.7, 1.4), y) / rng.uniform(*radii)
    distance += rng.uniform(0, 0.3) * clouds(rng, rng.integers(6, 16))
    softness = rng.uniform(0.06, 0.25)
    lump = soft(1 - distance, softness)
    lump -= rng.choice([0, rng.uniform(0.6, 1.4)]) * soft(0.6 - distance, softness)
    lump -= rng.uniform(0, 0.4) * np.exp(-(((distance - 1.3) / 0.2) ** 2))
    return times(lump * rng.uniform(0.3, 1.3), rng.uniform(0.9, 1.1, 3))


def neighbours_parasite(rng):
    """The rim of an infected neighbour, where the outline has taken in a sliver of it."""
    x, y = turned(rng, 0, 0)
    radius = rng.uniform(0.9, 1.5)
    sliver = soft(radius - np.hypot(x - radius - rng.uniform(0.72, 0.92), y), 0.03)
    colour = rng.dirichlet((1, 1)) @ (CHROMATIN, CYTOPLASM)
    return times(sliver * (1 + 0.3 * clouds(rng, 14)) * rng.uniform(0.1, 0.5), colour)


def random_dirt(rng, tint):
    """What lies on healthy and infected cells alike: too small, faint or thin to be a parasite."""
    dirt = np.zeros((SIDE, SIDE, 3), np.float32)
    stain = rng.dirichlet((2, 0.7, 0.7)) @ (CHROMATIN, CYTOPLASM, PIGMENT)
    if rng.random() < 0.25:  # Precipitated stain.
        specks = spots(rng, rng.geometric(0.5), (0.015, 0.05), reach=(0, 1))
        dirt += times(specks, rng.uniform(0.08, 0.4) * stain)
    if rng.random() < 0.12:  # The edge of a platelet or of a neighbour's parasite.
        dirt += times(
            spots(rng, 1, (0.05, 0.12), reach=(0.95, 1.08)), rng.uniform(0.1, 0.45) * stain
        )
    if rng.random() < 0.1:  # A smudge.
        smudge = spots(rng, 1, (0.06, 0.25), softness=rng.uniform(1.5, 3.5))
        dirt += times(smudge, rng.uniform(0.05, 0.2) * stain)
    if rng.random() < 0.1:  # A fibre or a scratch.
        dirt += times(stroke(rng, bend=0.04), rng.uniform(0.1, 0.4) * stain)
    for _ in range(rng.choice(4, p=[0.7, 0.16, 0.08, 0.06])):
        # Creases and droplets bend the light: dark on one side, bright beside.
        mark = stroke(rng, bend=0.2) if rng.random() < 0.65 else spots(rng, 2, (0.03, 0.08))
        glint = np.roll(mark, rng.integers(-3, 4, 2), (0, 1)) * rng.uniform(0, 1.1)
        for part in (mark, -glint):
            dirt += times(part, rng.uniform(0.1, 0.4) * (tint + 1) / 2 * rng.uniform(0.75, 1.25, 3))
    return dirt
