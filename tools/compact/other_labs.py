"""Redraw a real cell as another laboratory might have stained, photographed and cut it out.

Everything is done in optical density, where stains add up. Healthy cells vary in one substance,
haemoglobin, however oddly they are shaped; a parasite brings other colours. Both classes get the
same shapes, so that only the colours and grain of a parasite tell them apart.
"""

import cv2
import numpy as np
from brushes import SIDE, clouds, log_uniform, soft, spots, times, turned
from marks import grit, grown_parasite, neighbours_parasite, platelet, random_dirt

from otsuseg.images import decode_image, encode_jpeg

# Densities in red, green and blue.
RED_CELL_TINTS = np.array(
    [
        (0.45, 1.2, 0.8),  # pink
        (0.5, 1.05, 1.1),  # salmon
        (1.15, 1.0, 0.75),  # slate blue
        (1.1, 1.05, 0.6),  # violet
        (0.85, 1.2, 0.8),  # plum
        (1.0, 1.0, 1.0),  # grey
    ]
)


def in_another_lab(cell, rng, *, add_parasite=False):
    """``cell`` is RGB on black. ``add_parasite`` draws a grown parasite into a healthy cell."""
    inside = cv2.resize(cell.max(axis=2), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    inside = cv2.erode(inside.view(np.uint8), None) > 0
    if rng.random() < 0.5:  # The finder's outlines are smoother than NIH's.
        inside &= cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 3) > 0.55
    shade = -np.log(cv2.resize(cell, (SIDE, SIDE), interpolation=cv2.INTER_AREA) + np.float32(12))
    detail = (shade - np.median(shade[inside][::7], axis=0)) * inside[..., None]

    strength = log_uniform(rng, 0.2, 2.0)
    tint = rng.dirichlet(np.full(len(RED_CELL_TINTS), 0.3)) @ RED_CELL_TINTS
    gain = log_uniform(rng, 0.85, 1.6) * max(1, strength / 0.35) ** 0.65
    thickness = _thickness(inside, rng)
    intruders = _intruders(rng, thickness)
    if add_parasite and rng.random() < 0.3:  # A late stage uses up its cell, or bursts it.
        thickness *= rng.uniform(0.15, 0.7) * soft(clouds(rng, 4) + rng.uniform(0.3, 2), 0.15)
    density = times(thickness, strength * tint)
    # The camera's tone curve tints thick and thin parts a little differently.
    density += times((thickness - 1) ** 2, strength * rng.normal(0, 0.11, 3))
    density += gain * cv2.transform(detail, _colour_shift(rng))
    density += random_dirt(rng, tint) * gain
    if add_parasite:
        intruders += grown_parasite(rng) * log_uniform(rng, 0.65, 1.5)
    density += intruders * max(0.55, strength) ** 0.6
    image = _photograph(density, rng)
    image[~_outline(inside, rng, keep=detail[..., 1] > 0.2)] = 0
    return image


def without_a_cell(rng):
    """Platelets or grit on the bare slide, which the finder may take for a small cell."""
    density = np.zeros((SIDE, SIDE, 3), np.float32)
    draw = grit if rng.random() < 0.5 else lambda *a, **k: platelet(*a, **k)[0]
    count = rng.choice([1, 1, 2, 4])
    for _ in range(count):
        density += draw(rng, radii=np.array([0.4, 1]) / count**0.6, reach=0.2 * count)
    image = _photograph(density * log_uniform(rng, 0.8, 2), rng)
    image[np.hypot(*turned(rng, 0, 0)) > 1] = 0
    return image


def _intruders(rng, thickness):
    """What now and then lies on any cell. A platelet also thins the cell's ``thickness``."""
    density = np.zeros((SIDE, SIDE, 3), np.float32)
    if rng.random() < 0.05:
        stain, dent = platelet(rng)
        density += stain
        thickness *= 1 - rng.uniform(0.3, 0.9) * dent
    if rng.random() < 0.04:
        density += grit(rng)
    if rng.random() < 0.04:
        density += neighbours_parasite(rng)
    return density


def _thickness(inside, rng):
    """About 1 in the cell's body, and 0 on the bare slide."""
    thickness = 1 + rng.uniform(0, 0.12) * clouds(rng, rng.integers(3, 8))
    if rng.random() < 0.65:  # The pale centre: round, a slit, or off to one side.
        x, y = turned(rng, *rng.normal(0, rng.choice([0.05, 0.22]), 2))
        distance = np.hypot(
            x * rng.choice([1, rng.uniform(1, 2.5)]), y + rng.normal(0, 0.5) * x * x
        )
        pale = soft(rng.uniform(0.25, 0.7) - distance, rng.uniform(0.04, 0.18))
        if rng.random() < 0.15:  # A target cell.
            pale *= soft(distance - rng.uniform(0.12, 0.25), 0.05)
        thickness -= rng.uniform(0.15, 0.85) * pale
    if rng.random() < 0.3:  # Crenation.
        softness, count = rng.uniform(1, 2), rng.integers(1, 30)
        bumps = spots(rng, count, (0.06, 0.15), reach=(0, 1), softness=softness)
        thickness += rng.uniform(0.15, 0.9) * (bumps - 0.4 * count / 30)
    if rng.random() < 0.25:  # Wrinkles and drying marks.
        patches = soft(clouds(rng, rng.integers(4, 15)) - rng.uniform(-0.5, 1), 0.25)
        thickness += rng.uniform(-0.45, 0.35) * patches
    for _ in range(rng.choice(3, p=[0.55, 0.3, 0.15])):  # A neighbour on top, or bare slide.
        radius = rng.uniform(0.7, 1.3)
        x, y = turned(rng, 0, 0)
        lens = soft(radius - np.hypot(x - radius - rng.uniform(0.3, 0.85), y), 0.03)
        thickness += lens * (rng.uniform(0.2, 0.9) if rng.random() < 0.6 else -thickness)
    depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    if rng.random() < 0.3:  # A bright halo.
        thickness -= rng.uniform(0.3, 1) * np.exp(-depth / rng.uniform(0.7, 1.5))
    if rng.random() < 0.4:  # Refraction darkens the rim.
        thickness += rng.uniform(0, 0.35) * np.exp(-(((depth - rng.uniform(2, 5)) / 2) ** 2))
    fringe = depth - rng.uniform(-2, 2) + rng.uniform(0, 1.5) * clouds(rng, 4)
    return thickness.clip(0) * soft(fringe, 0.8)


def _photograph(density, rng):
    if rng.random() < 0.5:  # Lenses focus the colours in slightly different places.
        for channel in (0, 2):
            shift = np.float32([[1, 0, rng.normal(0, 0.35)], [0, 1, rng.normal(0, 0.35)]])
            density[..., channel] = cv2.warpAffine(
                density[..., channel], shift, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE
            )
    light = (rng.uniform(170, 260) * rng.uniform(0.85, 1.05, 3)).astype(np.float32)
    image = cv2.GaussianBlur(light * np.exp(-density) - 12, (0, 0), log_uniform(rng, 0.25, 1.3))
    grain = rng.standard_normal(image.shape, np.float32) * rng.uniform(0, 2)
    image += grain + rng.uniform(0, 3) * clouds(rng, rng.integers(20, 60))[..., None]
    if rng.random() < 0.3:  # Phones boost colour, to the point of clipping a dark channel.
        image += rng.uniform(0, 0.6) * (image - image.mean(axis=2, keepdims=True))
    if rng.random() < 0.4:
        image += rng.uniform(0, 1.5) * (image - cv2.GaussianBlur(image, (0, 0), 1.2))
    image = image.clip(1, 255).astype(np.uint8)
    if rng.random() < 0.4:
        image = decode_image(encode_jpeg(image, quality=int(rng.integers(60, 96))))
    return np.maximum(image, 1)


def _outline(inside, rng, *, keep):
    """Cut straight edges, as between touching cells, but never through the ``keep`` pixels."""
    for _ in range(rng.choice(4, p=[0.55, 0.2, 0.15, 0.1])):
        remaining = turned(rng, 0, 0)[0] < rng.uniform(0.4, 0.9)
        if not (keep & ~remaining).any():
            inside = inside & remaining
    return inside


def _colour_shift(rng):
    grey = np.full((3, 3), 1 / 3)
    around_grey = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)
    hue = np.radians(rng.uniform(-35, 20))
    rotation = np.cos(hue) * (np.eye(3) - grey) + np.sin(hue) * around_grey
    return grey + log_uniform(rng, 0.5, 1.2) * rotation
