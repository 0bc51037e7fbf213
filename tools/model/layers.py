"""A real picture as two layers, so that it can be stained and photographed anew.

`thickness` is haemoglobin: 1 in a typical red cell. `stain` is the optical density of all else.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from brushes import SIDE, X, Y

from otsuseg.images.density import against_red_cells

HEALTHY, INFECTED, WHITE, DEBRIS, UNKNOWN = range(5)
DIAMETER = 48
CORNERS = 48
TURNS = np.arange(CORNERS) * 2 * np.pi / CORNERS
DISC = 0.9  # A donor's outline lies this far out on its canvas.


@dataclass
class Thing:
    """An object: its centre, the distances to its outline, and what it is."""

    x: float
    y: float
    rays: np.ndarray
    label: int
    has_spot: bool = False

    @property
    def radius(self):
        return float(np.sqrt((self.rays**2).mean()))

    @property
    def outline(self):
        corners = complex(self.x, self.y) + self.rays * np.exp(1j * TURNS)
        return np.stack([corners.real, corners.imag], axis=1).astype(np.float32)

    def reach(self, angles):
        places = (angles * (CORNERS / (2 * np.pi))) % CORNERS
        return np.interp(places, np.arange(CORNERS + 1), [*self.rays, self.rays[0]]).astype("f4")

    def fill(self, canvas, value=1):
        return cv2.fillPoly(canvas, [np.round(self.outline).astype(np.int32)], value)


def unmixed(density, colour):
    """Return (H, W, 4): thickness, then stain. Darkness is stain as far as its colour is odd.

    No label is used, so parasites and artefacts are restained alike.
    """
    amount, hues = against_red_cells(density, colour)
    oddness = cv2.merge(hues)
    odd = np.linalg.norm(cv2.GaussianBlur(oddness, (0, 0), 0.7), axis=2) / np.linalg.norm(colour)
    thickness = amount - np.minimum(3 * np.maximum(odd - 0.07, 0), np.maximum(amount, 0))
    return np.dstack([thickness, density - thickness[..., None] * colour])


def thing_around(points, label):
    """The convex hull of (N, 2) points."""
    hull = cv2.convexHull(np.asarray(points, np.float32)).reshape(-1, 2)
    moments = cv2.moments(hull)
    x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    steps = np.linspace(0, 1, 8, endpoint=False)[:, None, None]
    dense = (hull + steps * (np.roll(hull, -1, axis=0) - hull)).reshape(-1, 2) - (x, y)
    angles, lengths = np.arctan2(dense[:, 1], dense[:, 0]), np.hypot(*dense.T)
    return Thing(x, y, np.interp(TURNS, angles, lengths, period=2 * np.pi), label)


def on_canvas(layers, thing):
    """Cut a thing out, stretched so that its outline is a circle."""
    reach = thing.reach(np.arctan2(Y, X)) / DISC
    columns, rows = np.float32(thing.x) + X * reach, np.float32(thing.y) + Y * reach
    return cv2.remap(layers, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def from_canvas(canvas, thing, shape, rng):
    """Fit a canvas into a thing, turned at random.

    Returns its box in a picture of `shape`, the values there, and how far each pixel is inside.
    """
    reach = thing.rays.max() / DISC + 1
    left, top = (max(0, int(value - reach)) for value in (thing.x, thing.y))
    right, bottom = min(shape[1], int(thing.x + reach) + 1), min(shape[0], int(thing.y + reach) + 1)
    if right - left < 2 or bottom - top < 2:
        return None
    dy, dx = np.mgrid[top:bottom, left:right].astype(np.float32)
    distance, angle = cv2.cartToPolar(dx - np.float32(thing.x), dy - np.float32(thing.y))
    depth = distance / thing.reach(angle)
    angle = angle * rng.choice([-1, 1]).item() + rng.uniform(0, 7)
    x, y = cv2.polarToCart(depth * (DISC * (SIDE - 1) / 2), angle)
    if thing.radius < 0.25 * SIDE:  # Or shrinking would alias.
        canvas = cv2.GaussianBlur(canvas, (0, 0), 0.17 * SIDE / thing.radius)
    middle = (SIDE - 1) / 2
    values = cv2.remap(canvas, x + middle, y + middle, cv2.INTER_LINEAR)
    inside = np.clip((1.02 - depth) * thing.radius / 2 + 0.5, 0, 1)
    return np.s_[top:bottom, left:right], values, inside
