"""Rebuild the cell finder from drawn scenes alone: python tools/finder/train.py

Needs the `train` extra and no data.
"""

import argparse
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops
from scenes import DEBRIS, SIDE, draw_scene, photograph

from otsuseg.exporting.conversion import to_onnx
from otsuseg.images.density import log_brightness
from otsuseg.smears.lighting import stain_channels, typical_density
from otsuseg.smears.sightings import RAYS, STRIDE, WEIGHTS, WORKING_DIAMETER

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
        for row, column in np.argwhere(near):
            seen = corners - complex(*offsets[row, column])
            wanted = np.arange(RAYS) * 2 * np.pi / RAYS
            lengths = np.interp(wanted, np.angle(seen), np.abs(seen), period=2 * np.pi)
            maps[row, column, 2:-2] = np.log(lengths / (WORKING_DIAMETER / 2))
            maps[row, column, -1] = closeness[row, column]
    return maps.astype(np.float16)


def example(rng, scene, maps):
    pixels, light = photograph(rng, scene.astype(np.float32))
    density = log_brightness(light[None, None]) - log_brightness(pixels)
    cell_density = typical_density(density.reshape(-1, 3)) * np.exp(rng.normal(0, 0.12))
    channels, maps = stain_channels(density, cell_density), maps.astype(np.float32)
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


def batches(rng, scenes):
    while True:
        chosen = [example(rng, *scenes[n]) for n in rng.integers(len(scenes), size=BATCH)]
        yield tuple(np.stack(part) for part in zip(*chosen, strict=True))


def build_network():
    def block(x, filters, size=3, strides=1):
        x = layers.Conv2D(filters, size, strides, "same", use_bias=False)(x)
        return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(x))

    def join(coarse, fine):
        return layers.Add()([fine, layers.UpSampling2D()(block(coarse, fine.shape[-1], 1))])

    inputs = keras.Input((None, None, 2), name="channels")
    half = block(block(inputs, 16, 4, STRIDE), 24)
    quarter = block(block(half, 40, 3, 2), 40)
    eighth = block(block(block(quarter, 56, 3, 2), 56), 56)
    x = block(join(block(join(eighth, quarter), 48), half), 32)
    rare_centres = keras.initializers.Constant([-3, -5] + [0] * RAYS)
    head = layers.Conv2D(2 + RAYS, 1, kernel_initializer="zeros", bias_initializer=rare_centres)
    return keras.Model(inputs, head(x))


def loss(truth, guess):
    entropy = ops.binary_crossentropy(truth[..., :2], guess[..., :2], from_logits=True)
    rays = ops.mean(ops.abs(truth[..., 2:-2] - guess[..., 2:]), axis=-1)
    return (entropy[..., 0] + entropy[..., 1]) * (1 + truth[..., -2]) + truth[..., -1] * 5 * rays


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=4000)
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    drawn = (draw_scene(rng) for _ in range(options.scenes))
    scenes = [(scene.astype(np.float16), targets(objects)) for scene, objects in drawn]
    network = build_network()
    rate = keras.optimizers.schedules.CosineDecay(
        1e-4, options.steps - 50, warmup_target=6e-3, warmup_steps=50
    )
    network.compile(keras.optimizers.AdamW(rate, weight_decay=0.02), loss, jit_compile=False)
    stream = batches(rng, scenes)
    network.fit(stream, epochs=10, steps_per_epoch=options.steps // 10, shuffle=False, verbose=2)
    options.out.write_bytes(to_onnx(network, names=("channels", "maps")))


if __name__ == "__main__":
    main()
