"""Random shapes on a cell's canvas, which runs from -1 to 1 both ways."""

import cv2
import numpy as np

SIDE = 64
Y, X = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


def spots(rng, count, radii, *, centre=(0, 0), reach=(0, 0.9), softness=0.7):
    layer = np.zeros((SIDE, SIDE), np.float32)
    for _ in range(count):
        angle, distance = rng.uniform(0, 2 * np.pi), np.sqrt(rng.uniform(*np.square(reach)))
        place = (centre + distance * np.array([np.cos(angle), np.sin(angle)]) + 1) * SIDE * 8
        axes = rng.uniform(*radii) * rng.uniform(0.75, 1.3, 2) * SIDE * 8
        shape = (place.astype(int).tolist(), axes.astype(int).tolist(), rng.uniform(0, 180), 0, 360)
        cv2.ellipse(layer, *shape, rng.uniform(0.6, 1), -1, shift=4)
    return cv2.GaussianBlur(layer, (0, 0), softness)


def stroke(rng, *, bend, length=0.14):
    """A short line, bent by up to about ``bend`` of the radius."""
    along = np.linspace(-1, 1, 9)[:, None]
    points = rng.uniform(-0.55, 0.55, 2) + along * rng.normal(0, length, 2)
    points += np.cos(along * rng.uniform(1.5, 4)) * rng.normal(0, bend / 2, 2)
    line = np.zeros((SIDE, SIDE), np.float32)
    cv2.polylines(line, [((points + 1) * SIDE / 2).astype(np.int32)], False, 1, rng.integers(1, 3))
    return cv2.GaussianBlur(line, (0, 0), rng.uniform(0.5, 1.1))


def clouds(rng, lumps):
    coarse = rng.standard_normal((lumps, lumps), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def turned(rng, x, y):
    """Coordinates about (x, y), with axes at a random angle."""
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin, across, down = np.float32([np.cos(angle), np.sin(angle), x, y])
    return cos * (X - across) + sin * (Y - down), cos * (Y - down) - sin * (X - across)


def soft(distance, width):
    return 0.5 + 0.5 * np.tanh(distance / (2 * width))


def times(amount, colour):
    return cv2.merge([amount.astype(np.float32) * np.float32(value) for value in colour])


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def noise(rng, shape, grain):
    """Smooth noise of about unit spread, with blobs of `grain` pixels."""
    coarse = rng.standard_normal([int(n / max(grain, 1)) + 3 for n in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
