"""The network that marks each object's centre and outline."""

import cv2
import numpy as np
import torch
from fitting import as_onnx, block, fit
from layers import DEBRIS as REAL_DEBRIS
from layers import INFECTED, UNKNOWN, WHITE
from smears import DEBRIS, RED, SIDE, draw_scene, photograph
from torch import nn

from examples import scene_density
from otsuseg.images.density import log_brightness
from otsuseg.smears.lighting import stain_channels, typical_density
from otsuseg.smears.sightings import RAYS, STRIDE, WORKING_DIAMETER

BATCH = 8
INFECTED_EMPHASIS = 2
GRID = SIDE // STRIDE


def targets(objects):
    """Return (GRID, GRID, 4 + RAYS): cell and debris centres, rays, emphasis and ray weight."""
    maps = np.zeros((GRID, GRID, 4 + RAYS), np.float32)
    points = np.indices((GRID, GRID))[::-1].transpose(1, 2, 0) * STRIDE + (STRIDE - 1) / 2
    for x, y, kind, infected, rays in objects:
        offsets = points - (x, y)
        spread = max(1.5, 0.2 * rays.mean())
        closeness = np.exp(-(offsets**2).sum(axis=2) / (2 * spread**2))
        channel = int(kind == DEBRIS)
        maps[..., channel] = np.maximum(maps[..., channel], closeness)
        if infected:  # These are the hardest to see, and the worst to miss.
            maps[..., -2] = np.maximum(maps[..., -2], INFECTED_EMPHASIS * closeness)
        near = closeness > np.maximum(maps[..., -1], 0.25)
        turns = np.arange(len(rays)) * 2 * np.pi / len(rays)
        corners = rays * np.exp(1j * turns)
        wanted = np.arange(RAYS) * 2 * np.pi / RAYS
        for row, column in np.argwhere(near):
            seen = corners - complex(*offsets[row, column])
            lengths = np.interp(wanted, np.angle(seen), np.abs(seen), period=2 * np.pi)
            maps[row, column, 2:-2] = np.log(lengths / (WORKING_DIAMETER / 2))
        maps[near, -1] = closeness[near]
    return maps.astype(np.float16)


def drawn_example(rng):
    layers, objects = draw_scene(rng)
    pixels, light = photograph(rng, layers)
    density = log_brightness(light[None, None]) - log_brightness(pixels)
    cell_density = typical_density(density.reshape(-1, 3)) * np.exp(rng.normal(0, 0.12))
    return stain_channels(density, cell_density).astype(np.float16), targets(objects)


def real_example(scene, rng):
    """A scene at about the finder's scale, in the corner of an empty picture."""
    density, lighting = scene_density(scene)
    if density is None:
        return drawn_example(rng)
    scale = np.exp(rng.uniform(np.log(19), np.log(30))) / (2 * WORKING_DIAMETER)
    small = cv2.resize(density, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[
        :SIDE, :SIDE
    ]
    channels = np.zeros((SIDE, SIDE, 2), np.float16)
    channels[: len(small), : small.shape[1]] = stain_channels(small, lighting.cell_density)
    objects, unknown = [], np.zeros((GRID, GRID), np.uint8)
    for thing in scene.things:
        x, y = ((value + 0.5) * scale - 0.5 for value in (thing.x, thing.y))
        kind = DEBRIS if thing.label == REAL_DEBRIS and thing.radius < 15 else RED
        if thing.label == UNKNOWN:
            cv2.circle(
                unknown,
                (int(x / STRIDE), int(y / STRIDE)),
                int(thing.radius * scale / STRIDE),
                1,
                -1,
            )
        elif 0 <= x < small.shape[1] and 0 <= y < len(small):
            hard = thing.label in (INFECTED, WHITE) and not thing.has_spot
            objects.append((x, y, kind, hard, thing.rays * scale))
    maps = targets(objects)
    maps[unknown > 0, -2:] = -1, 0
    return channels, maps


def _turned(rng, channels, maps):
    channels, maps = channels.astype(np.float32), maps.astype(np.float32)
    if rng.random() < 0.15:  # the edge of the eyepiece
        ys, xs = np.indices((SIDE, SIDE)) - SIDE / 2
        turn = rng.uniform(0, 2 * np.pi)
        outside = xs * np.cos(turn) + ys * np.sin(turn) > rng.uniform(25, 60)
        channels[outside] = 0
        maps[outside[::STRIDE, ::STRIDE]] = 0
    rays = np.arange(RAYS)
    if rng.random() < 0.5:
        channels, maps, rays = channels[::-1], maps[::-1], rays[-np.arange(RAYS)]
    turns = rng.integers(4)
    channels, maps = np.rot90(channels, turns), np.rot90(maps, turns)
    return channels, maps[..., [0, 1, *(2 + np.roll(rays, -turns * RAYS // 4)), -2, -1]]


class Finder(nn.Module):
    def __init__(self):
        super().__init__()
        self.to_half = nn.Sequential(block(2, 16, 4, STRIDE), block(16, 24))
        self.to_quarter = nn.Sequential(block(24, 40, 3, 2), block(40, 40))
        self.to_eighth = nn.Sequential(block(40, 56, 3, 2), block(56, 56), block(56, 56))
        self.from_eighth = nn.Sequential(block(56, 40, 1), nn.Upsample(scale_factor=2))
        self.from_quarter = nn.Sequential(
            block(40, 48), block(48, 24, 1), nn.Upsample(scale_factor=2)
        )
        self.head = nn.Sequential(block(24, 32), nn.Conv2d(32, 2 + RAYS, 1))
        nn.init.zeros_(self.head[1].weight)
        self.head[1].bias.data = torch.tensor([-3.0, -5] + [0] * RAYS)  # Centres are rare.

    def forward(self, channels):
        half = self.to_half(channels.permute(0, 3, 1, 2))
        quarter = self.to_quarter(half)
        quarter = quarter + self.from_eighth(self.to_eighth(quarter))
        return self.head(half + self.from_quarter(quarter)).permute(0, 2, 3, 1)


def train_finder(examples, *, steps, checkpoint, network=None):
    torch.manual_seed(0)
    network = network or Finder()

    def loss_at(step):
        rng = np.random.default_rng(step)
        chosen = [_turned(rng, *examples[n]) for n in rng.integers(len(examples), size=BATCH)]
        channels, truth = (torch.from_numpy(np.stack(part)) for part in zip(*chosen, strict=True))
        guess = network(channels).float()
        entropy = nn.functional.binary_cross_entropy_with_logits(
            guess[..., :2], truth[..., :2], reduction="none"
        )
        rays = (truth[..., 2:-2] - guess[..., 2:]).abs().mean(-1)
        return (entropy.sum(-1) * (1 + truth[..., -2]) + truth[..., -1] * 5 * rays).mean()

    return fit(network, loss_at, steps=steps, rate=6e-3, checkpoint=checkpoint)


def finder_onnx(network):
    example = torch.zeros(1, SIDE, SIDE, 2)
    return as_onnx(network, example, "channels", ["maps"], open_axes=[1, 2])
