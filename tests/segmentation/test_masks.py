import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.files import read_table
from otsuseg.images import find_images, read_image, read_mask
from otsuseg.scoring.overlap import overlap
from otsuseg.segmentation import (
    METHODS,
    apply_mask,
    canny_edges,
    draw_contours,
    find_contours,
    grayscale,
    parasite_mask,
    segment_image,
)

CHANGES = {
    "as drawn": lambda image: image,
    "grey": lambda image: np.dstack([grayscale(image)] * 3),
    "dim": lambda image: (image * 0.6).astype(np.uint8),
    "warm light": lambda image: (image * [1, 0.9, 0.7]).astype(np.uint8),
    "enlarged": lambda image: cv2.resize(image, None, fx=4, fy=4),
    "framed in black": lambda image: np.pad(image, ((40, 40), (40, 40), (0, 0))),
    "jpeg": lambda image: cv2.imdecode(cv2.imencode(".jpg", image)[1], cv2.IMREAD_COLOR),
}


@pytest.mark.parametrize("on_black", [True, False])
@pytest.mark.parametrize("change", CHANGES)
def test_only_infected_cells_get_a_mask(change, on_black):
    for seed in range(4):
        for infected in (True, False):
            image = CHANGES[change](draw_cell(seed, infected=infected, on_black=on_black).image)
            assert parasite_mask(image).any() == infected


@pytest.mark.parametrize("on_black", [True, False])
def test_stain_finds_the_parasite_and_global_the_cell(on_black):
    cell = draw_cell(1, infected=True, on_black=on_black)
    assert overlap(cell.mask, parasite_mask(cell.image)).dice > 0.5
    whole = parasite_mask(cell.image, method="global")
    assert whole.sum() > 3 * cell.mask.sum()
    assert not whole[0, 0]


@pytest.mark.parametrize("scale", [0.5, 1, 3])
@pytest.mark.parametrize("eyepiece", [False, True])
def test_a_field_has_masks_in_its_infected_cells_only(scale, eyepiece):
    field = draw_field(2, size=(900, 900), cells=50, infected=12, white_cells=0)
    y, x = np.mgrid[-450:450, -450:450]
    light = np.clip((440 - np.hypot(x, y)) / 20, 0.03, 1) if eyepiece else np.ones((900, 900))
    image = cv2.resize((field.image * light[..., None]).astype(np.uint8), None, fx=scale, fy=scale)
    mask = cv2.resize(parasite_mask(image).view(np.uint8), (900, 900)) > 0
    near_parasite = cv2.dilate(field.mask.view(np.uint8), np.ones((31, 31))) > 0
    assert not (mask & ~near_parasite).any()
    for cell in field.cells:
        if cell.label == "infected" and np.hypot(cell.x - 450, cell.y - 450) < 350:
            assert mask[np.hypot(x + 450 - cell.x, y + 450 - cell.y) < cell.radius].any()


sides = st.sampled_from([1, 2, 3, 7, 40, 130])
methods = st.sampled_from(METHODS)


@given(sides, sides, arrays(np.uint8, 3), methods)
def test_one_colour_gives_an_empty_mask(height, width, color, method):
    assert not parasite_mask(np.full((height, width, 3), color), method=method).any()


@given(sides, sides, st.sampled_from([2, 30, 256]), methods)
def test_noise_of_any_size_is_segmented(height, width, levels, method):
    image = np.random.default_rng(0).integers(levels, size=(height, width, 3), dtype=np.uint8)
    before = image.copy()
    mask = parasite_mask(image, method=method)
    assert (mask.shape, mask.dtype) == ((height, width), bool)
    assert np.array_equal(segment_image(image, method=method), apply_mask(image, mask))
    assert np.array_equal(image, before)


def test_the_parasite_keeps_its_colour_and_the_cell_stays_visible():
    cell = draw_cell(0, infected=True)
    result = apply_mask(cell.image, cell.mask)
    outside = ~cell.image.any(axis=2)
    rest = result[~outside & ~cell.mask]
    assert np.array_equal(result[cell.mask], cell.image[cell.mask])
    assert not result[outside].any()
    assert 0 < rest.min() <= rest.max() <= 128
    assert not np.ptp(rest, axis=1).any()


def test_edges_and_contours_follow_the_mask():
    mask = np.zeros((20, 30), bool)
    mask[5:15, 10:25] = True
    (contour,) = find_contours(mask)
    assert sorted(contour.tolist()) == [[10, 5], [10, 14], [24, 5], [24, 14]]
    edges = canny_edges(mask)
    assert edges[4:16, 9:26].sum() == edges.sum() > 40
    assert not edges[7:13, 12:23].any()
    assert draw_contours(np.zeros((20, 30, 3), np.uint8), [contour]).any(axis=2).sum() == 46


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="stain, global"):
        parasite_mask(np.zeros((4, 4, 3), np.uint8), method="otsu")


def test_real_development_data(real_data):
    held_out = {row["group"] for row in read_table(real_data / "test-groups.csv", ["group"])}
    crops = real_data / "parasite-crops"
    dice = [
        overlap(read_mask(crops / "masks" / path.name), parasite_mask(read_image(path))).dice
        for path in find_images(crops / "images")
        if path.name[:8] not in held_out
    ]
    assert np.mean(dice) > 0.87
    for label, low, high in (("Parasitized", 0.93, 1), ("Uninfected", 0, 0.1)):
        cells = list(find_images(real_data / "nih-cells" / label))[::25]
        cells = [path for path in cells if re.match(r"C\d+", path.name)[0] not in held_out]
        assert low <= np.mean([parasite_mask(read_image(path)).any() for path in cells]) <= high


def test_real_tight_crops_of_many_stains_are_marked(real_data):
    marked = []
    for row in read_table(real_data / "dpdx/parasites.csv", ["image", "x", "y", "radius"]):
        x, y, reach = float(row["x"]), float(row["y"]), 1.1 * float(row["radius"])
        rows, columns = (slice(max(0, round(c - reach)), round(c + reach)) for c in (y, x))
        crop = read_image(real_data / "dpdx/images" / row["image"])[rows, columns].copy()
        marked.append(parasite_mask(crop).any())
    assert np.mean(marked) >= 0.95


@pytest.mark.parametrize("colour", [(0, 0, 255), (255, 0, 0), (0, 0, 0)])
def test_lettering_and_scale_bars_are_not_stain(colour):
    image = draw_field(2, infected=0, white_cells=0).image
    clean = parasite_mask(image)
    cv2.putText(image, "2026-03-14 10:32:07  100x oil", (40, 70), 0, 1.4, colour, 3, cv2.LINE_AA)
    cv2.rectangle(image, (850, 830), (1120, 842), colour, -1)
    assert (parasite_mask(image) & ~clean).sum() < 100
