"""Stain and photograph layers as some laboratory might."""

import cv2
import numpy as np
from brushes import log_uniform, noise

from otsuseg.images import decode_image, encode_jpeg
from otsuseg.images.density import BLACK_LEVEL

# Densities in red, green and blue.
RED_CELL_TINTS = np.array(
    [
        (0.45, 1.2, 0.8),  # pink
        (0.33, 1.45, 0.55),  # magenta
        (0.3, 1.55, 0.25),  # fuchsia
        (0.4, 1.05, 1.2),  # salmon
        (1.2, 1.05, 0.7),  # slate blue
        (1.15, 1.15, 0.55),  # violet
        (0.8, 1.25, 0.8),  # plum
        (0.85, 1.15, 1.0),  # grey
    ]
)
_GREY = np.full((3, 3), 1 / 3)
_AROUND_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)
_WORDS = "0123456789  :-./%ABCDEFGHIKLMNOPRSTWabcdeghilmnoprstuxy"


def restained(layers, colour, rng):
    """(H, W, 3) density. Now and then the red cells keep their own `colour`."""
    if rng.random() < 0.17:
        mixing = np.column_stack([colour, np.eye(3)]) * log_uniform(rng, 0.7, 1.4)
        return cv2.transform(layers, mixing)
    strength = log_uniform(rng, 0.17, 1.45)
    tint = rng.dirichlet(np.full(len(RED_CELL_TINTS), 0.25)) @ RED_CELL_TINTS
    if rng.random() < 0.12:  # A phone, as in the NIH set, shows pale cells and all stain as pink.
        tint, strength = rng.uniform((0.2, 1.4, 0.15), (0.6, 1.6, 0.7)), rng.uniform(0.17, 0.35)
        dye = np.eye(3) + rng.uniform(0, 0.8) * (
            np.outer(tint / tint.sum(), np.ones(3)) - np.eye(3)
        )
        return cv2.transform(
            layers, np.column_stack([strength * tint, dye * rng.uniform(0.7, 1.1)])
        )
    hue = np.radians(rng.uniform(-40, 20))
    turn = np.cos(hue) * (np.eye(3) - _GREY) + np.sin(hue) * _AROUND_GREY
    dye = _GREY + log_uniform(rng, 0.55, 1.4) * turn
    if rng.random() < 0.45:  # In an overstained or acid film, all takes on the red cells' hue.
        dye += rng.uniform(0, 0.95) * (np.outer(tint / tint.sum(), np.ones(3)) - dye)
    dye *= log_uniform(rng, 0.7, 1.45) * (strength / 0.4) ** 0.3
    density = cv2.transform(layers, np.column_stack([strength * tint, dye]))
    # A camera's tone curve tints thick and thin parts differently.
    thickness = layers[..., 0].clip(0, 2)
    bend = thickness * (thickness - 1)
    return density + cv2.merge([bend * k for k in (strength * rng.normal(0, 0.07, 3)).tolist()])


def photograph(density, rng):
    size = density.shape[1::-1]
    light = rng.uniform(150, 262) * rng.uniform(0.82, 1.03, 3)
    glare = rng.uniform(0, rng.choice([0.04, 0.2, 0.65], p=[0.65, 0.23, 0.12]))
    if max(cv2.mean(density)) < 0.2:
        glare /= 2
    passed = cv2.exp(-density) * (1 - glare) + glare
    channels = [
        c * value - BLACK_LEVEL for c, value in zip(cv2.split(passed), light.tolist(), strict=True)
    ]
    if rng.random() < 0.5:  # Lenses focus the colours in slightly different places.
        for n in (0, 2):
            shift = np.float32([[1, 0, rng.normal(0, 0.3)], [0, 1, rng.normal(0, 0.3)]])
            channels[n] = cv2.warpAffine(channels[n], shift, size, borderMode=cv2.BORDER_REPLICATE)
    image = cv2.GaussianBlur(cv2.merge(channels), (0, 0), log_uniform(rng, 0.2, 1.0))
    if rng.random() < 0.25:  # Phones boost colour, to the point of clipping a dark channel.
        image = cv2.transform(image, np.eye(3) + rng.uniform(0, 0.6) * (np.eye(3) - _GREY))
    grain = noise(rng, density.shape[:2], rng.uniform(1, 3)) * rng.uniform(0, 2)
    image += cv2.merge([grain] * 3)
    image += cv2.resize(
        rng.standard_normal((size[1] // 3, size[0] // 3, 3), "f4"), size
    ) * rng.uniform(0, 1.8)
    if rng.random() < 0.35:
        image += rng.uniform(0, 1.3) * (image - cv2.GaussianBlur(image, (0, 0), 1.2))
    return image.clip(0, 255).astype(np.uint8)


def saved(image, rng):
    """As a file: perhaps from a camera with fewer pixels, and perhaps compressed."""
    size, scale = image.shape[1::-1], rng.uniform(0.5, 0.9) if rng.random() < 0.15 else 1
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.35:
        image = decode_image(encode_jpeg(image, quality=int(rng.integers(65, 97))))
    return cv2.resize(image, size)


def with_lettering(image, rng):
    """Burn in a caption, and a scale bar, an arrow or a box."""
    height, width = image.shape[:2]
    ink = np.zeros((height, width), np.uint8)
    x, y = (int(rng.integers(side)) for side in (width // 2, height))
    size = log_uniform(rng, 0.3, 1.4)
    for line in range(rng.integers(1, 3)):
        text = "".join(rng.choice(list(_WORDS), rng.integers(4, 20)))
        place, weight = (x, y + int(34 * size * line)), int(rng.integers(1, 2 + 2 * size))
        cv2.putText(ink, text, place, int(rng.choice([0, 2, 3])), size, 255, weight, cv2.LINE_AA)
    x, y, length = int(rng.integers(width)), int(rng.integers(height)), int(rng.integers(35, 130))
    match rng.integers(4):
        case 0:
            cv2.rectangle(ink, (x, y), (x + length, y + int(rng.integers(1, 10))), 255, -1)
        case 1:
            cv2.line(ink, (x, y), (x + length, y), 255, int(rng.integers(1, 3)))
            for end in (x, x + length):
                cv2.line(ink, (end, y - 5), (end, y + 5), 255, int(rng.integers(1, 3)))
        case 2:
            cv2.arrowedLine(ink, (x, y), (x + length // 2, y - 30), 255, 2, cv2.LINE_AA, 0, 0.3)
        case 3:
            cv2.rectangle(ink, (x, y), (x + 60, y + 60), 255, int(rng.integers(1, 4)))
    colour = rng.choice([0, 0, 255, rng.integers(256)], 3) * (rng.random() < 0.75)
    cover = cv2.GaussianBlur(ink, (0, 0), 0.5)[..., None] / np.float32(255)
    return (image + cover * (colour - image)).astype(np.uint8)


def with_pointer(image, rng):
    """The soft shadow of an eyepiece's pointer, or of a hair."""
    shadow = np.zeros(image.shape[:2], np.float32)
    for _ in range(rng.integers(1, 3)):
        tip, turn = rng.uniform(0, shadow.shape[::-1]), rng.uniform(0, 2 * np.pi)
        way = np.array([np.cos(turn), np.sin(turn)])
        ends = np.array([tip - way * rng.choice([0, 400]), tip + way * 400]).astype(int)
        cv2.line(shadow, *ends.tolist(), 1, int(rng.integers(4, 24)))
    density = rng.uniform(0.25, 1.2) * rng.uniform(0.85, 1.15, 3)
    soft = cv2.GaussianBlur(shadow, (0, 0), rng.uniform(1.5, 7))
    return (image * np.exp(-soft[..., None] * density)).astype(np.uint8)
