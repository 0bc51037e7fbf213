"""Seeded drawings of cells and fields with exact masks. They prove plumbing, never accuracy."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from otsuseg.images import Image, Mask, write_png

DRAWN_NOTE = "No data was given, so this uses drawn cells: its figures say nothing about real ones."

# Optical densities in RGB order: stains multiply the light that passes through.
_HAEMOGLOBIN = np.array([0.16, 0.46, 0.36], np.float32)
_CYTOPLASM = np.array([0.30, 0.62, 0.10], np.float32)
_CHROMATIN = np.array([0.42, 1.15, 0.36], np.float32)
_LIGHT = np.array([232, 226, 224], np.float32)


@dataclass(frozen=True)
class DrawnCell:
    x: float
    y: float
    radius: float
    label: str
    """``infected``, ``uninfected`` or ``white_cell``."""


@dataclass(frozen=True)
class Drawing:
    image: Image
    mask: Mask
    """The parasites' pixels."""
    cells: tuple[DrawnCell, ...]


def draw_cell(seed: int, *, infected: bool, on_black: bool = True) -> Drawing:
    """One red cell about 120 px wide, cut out on black or on its natural background."""
    rng = np.random.default_rng([seed, infected])
    radius = rng.uniform(52, 64)
    side = int(radius * (2.25 if on_black else 2.7))
    cell = DrawnCell(side / 2, side / 2, radius, "infected" if infected else "uninfected")
    density, mask, inside = _paint(rng, cell, side)
    image = _photograph(rng, density)
    if on_black:
        image[~inside] = 0
    return Drawing(image, mask, (cell,))


def draw_field(
    seed: int,
    *,
    size: tuple[int, int] = (1200, 900),
    diameter: float = 76,
    cells: int = 80,
    infected: int = 4,
    white_cells: int = 1,
) -> Drawing:
    """A field of ``size`` (width, height) with up to ``cells`` red cells, some of them touching."""
    rng = np.random.default_rng(seed)
    width, height = size
    density = np.zeros((height, width, 3), np.float32)
    mask = np.zeros((height, width), bool)
    placed: list[DrawnCell] = []
    labels = ["white_cell"] * white_cells + ["infected"] * infected
    for label in labels + ["uninfected"] * (cells - infected):
        radius = diameter / 2 * rng.uniform(0.92, 1.08) * (1.45 if label == "white_cell" else 1)
        reach = int(radius * 1.2)
        for x, y in rng.integers((reach, reach), (width - reach, height - reach), (60, 2)).tolist():
            if all(np.hypot(x - c.x, y - c.y) > 1.02 * (radius + c.radius) for c in placed):
                placed.append(DrawnCell(x, y, radius, label))
                window = np.s_[y - reach : y + reach, x - reach : x + reach]
                stain, parasite, _ = _paint(rng, placed[-1], 2 * reach)
                density[window] += stain
                mask[window] |= parasite
                break
    return Drawing(_photograph(rng, density), mask, tuple(placed))


def write_drawn_cells(folder: Path, *, patients: int = 20, cells: int = 30, seed: int = 0) -> None:
    """Class folders with ``cells`` drawn cells for each drawn patient, half of them infected."""
    for number in range(patients * cells):
        infected = number % 2 == 0
        name = f"drawn{number // cells + 1:02}__cell_{number % cells + 1}.png"
        drawing = draw_cell(seed * 1_000_000 + number, infected=infected)
        write_png(folder / ("Parasitized" if infected else "Uninfected") / name, drawing.image)


def _paint(rng: Generator, cell: DrawnCell, side: int) -> tuple[Image, Mask, Mask]:
    """The cell's optical density, parasite mask and outline, centred in a square."""
    y, x = (np.mgrid[:side, :side].astype(np.float32) - side / 2) / np.float32(cell.radius)
    angle = np.arctan2(y, x)
    wobble = sum(
        rng.uniform(0, 0.07 / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 5)
    )
    distance = np.hypot(x, y) / (1 + wobble)
    inside = distance < 1
    pallor = rng.uniform(0.1, 0.4) * np.exp(-((distance / 0.42) ** 2))
    density = (inside * (1 - pallor) * rng.uniform(0.9, 1.1))[..., None] * _HAEMOGLOBIN
    mask = np.zeros_like(inside)

    def disc(centre: complex, radius: float) -> Mask:
        return np.hypot(x - centre.real, y - centre.imag) < radius

    def somewhere(low: float, high: float) -> complex:
        return complex(rng.uniform(low, high) * np.exp(1j * rng.uniform(0, 2 * np.pi)))

    if cell.label == "white_cell":
        lobes = np.any([disc(somewhere(0.2, 0.45), 0.38) for _ in range(4)], axis=0)
        density = inside[..., None] * 0.4 * _CYTOPLASM + lobes[..., None] * 1.4 * _CHROMATIN
    elif cell.label == "infected":
        centre, ring = somewhere(0.1, 0.5), rng.uniform(0.17, 0.26)
        dot = disc(centre + somewhere(0.7 * ring, 0.8 * ring), rng.uniform(0.08, 0.11))
        mask = disc(centre, ring) | dot
        cytoplasm = mask - 0.6 * disc(centre, 0.55 * ring)
        density += (cytoplasm * rng.uniform(0.6, 1))[..., None] * _CYTOPLASM
        density += dot[..., None] * 0.7 * _CHROMATIN
    return density.astype(np.float32), mask, inside


def _photograph(rng: Generator, density: Image) -> Image:
    light = _LIGHT * rng.uniform(0.96, 1.04, 3).astype(np.float32)
    pixels = light * np.exp(-cv2.GaussianBlur(density, (0, 0), 1.1))
    grain = cv2.GaussianBlur(rng.standard_normal(density.shape[:2], np.float32), (0, 0), 1.2)
    return np.clip(pixels + 5 * grain[..., None], 1, 255).astype(np.uint8)
