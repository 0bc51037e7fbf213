"""Redraw a real cell as another laboratory might have stained, photographed and cut it out.

Everything is done in optical density, where stains add up. Healthy cells vary in one substance,
haemoglobin, however oddly they are shaped; a parasite brings other colours. Both classes get the
same shapes, so that only the colours and grain of a parasite tell them apart.
"""

import cv2
import numpy as np

from otsuseg.images import decode_image, encode_jpeg

SIDE = 72
_Y, _X = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)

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
CYTOPLASM, CHROMATIN, PIGMENT = (1.0, 1.1, 0.35), (0.45, 1.4, 0.5), (0.85, 1.05, 1.2)


def in_another_lab(cell, rng, *, add_parasite=False):
    """``cell`` is RGB on black. ``add_parasite`` draws a grown parasite into a healthy cell."""
    inside = cv2.resize(cell.max(axis=2), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    inside = cv2.erode(inside.view(np.uint8), None) > 0
    if rng.random() < 0.5:  # The finder's outlines are smoother than NIH's.
        inside &= cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 3) > 0.55
    shade = -np.log(cv2.resize(cell, (SIDE, SIDE), interpolation=cv2.INTER_AREA) + np.float32(12))
    detail = (shade - np.median(shade[inside][::7], axis=0)) * inside[..., None]

    strength = _log_uniform(rng, 0.2, 2.0)
    tint = rng.dirichlet(np.full(len(RED_CELL_TINTS), 0.3)) @ RED_CELL_TINTS
    gain = _log_uniform(rng, 0.85, 1.6) * max(1, strength / 0.35) ** 0.65
    thickness = _thickness(inside, rng)
    density = _times(thickness, strength * tint)
    # The camera's tone curve tints thick and thin parts a little differently.
    density += _times((thickness - 1) ** 2, strength * rng.normal(0, 0.11, 3))
    density += gain * cv2.transform(detail, _colour_shift(rng))
    density += _dirt(rng, tint) * gain
    if add_parasite:
        density += _grown_parasite(rng) * _log_uniform(rng, 0.75, 1.5) * max(0.55, strength) ** 0.6
    image = _photograph(density, rng)
    image[~_outline(inside, rng, keep=detail[..., 1] > 0.2)] = 0
    return image


def _thickness(inside, rng):
    """About 1 in the cell's body, and 0 on the bare slide."""
    thickness = 1 + rng.uniform(0, 0.12) * _clouds(rng, rng.integers(3, 8))
    if rng.random() < 0.65:  # The pale centre: round, a slit, or off to one side.
        x, y = _turned(rng, *rng.normal(0, rng.choice([0.05, 0.22]), 2))
        distance = np.hypot(
            x * rng.choice([1, rng.uniform(1, 2.5)]), y + rng.normal(0, 0.5) * x * x
        )
        pale = _soft(rng.uniform(0.25, 0.7) - distance, rng.uniform(0.04, 0.18))
        if rng.random() < 0.15:  # A target cell.
            pale *= _soft(distance - rng.uniform(0.12, 0.25), 0.05)
        thickness -= rng.uniform(0.15, 0.85) * pale
    if rng.random() < 0.3:  # Crenation.
        softness, count = rng.uniform(1, 2), rng.integers(1, 30)
        bumps = _spots(rng, count, (0.06, 0.15), reach=(0, 1), softness=softness)
        thickness += rng.uniform(0.15, 0.9) * (bumps - 0.4 * count / 30)
    if rng.random() < 0.25:  # Wrinkles and drying marks.
        patches = _soft(_clouds(rng, rng.integers(4, 15)) - rng.uniform(-0.5, 1), 0.25)
        thickness += rng.uniform(-0.45, 0.35) * patches
    for _ in range(rng.choice(3, p=[0.55, 0.3, 0.15])):  # A neighbour on top, or bare slide.
        radius = rng.uniform(0.7, 1.3)
        x, y = _turned(rng, 0, 0)
        lens = _soft(radius - np.hypot(x - radius - rng.uniform(0.3, 0.85), y), 0.03)
        thickness += lens * (rng.uniform(0.2, 0.9) if rng.random() < 0.6 else -thickness)
    depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    if rng.random() < 0.3:  # A bright halo.
        thickness -= rng.uniform(0.3, 1) * np.exp(-depth / rng.uniform(0.7, 1.5))
    if rng.random() < 0.4:  # Refraction darkens the rim.
        thickness += rng.uniform(0, 0.35) * np.exp(-(((depth - rng.uniform(2, 5)) / 2) ** 2))
    fringe = depth - rng.uniform(-2, 2) + rng.uniform(0, 1.5) * _clouds(rng, 4)
    return thickness.clip(0) * _soft(fringe, 0.8)


def _grown_parasite(rng):
    """Late stages fill the cell with lobed cytoplasm, chromatin and grains of pigment."""
    size = rng.uniform(0.3, 1.0)
    centre = rng.uniform(-1, 1, 2) * 0.55 * (1 - size)
    distance = np.hypot(_X - centre[0], _Y - centre[1]) / size
    body = _soft(1 - distance + rng.uniform(0.1, 0.45) * _clouds(rng, rng.integers(5, 11)), 0.1)
    body *= (1 + rng.uniform(0.1, 0.5) * _clouds(rng, rng.integers(6, 16))).clip(0)
    within = {"centre": centre, "reach": (0, 0.9 * size)}
    dots = rng.integers(6, 18) if size > 0.7 and rng.random() < 0.3 else rng.integers(1, 3)
    chromatin = _spots(rng, dots, (0.06, 0.17 if dots < 3 else 0.11), **within)
    grains = _spots(rng, rng.integers(int(12 * size), 4 + int(40 * size)), (0.03, 0.08), **within)
    stippling = _clouds(rng, 28).clip(-0.5) * rng.uniform(0, 0.16) * (rng.random() < 0.6)
    # Gametocytes can be paler than their cell, and are known by their pigment.
    cytoplasm = rng.uniform(-0.35 if size > 0.6 else 0.25, 0.9)
    layers = (
        (body * cytoplasm, CYTOPLASM),
        (chromatin * rng.uniform(0.25, 0.9) + stippling, CHROMATIN),
        (grains * rng.uniform(0.55, 1.2), PIGMENT),
    )
    return sum(_times(amount, colour * rng.uniform(0.85, 1.15, 3)) for amount, colour in layers)


def _dirt(rng, tint):
    """What lies on healthy and infected cells alike: too small, faint or thin to be a parasite."""
    dirt = np.zeros((SIDE, SIDE, 3), np.float32)
    stain = rng.dirichlet((2, 0.7, 0.7)) @ (CHROMATIN, CYTOPLASM, PIGMENT)
    if rng.random() < 0.25:  # Precipitated stain.
        specks = _spots(rng, rng.geometric(0.5), (0.015, 0.05), reach=(0, 1))
        dirt += _times(specks, rng.uniform(0.08, 0.4) * stain)
    if rng.random() < 0.12:  # The edge of a platelet or of a neighbour's parasite.
        dirt += _times(
            _spots(rng, 1, (0.05, 0.12), reach=(0.95, 1.08)), rng.uniform(0.1, 0.45) * stain
        )
    if rng.random() < 0.1:  # A smudge.
        smudge = _spots(rng, 1, (0.06, 0.25), softness=rng.uniform(1.5, 3.5))
        dirt += _times(smudge, rng.uniform(0.05, 0.2) * stain)
    if rng.random() < 0.1:  # A fibre or a scratch.
        dirt += _times(_stroke(rng, bend=0.04), rng.uniform(0.1, 0.4) * stain)
    for _ in range(rng.choice(4, p=[0.7, 0.16, 0.08, 0.06])):
        # Creases and droplets bend the light: dark on one side, bright beside.
        mark = _stroke(rng, bend=0.2) if rng.random() < 0.65 else _spots(rng, 2, (0.03, 0.08))
        glint = np.roll(mark, rng.integers(-3, 4, 2), (0, 1)) * rng.uniform(0, 1.1)
        for part in (mark, -glint):
            dirt += _times(
                part, rng.uniform(0.1, 0.4) * (tint + 1) / 2 * rng.uniform(0.75, 1.25, 3)
            )
    return dirt


def _stroke(rng, *, bend):
    """A short line, bent by up to about ``bend`` of the radius."""
    along = np.linspace(-1, 1, 9)[:, None]
    points = rng.uniform(-0.55, 0.55, 2) + along * rng.normal(0, 0.14, 2)
    points += np.cos(along * rng.uniform(1.5, 4)) * rng.normal(0, bend / 2, 2)
    line = np.zeros((SIDE, SIDE), np.float32)
    cv2.polylines(line, [((points + 1) * SIDE / 2).astype(np.int32)], False, 1, rng.integers(1, 3))
    return cv2.GaussianBlur(line, (0, 0), rng.uniform(0.5, 1.1))


def _photograph(density, rng):
    if rng.random() < 0.5:  # Lenses focus the colours in slightly different places.
        for channel in (0, 2):
            shift = np.float32([[1, 0, rng.normal(0, 0.35)], [0, 1, rng.normal(0, 0.35)]])
            density[..., channel] = cv2.warpAffine(
                density[..., channel], shift, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE
            )
    light = (rng.uniform(170, 260) * rng.uniform(0.85, 1.05, 3)).astype(np.float32)
    image = cv2.GaussianBlur(light * np.exp(-density) - 12, (0, 0), _log_uniform(rng, 0.25, 1.3))
    grain = rng.standard_normal(image.shape, np.float32) * rng.uniform(0, 2)
    image += grain + rng.uniform(0, 3) * _clouds(rng, rng.integers(20, 60))[..., None]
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
        remaining = _turned(rng, 0, 0)[0] < rng.uniform(0.4, 0.9)
        if not (keep & ~remaining).any():
            inside = inside & remaining
    return inside


def _colour_shift(rng):
    grey = np.full((3, 3), 1 / 3)
    around_grey = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)
    hue = np.radians(rng.uniform(-35, 20))
    turned = np.cos(hue) * (np.eye(3) - grey) + np.sin(hue) * around_grey
    return grey + _log_uniform(rng, 0.5, 1.2) * turned


def _spots(rng, count, radii, *, centre=(0, 0), reach=(0, 0.9), softness=0.7):
    spots = np.zeros((SIDE, SIDE), np.float32)
    for _ in range(count):
        angle, distance = rng.uniform(0, 2 * np.pi), np.sqrt(rng.uniform(*np.square(reach)))
        place = (centre + distance * np.array([np.cos(angle), np.sin(angle)]) + 1) * SIDE * 8
        axes = rng.uniform(*radii) * rng.uniform(0.75, 1.3, 2) * SIDE * 8
        shape = (place.astype(int).tolist(), axes.astype(int).tolist(), rng.uniform(0, 180), 0, 360)
        cv2.ellipse(spots, *shape, rng.uniform(0.6, 1), -1, shift=4)
    return cv2.GaussianBlur(spots, (0, 0), softness)


def _clouds(rng, lumps):
    coarse = rng.standard_normal((lumps, lumps), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _turned(rng, x, y):
    """Coordinates about (x, y), with axes at a random angle."""
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin, across, down = np.float32([np.cos(angle), np.sin(angle), x, y])
    return cos * (_X - across) + sin * (_Y - down), cos * (_Y - down) - sin * (_X - across)


def _soft(distance, width):
    return 0.5 + 0.5 * np.tanh(distance / (2 * width))


def _times(amount, colour):
    return cv2.merge([amount.astype(np.float32) * np.float32(value) for value in colour])


def _log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
