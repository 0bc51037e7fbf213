"""Run the small network that marks the centre and the outline of each object in a field."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Floats
from otsuseg.inference.session import Session

# The network takes red cells of about this many pixels across, and from 17 to 33.
WORKING_DIAMETER = 24
STRIDE = 2
RAYS = 24
_SIZE_MULTIPLE = 8
_LOWEST_SCORE = 0.35


@dataclass(frozen=True)
class Sightings:
    """The N objects that the network saw, in pixels of its input.

    Attributes:
        centres: (N, 2) x and y.
        rays: (N, RAYS) distances from the centre to the outline, at even angles from the x axis.
        scores: (N,) confidence, from 0 to 1.
        is_debris: (N,) true for platelets and their like.
    """

    centres: Floats
    rays: Floats
    scores: Floats
    is_debris: NDArray[np.bool_]

    @property
    def radii(self) -> Floats:
        """Radius of the circle that has each object's area."""
        return np.asarray(np.sqrt((self.rays**2).mean(axis=1)), np.float32)

    def only(self, chosen: NDArray[np.bool_]) -> Sightings:
        """Return the objects for which the (N,) mask is true."""
        return Sightings(**{name: values[chosen] for name, values in vars(self).items()})


def sight_objects(channels: Floats, finder: Session) -> Sightings:
    """Find the objects in (H, W, 2) stain channels."""
    height, width = channels.shape[:2]
    padding = (0, -height % _SIZE_MULTIPLE), (0, -width % _SIZE_MULTIPLE), (0, 0)
    padded = np.pad(channels, padding)
    maps = finder.runtime.run(None, {"channels": padded[None]})[0][0]
    strongest = np.maximum(maps[..., 0], maps[..., 1])
    peaks = strongest == cv2.dilate(strongest, np.ones((3, 3), np.uint8))
    rows, columns = np.nonzero(peaks & (_sigmoid(strongest) > _LOWEST_SCORE))
    found = maps[rows, columns]
    return Sightings(
        centres=(np.stack([columns, rows], axis=1) * STRIDE + (STRIDE - 1) / 2).astype(np.float32),
        rays=np.exp(found[:, 2:].clip(-3, 2)) * WORKING_DIAMETER / 2,
        scores=_sigmoid(strongest[rows, columns]),
        is_debris=found[:, 1] > found[:, 0],
    )


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2, np.float32)
