"""Draw crowded smears with exact outlines, as layers of haemoglobin, stain and dirt.

The layers get their colours later, so one scene serves for many microscopes.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from brushes import noise

SIDE = 128
FINE = 2  # Scenes are drawn this many times larger, then averaged down.
CANVAS = SIDE * FINE
ANGLES = np.arange(96) * 2 * np.pi / 96
RED, WHITE, DEBRIS, BARE, BURST = range(5)
HAEMOGLOBIN, STAIN, DIRT = range(3)


@dataclass(frozen=True)
class Style:
    """What the cells of one smear have in common."""

    radius: float
    spread: float
    pallor: float
    spiky: float
    stretch: float
    rim: float
    halo: float
    softness: float
    stacking: float  # 1 where overlapping cells add up, 0 where the upper one hides the lower
    squeezed: bool
    seam: float
    infected: float


def random_style(rng, radius):
    return Style(
        radius=radius,
        spread=rng.uniform(0.05, 0.15),
        pallor=rng.choice([0, rng.uniform(0, 0.6), rng.uniform(0.6, 1.05)]),
        spiky=rng.choice([0, 0, 0.1, rng.uniform(0.3, 1)]),
        stretch=rng.choice([0.08, 0.12, 0.18, 0.35], p=[0.35, 0.35, 0.22, 0.08]),
        rim=rng.choice([0, rng.uniform(0, 0.6)]),
        halo=rng.choice([0, rng.uniform(0, 0.35)]),
        softness=rng.uniform(0.015, 0.06),
        stacking=rng.choice([rng.uniform(0.7, 1), rng.uniform(0.1, 0.7)]),
        squeezed=rng.random() < 0.35,
        seam=rng.uniform(-0.03, 0.04),
        infected=rng.choice([0.04, 0.12, 0.25]),
    )


def ramp(values):
    return np.clip(values + 0.5, 0, 1)


def random_outline(rng, radius, stretch, roughness):
    ratio = np.exp(min(abs(rng.normal(0, stretch)), 0.7) * 0.8)
    turned = ANGLES - rng.uniform(0, 2 * np.pi)
    rays = radius / np.hypot(np.cos(turned) / ratio, np.sin(turned) * ratio)
    for waves in (3, 4, 5):
        rays *= 1 + rng.normal(0, roughness * 3 / waves) * np.cos(
            waves * ANGLES + rng.uniform(0, 7)
        )
    if rng.random() < stretch:  # a tail
        rays *= 1 + rng.uniform(0.2, 0.4 + stretch) * np.exp(-np.abs(np.sin(turned / 2)) * 10)
    return np.maximum(rays, 0.3 * radius)


def place(rng, style):
    """Return [x, y, kind, infected, rays] for each object; many lean on an earlier one."""
    wanted = rng.uniform(0.12, 1.0) * (CANVAS + 2 * style.radius) ** 2 / (np.pi * style.radius**2)
    closest = rng.uniform(0.68, 0.95) if style.squeezed else rng.uniform(0.3, 0.95)
    clumping = rng.uniform(0, 0.8)
    objects, discs = [], np.empty((0, 3))
    for _ in range(int(wanted * 2.5) + 1):
        if len(objects) >= wanted:
            break
        kind = rng.choice([RED, WHITE, DEBRIS], p=[0.905, 0.015, 0.08])
        infected = kind == RED and rng.random() < style.infected
        size, roughness, stretch = np.exp(rng.normal(0, style.spread)), 0.022, style.stretch
        if kind == WHITE:
            size = rng.uniform(1.0, 2.0)
        elif kind == DEBRIS:
            size, roughness = rng.uniform(0.15, 0.48), 0.07
        elif infected and rng.random() < 0.25:  # a fragile cell, smeared out by the spreader
            kind, size, roughness, stretch = (
                BURST,
                rng.uniform(1, 1.7),
                rng.uniform(0.06, 0.17),
                0.6,
            )
        elif infected and rng.random() < 0.5:
            size, roughness, stretch = rng.uniform(1.1, 1.8), rng.uniform(0.01, 0.09), 0.3
        elif infected and rng.random() < 0.4:  # a schizont or gametocyte that has used up its cell
            kind, size, roughness, stretch = BARE, rng.uniform(0.58, 1.05), 0.06, 0.5
        radius = style.radius * size
        centre = rng.uniform(-style.radius, CANVAS + style.radius, 2)
        if objects and rng.random() < clumping:
            other, turn = discs[rng.integers(len(discs))], rng.uniform(0, 2 * np.pi)
            reach = (other[2] + radius) * rng.uniform(closest, 1.02)
            centre = other[:2] + reach * np.array([np.cos(turn), np.sin(turn)])
        gaps = np.hypot(*(discs[:, :2] - centre).T) / (discs[:, 2] + radius)
        unusual = np.abs(np.log(discs[:, 2] / radius)) > 0.35
        if (gaps < np.where(unusual, max(closest, 0.7), closest)).any():
            continue
        discs = np.vstack([discs, [*centre, radius]])
        objects.append([*centre, kind, infected, random_outline(rng, radius, stretch, roughness)])
    if style.squeezed:
        squeeze(objects, discs, style)
    return objects


def squeeze(objects, discs, style):
    """Flatten cells against their neighbours, as in a well-spread film."""
    for (x, y, _, _, rays), radius in zip(objects, discs[:, 2], strict=True):
        distances = np.hypot(discs[:, 0] - x, discs[:, 1] - y)
        for n in np.flatnonzero((distances > 0) & (distances < 1.3 * (radius + discs[:, 2]))):
            wall = distances[n] * radius / (radius + discs[n, 2]) - style.seam * radius
            facing = np.cos(ANGLES - np.arctan2(discs[n, 1] - y, discs[n, 0] - x))
            rays[:] = (rays**-12 + (np.maximum(facing, 1e-3) / wall / 1.02) ** 12) ** (-1 / 12)


def paint(rng, style, layers, x, y, kind, infected, rays):
    reach = rays.max() * 1.35 + 3
    left, top = max(0, int(x - reach)), max(0, int(y - reach))
    patch = layers[:, top : max(0, int(y + reach)), left : max(0, int(x + reach))]
    shape = patch.shape[1:]
    if min(shape) < 2:
        return
    dy, dx = (np.indices(shape) + np.array([top - y, left - x])[:, None, None]).astype(np.float32)
    distance, angle = cv2.cartToPolar(dx, dy)
    radius = float(rays.mean())
    spiky = kind == RED and rng.random() < style.spiky
    if spiky:
        wobble = ANGLES * rng.integers(9, 18) + 1.5 * np.sin(3 * ANGLES + rng.uniform(0, 7))
        rays = rays * (0.98 + rng.uniform(0.03, 0.11) * np.cos(wobble))
    depth = distance / np.interp(angle, ANGLES, rays, period=2 * np.pi).astype(np.float32)
    softness = style.softness * (rng.uniform(2, 4) if rng.random() < 0.04 else 1)
    body = ramp((1 - depth) / (3 * softness))

    def blob(size, wander):
        ox, oy = rng.normal(0, wander * radius, 2).tolist()
        squash = float(np.exp(rng.normal(0, 0.2)))
        return np.hypot((dx - ox) * squash, (dy - oy) / squash) / float(size * radius)

    def specks(grain, rarity):
        return ramp((noise(rng, shape, grain * style.radius) - rarity) * 2)

    pallor = np.clip(style.pallor + rng.normal(0, 0.2), -0.2, 1) * (rng.random() > 0.12)
    hollow = np.minimum(blob(1, 0.08), 2) / 2 + depth / 2
    fill = 1 - pallor * np.exp(-((hollow / rng.uniform(0.3, 0.75)) ** rng.uniform(2, 5)))
    fill *= 1 - rng.uniform(0, 0.4) * np.minimum(depth, 1) ** 4
    fill *= 1 + noise(rng, shape, 0.3 * radius) * rng.uniform(0, 0.25 if spiky else 0.08)
    fill *= np.exp(rng.normal(0, 0.17))
    stain = np.full(shape, abs(rng.normal(0, 0.04)), np.float32)
    if kind == DEBRIS and rng.random() < 0.25:  # grit, which is dark and bends the light
        fill *= 0
        patch[DIRT] += body * (rng.uniform(0.3, 3) + noise(rng, shape, 4) * rng.uniform(0, 1.2))
    elif kind == DEBRIS:
        fill *= rng.uniform(0, 0.3)
        stain += rng.uniform(0.4, 2.2) * (1 + 0.3 * noise(rng, shape, 3)) * (1.2 - depth**2 / 2)
    elif kind == WHITE:
        fill *= rng.uniform(0, 0.4)
        round_nucleus = radius < 1.35 * style.radius or rng.random() < 0.25
        lobes = [blob(rng.uniform(0.7, 0.95), 0.07)] if round_nucleus else []
        lobes = lobes or [blob(rng.uniform(0.3, 0.45), 0.3) for _ in range(rng.integers(3, 6))]
        nucleus = ramp((1 - np.min(lobes, axis=0)) * 6) * (1 + 0.12 * noise(rng, shape, 6))
        stain += rng.uniform(0.15, 0.6) * (1 + 0.3 * noise(rng, shape, 2.5))
        stain += nucleus * rng.uniform(1.5, 4)
    elif kind == BARE:
        fill *= rng.uniform(0, 0.3)
        stain += rng.uniform(0.7, 2.5) * np.abs(1 + rng.uniform(0.15, 0.5) * noise(rng, shape, 5))
        patch[DIRT] += body * ramp((1 - blob(0.4, 0.3)) * 3) * specks(0.14, 0) * rng.uniform(0, 2.5)
    elif kind == BURST:
        # Little is left but a veil, which may fade out on one side, and the parasite.
        veil = ramp(0.4 + rng.uniform(0, 0.4) * noise(rng, shape, radius))
        fill = veil * rng.uniform(0, 0.35)
        parasite = ramp((1 - blob(rng.uniform(0.22, 0.65), 0.3)) * 3)
        patchy = ramp(noise(rng, shape, rng.uniform(0.2, 0.5) * style.radius) + rng.uniform(0, 1))
        stain += veil * rng.uniform(0.08, 0.6) * (1 + 0.25 * noise(rng, shape, 2.5))
        stain += parasite * patchy * rng.uniform(0.5, 2.2)
        grains = specks(0.16, rng.uniform(0.8, 1.8)) * np.maximum(parasite, rng.uniform(0, 0.8))
        patch[DIRT] += body * grains * rng.uniform(0.3, 2)
    elif infected and (radius > 1.15 * style.radius or rng.random() < 0.4):
        fill = (fill + 1) / 2 * rng.uniform(0.02, 0.9)
        parasite = ramp((1 - blob(rng.uniform(0.3, 1), 0.25)) * 4)
        patchy = ramp(noise(rng, shape, rng.uniform(0.2, 0.5) * style.radius) + rng.uniform(0, 1))
        stain += rng.uniform(0.1, 0.7) * (1 + 0.3 * noise(rng, shape, 2.5))
        stain += parasite * (patchy * rng.uniform(0.3, 2.5) + specks(0.18, 1) * rng.uniform(0, 2))
        patch[DIRT] += body * parasite * specks(0.14, rng.uniform(0.7, 2)) * rng.uniform(0, 2)
    elif infected:
        ring = blob(rng.uniform(0.15, 0.35), 0.4)
        stain += np.exp(-(((ring - 1) * 3) ** 2)) * rng.uniform(0.3, 1.5)
        stain += ramp((1 - blob(0.12, 0.4)) * 3) * rng.uniform(1, 3)
    edge = style.rim * np.exp(-(((depth - 0.95) / 0.07) ** 2))
    edge -= style.halo * np.exp(-(((depth - 1.08) / 0.07) ** 2))
    patch[HAEMOGLOBIN] *= 1 - body * (1 - style.stacking) * np.clip(fill, 0, 1)
    patch[HAEMOGLOBIN] += body * fill + edge * (kind == RED)
    patch[STAIN] += body * np.maximum(stain, 0)


def add_dirt(rng, layers, radius):
    shape = layers.shape[1:]
    for layer in (STAIN, DIRT):
        dust = ramp((noise(rng, shape, rng.uniform(2, 6)) - rng.uniform(2.3, 4)) * 2)
        layers[layer] += dust * rng.uniform(0.2, 2)
    for _ in range(rng.poisson(0.8)):
        smudge = np.zeros(shape, np.float32)
        size = int(radius * rng.uniform(0.4, 2))
        cv2.circle(smudge, rng.integers(0, CANVAS, 2).tolist(), size, rng.uniform(0.1, 0.7), -1)
        smudge = cv2.blur(cv2.blur(smudge, (size + 3,) * 2), (size + 3,) * 2)
        layers[rng.integers(3)] += smudge * (1 + rng.uniform(0, 0.6) * noise(rng, shape, 6))


def paint_something_else(rng, layers):
    """Textures, lines and boxes, in which nothing may be found."""
    for layer in layers:
        for grain in np.exp(rng.uniform(1, 5, 2)):
            texture = noise(rng, layer.shape, grain)
            layer += rng.uniform(0, 0.5) * (ramp(texture * 4) if grain > 70 else np.abs(texture))
        for _ in range(rng.poisson(3)):
            draw = cv2.line if rng.random() < 0.6 else cv2.rectangle
            corners = rng.integers(-30, CANVAS + 30, (2, 2)).tolist()
            draw(layer, *corners, rng.uniform(0, 1.5), int(rng.integers(1, 25)))


def draw_scene(rng):
    """Return (SIDE, SIDE, 3) layers and the objects to find, as `place` describes them."""
    layers = np.zeros((3, CANVAS, CANVAS), np.float32)
    subject = rng.choice(["smear", "near", "far", "other"], p=[0.9, 0.04, 0.01, 0.05])
    # Cells of quite the wrong size must not be found: that is how the magnification is told.
    diameters = {"near": (80, 220), "far": (7, 10)}.get(subject, (17, 33))
    style = random_style(rng, np.exp(rng.uniform(*np.log(diameters))) * FINE / 2)
    objects = [] if subject == "other" else place(rng, style)
    for thing in objects:
        paint(rng, style, layers, *thing)
    if subject == "other":
        paint_something_else(rng, layers)
    add_dirt(rng, layers, min(style.radius, 30))
    small = cv2.resize(layers.transpose(1, 2, 0), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return small, [
        ((x + 0.5) / FINE - 0.5, (y + 0.5) / FINE - 0.5, kind, infected, rays / FINE)
        for x, y, kind, infected, rays in objects
        if subject == "smear"
    ]


def photograph(rng, layers):
    """Return the layers as one random microscope would show them, and the empty slide's RGB."""
    cell = rng.uniform([0.2, 0.8, 0.25], [1.1, 1.0, 1.0])
    stain = rng.uniform([0.2, 0.9, 0.0], [1.2, 1.3, 0.7])
    # Overstained cells share the stain's hue.
    stain += rng.choice([0, rng.uniform(0, 0.7)]) * (cell - stain)
    dirt = rng.uniform(0.7, 1.0, 3)
    strength = np.exp(rng.uniform(np.log(0.2), np.log(2.2)))
    uptake = rng.uniform(0.3, 0.7)
    colours = np.stack([cell * strength, stain * strength**uptake, dirt * strength**0.6], axis=1)
    density = cv2.transform(layers, colours)
    density += (noise(rng, (SIDE, SIDE), 90) * rng.uniform(0, 0.07) * strength)[..., None]
    light = rng.uniform(0.8, 1, 3) * rng.uniform(140, 255)
    glare = rng.uniform(0, 0.12)
    pixels = (np.exp(-density) * (1 - glare) + glare) * light.astype(np.float32)
    pixels = cv2.GaussianBlur(pixels, (0, 0), 0.2 + min(rng.exponential(0.35), 1.5))
    pixels += rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0, 2)
    return np.clip(pixels, 0, 255).astype(np.uint8), light.astype(np.uint8)
