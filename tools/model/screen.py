"""The network that tells one cell from a blurred one, from a field, and from anything else."""

import cv2
import numpy as np
import torch
from brushes import log_uniform, noise
from fitting import as_onnx, block, fit
from microscope import with_lettering
from single_cells import single_cell
from torch import nn

from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.images import decode_image, encode_jpeg
from otsuseg.images.scene import without_black_margin
from otsuseg.inference.screening import SIDE, thumbnail

CELL, BLURRED, FIELD, OTHER = range(4)
BATCH = 128


def screen_examples(scene, field_photo, nih_cell, crop, rng):
    """Yield (thumbnail, class) from a scene, a whole real field and two real cells."""
    cells = [single_cell(scene.image, t.outline, rng) for t in scene.things if t.radius > 17]
    cells = [cell for cell in cells if cell is not None][:4]
    cells += [
        nih_cell,
        _tinted(_part(crop, rng), rng),
        draw_cell(
            rng.integers(2**30), infected=rng.random() < 0.5, on_black=rng.random() < 0.5
        ).image,
    ]
    soft = cells[rng.integers(len(cells))]
    soft = cv2.GaussianBlur(soft, (0, 0), len(soft) * rng.uniform(0.05, 0.12))
    if rng.random() < 0.05:
        field_photo = draw_field(
            0, size=(400, 300), diameter=rng.uniform(22, 40), cells=rng.integers(12, 80)
        ).image
    fields = [_through_eyepiece(image, rng) for image in (scene.image, field_photo)]
    fields += [_tinted(field_photo, rng)]
    others = [_something_else(rng) for _ in range(6)]
    kinds = {CELL: cells, BLURRED: [soft], FIELD: fields[len(scene.things) < 12 :], OTHER: others}
    for label, pictures in kinds.items():
        yield from (
            (thumbnail(without_black_margin(_resaved(picture, rng))), label) for picture in pictures
        )


def _part(image, rng):
    side = int(len(image) * rng.uniform(0.7, 1))
    top, left = rng.integers(len(image) - side + 1, size=2)
    return image[top : top + side, left : left + side][:, :: rng.choice([-1, 1])]


def _tinted(image, rng):
    gammas = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.12, 3))
    levels = 255 * (np.arange(256)[:, None] / 255) ** gammas * rng.uniform(0.95, 1.2)
    return cv2.LUT(np.ascontiguousarray(image), levels.clip(0, 255).astype(np.uint8)[None])


def _resaved(image, rng):
    if rng.random() < 0.4:
        side = int(log_uniform(rng, 44, 300))
        image = cv2.resize(
            image, (side, side), interpolation=rng.choice([1, cv2.INTER_AREA]).item()
        )
    if rng.random() < 0.1:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.25:
        image = decode_image(encode_jpeg(image, quality=int(rng.integers(50, 95))))
    return image


def _through_eyepiece(image, rng):
    if rng.random() > 0.2:
        return image
    height, width = image.shape[:2]
    radius = int(min(height, width) * rng.uniform(0.42, 0.62))
    return image * cv2.circle(
        np.zeros((height, width, 1), np.uint8), (width // 2, height // 2), radius, 1, -1
    )


def _something_else(rng):
    """Shaded and textured shapes of every size that hide one another, as things in a photo do."""
    side = 128
    palette = rng.uniform(0, 255, (rng.integers(2, 8), 1)) + rng.normal(
        0, rng.uniform(5, 80), (1, 3)
    )
    palette = palette + rng.normal(0, rng.uniform(5, 70), (len(palette), 3))
    picture = np.full((side, side, 3), palette[0], np.float32)
    for size in sorted(rng.pareto(1.2, int(log_uniform(rng, 4, 250))) * 4 + 2, reverse=True):
        corners = (
            rng.uniform(0, side, 2) + rng.normal(0, min(size, 80), (rng.integers(3, 7), 2))
        ).astype("i4")
        colour = (palette[rng.integers(len(palette))] * rng.uniform(0.4, 1.3)).tolist()
        match rng.integers(4):
            case 0:
                cv2.rectangle(picture, *corners[:2].tolist(), colour, -1)
            case 1:
                cv2.line(picture, *corners[:2].tolist(), colour, int(rng.integers(1, 4)))
            case _:
                cv2.fillPoly(picture, [corners], colour)
    shade = sum(noise(rng, (side, side), grain) * rng.uniform(0, 0.18) for grain in (2, 6, 20, 60))
    picture = cv2.GaussianBlur(
        picture * np.exp(shade)[..., None], (0, 0), log_uniform(rng, 0.3, 1.5)
    )
    if rng.random() < 0.35:  # One object in the middle, on a dark or a plain ground.
        y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
        outside = np.hypot(x, y) + rng.uniform(0, 0.15) * noise(
            rng, (side, side), 25
        ) > rng.uniform(0.45, 1)
        ground = picture[::-1] * rng.uniform(0, 0.3) + rng.choice([0, 0, rng.uniform(0, 255)])
        picture[outside] = (ground * (rng.random() < 0.7))[outside]
    picture = picture.clip(0, 255).astype(np.uint8)
    return with_lettering(picture, rng) if rng.random() < 0.1 else picture


class Screen(nn.Module):
    def __init__(self):
        super().__init__()
        blocks = block(3, 16, 4, 2), block(16, 24, 3, 2), block(24, 32, 3, 2), block(32, 48, 3, 2)
        self.layers = nn.Sequential(*blocks, nn.Flatten(), nn.Dropout(0.2), nn.Linear(48 * 9, 4))

    def forward(self, thumbnails):
        return self.layers(thumbnails.permute(0, 3, 1, 2) / 64 - 2).float().softmax(1)


def train_screen(thumbnails, labels, *, steps, checkpoint):
    torch.manual_seed(0)
    network = Screen()

    def loss_at(step):
        rows = np.random.default_rng(step).integers(len(labels), size=BATCH)
        batch = torch.from_numpy(
            np.rot90(thumbnails[rows], step % 4, (1, 2)).astype("f4", order="C")
        )
        return nn.functional.nll_loss((network(batch) + 1e-9).log(), torch.from_numpy(labels[rows]))

    return fit(network, loss_at, steps=steps, rate=5e-3, checkpoint=checkpoint)


def screen_onnx(network):
    example = torch.zeros(2, SIDE, SIDE, 3)
    return as_onnx(network, example, "image", ["probabilities"], open_axes=[0])
