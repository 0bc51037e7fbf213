"""Turn the network's sightings into one outline for each object, with no part shared."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.images import Floats
from otsuseg.inference.session import Session
from otsuseg.smears.cells import CORNERS
from otsuseg.smears.lighting import Lighting, stain_channels
from otsuseg.smears.sightings import Sightings, sight_objects

_TURNS = np.arange(CORNERS) * 2 * np.pi / CORNERS
_DIRECTIONS = np.exp(1j * _TURNS)
# A sighting whose centre lies this deep inside a clearer one is the same cell.
_SAME_CELL = 0.45
# The network's outline may move to any of these shares of its distance from the centre.
_STRETCHES = np.linspace(0.76, 1.28, 14)
_STAY_COST, _BEND_COST = 2.5, 0.035
# A thin margin keeps a parasite at the rim whole.
_MARGIN = 1.025
_EMPTY = 0.15
DETAIL = 2
"""Outlines are refined on maps this many times larger than the network's input."""


def sight_cells(density: Floats, lighting: Lighting, finder: Session) -> Sightings:
    """Find and outline the objects in (H, W, 3) density, `DETAIL` times the finder's scale."""
    coarse = cv2.resize(density, None, fx=1 / DETAIL, fy=1 / DETAIL, interpolation=cv2.INTER_AREA)
    seen = distinct(sight_objects(stain_channels(coarse, lighting.cell_density), finder))
    return snap_to_edges(seen, lighting.shade(density))


def distinct(seen: Sightings) -> Sightings:
    """Drop second sightings of one object, and "debris" inside a cell: it may be a parasite."""
    depth = _depths(seen)
    keep = np.zeros(len(depth), bool)
    for n in np.lexsort((-seen.scores, seen.is_debris)):
        limit = 1.0 if seen.is_debris[n] else _SAME_CELL
        keep[n] = not (depth[keep, n] < limit).any()
    return seen.only(keep)


def snap_to_edges(seen: Sightings, shade: Floats) -> Sightings:
    """Move each outline onto the nearby edge, and drop outlines around empty slide.

    `shade` is the amount of stain, with 0 for the slide and 1 for a typical red cell.
    """
    rays = _reach(seen, np.arange(len(seen.rays))[:, None], _TURNS[None])
    half_step = (_STRETCHES[1] - _STRETCHES[0]) / 2
    bounds = np.append(_STRETCHES - half_step, _STRETCHES[-1] + half_step)
    # Capped, so that a dark parasite's edge does not outweigh the edge of its cell.
    profiles = np.tanh(1.3 * _sample(shade, seen, rays[..., None] * bounds))
    merit = profiles[..., :-1] - profiles[..., 1:] - _STAY_COST * (_STRETCHES - 1) ** 2
    stretch = _STRETCHES[_smoothest_path(merit)]
    stretch = (np.roll(stretch, 1, axis=1) + 2 * stretch + np.roll(stretch, -1, axis=1)) / 4
    rays = (rays * stretch * _MARGIN).astype(np.float32)
    # However pale its centre, a cell has stain in nearly every direction; a gap between cells not.
    inside = _sample(shade, seen, rays[..., None] * np.array([0.1, 0.35, 0.6, 0.8]))
    return replace(seen, rays=rays).only((inside.max(axis=2) > _EMPTY).mean(axis=1) > 0.75)


def clip_to_view(seen: Sightings, view: NDArray[np.uint8]) -> tuple[Sightings, NDArray[np.float64]]:
    """End snapped outlines at the view's edge, and give the share of each that lies on it."""
    steps = np.arange(1, 23) / 20
    visible = _sample(view, seen, seen.rays[..., None] * steps, border=cv2.BORDER_CONSTANT) > 127
    reached = np.maximum(visible.cumprod(axis=2).sum(axis=2), 1) / 20
    rays = (seen.rays * np.minimum(reached, 1)).astype(np.float32)
    return replace(seen, rays=rays), (~visible.all(axis=2)).mean(axis=1)


def red_cell_colour(seen: Sightings, density: Floats, guess: Floats) -> Floats:
    """Return the (3,) density of the median cell. A nucleus, however large, has one vote."""
    cells = seen.only(~seen.is_debris)
    if len(cells.rays) < 3:
        return guess
    rim = cells.rays[..., None] * 0.7
    colours = np.median(_sample(density, cells, rim)[:, ::4, 0], axis=1)
    return np.asarray(np.maximum(np.median(colours, axis=0), 0.01), np.float32)


def edge_widths(seen: Sightings, shade: Floats) -> Floats:
    """Return how far each object's sharper edges take to fade, in pixels of the network."""
    step = 1 / DETAIL
    profiles = _sample(shade, seen, seen.rays[..., None] + np.arange(-7, 7) * step)
    steepest = (profiles[..., :-1] - profiles[..., 1:]).max(axis=2)
    height = np.maximum(np.ptp(profiles, axis=2), 0.3)
    return step / np.maximum(np.percentile(steepest / height, 75, axis=1), 1e-3)


def separate_outlines(seen: Sightings) -> Floats:
    """Return (N, corners, 2) outlines that meet half-way where cells overlap.

    So a parasite in the common part is counted once, and a platelet is left out of a cell.
    """
    centres = _centres(seen)
    everyone = np.arange(len(centres))[:, None]
    rays = _reach(seen, everyone, _TURNS[None])
    longest = rays.max(axis=1)
    near = np.abs(centres - centres[:, None]) < longest + longest[:, None]
    np.fill_diagonal(near, False)
    own, other = np.nonzero(near & ~seen.is_debris[:, None])
    apart = centres[other] - centres[own]
    their_edge = np.abs(apart) - _reach(seen, other, np.angle(-apart))
    own_edge = _reach(seen, own, np.angle(apart))
    halfway = np.clip((own_edge + their_edge) / 2, 0.2 * np.abs(apart), 0.8 * np.abs(apart))
    wall = np.where(seen.is_debris[other], np.maximum(their_edge, 0.5 * own_edge), halfway)
    facing = np.cos(_TURNS - np.angle(apart)[:, None])
    stops = np.minimum(wall[:, None] / np.maximum(facing, 1e-3), rays[own])
    # A ray ends at the wall if its part beyond the wall runs into the neighbour.
    beyond = np.stack([stops + 0.5, (stops + rays[own]) / 2, rays[own]]) * _DIRECTIONS
    beyond -= apart[:, None]
    covered = (np.abs(beyond) < _reach(seen, other[:, None], np.angle(beyond))).any(axis=0)
    np.minimum.at(rays, own, np.where(covered, stops, np.inf))
    corners = centres[:, None] + rays * _DIRECTIONS
    return np.stack([corners.real, corners.imag], axis=2).astype(np.float32)


def _sample(
    shade: NDArray, seen: Sightings, distances: NDArray, border: int = cv2.BORDER_REPLICATE
) -> Floats:
    """Return the shade at (N, corners, K) distances from each centre."""
    if not distances.size:
        return np.zeros(distances.shape, np.float32)
    points = _centres(seen)[:, None, None] + distances * _DIRECTIONS[:, None]
    points = ((points + (0.5 + 0.5j)) * DETAIL - (0.5 + 0.5j)).astype(np.complex64)
    where = points.view(np.float32).reshape(len(points), -1, 2)
    values = cv2.remap(shade, where, None, cv2.INTER_LINEAR, borderMode=border)
    return values.reshape(distances.shape + shade.shape[2:])


def _smoothest_path(merit: NDArray) -> NDArray:
    """Choose a stretch at each corner of (N, corners, K), for most merit and least bend."""
    lead = CORNERS // 6  # Running past both ends closes the loop.
    order = np.arange(-lead, CORNERS + lead) % CORNERS
    choices = np.arange(merit.shape[2])
    bend = (_BEND_COST * (choices - choices[:, None]) ** 2).astype(np.float32)
    merit = np.ascontiguousarray(merit.transpose(1, 2, 0), np.float32)
    totals = [merit[order[0]]]
    for corner in order[1:]:
        totals.append(merit[corner] + (totals[-1][:, None] - bend[..., None]).max(axis=0))
    path = [totals.pop().argmax(axis=0)]
    for total in reversed(totals):
        path.append((total - bend[:, path[-1]]).argmax(axis=0))
    return np.stack(path[::-1][lead:-lead], axis=1)


def _centres(seen: Sightings) -> NDArray[np.complex64]:
    return seen.centres[:, 0] + 1j * seen.centres[:, 1]


def _depths(seen: Sightings) -> NDArray[np.floating]:
    """Return [i, j]: how far out in object i the centre of j lies, 1 being on the outline."""
    apart = _centres(seen) - _centres(seen)[:, None]
    return np.abs(apart) / _reach(seen, np.arange(len(apart))[:, None], np.angle(apart))


def _reach(seen: Sightings, objects: NDArray, angles: NDArray) -> Floats:
    """Return the distance from each object's centre to its outline at each angle."""
    count = seen.rays.shape[1]
    position = angles / (2 * np.pi) * count
    before = np.floor(position).astype(int)
    share = position - before
    first, second = seen.rays[objects, before % count], seen.rays[objects, (before + 1) % count]
    return np.asarray(first + share * (second - first), np.float32)
