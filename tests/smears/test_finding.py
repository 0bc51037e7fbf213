from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

from otsuseg.datasets.drawn import draw_cell, draw_field
from otsuseg.errors import UsageError
from otsuseg.images import decode_image, encode_jpeg, find_images, read_image
from otsuseg.inference import load_classifier
from otsuseg.smears import Kind, Label, analyse_field, crop_cell, find_cells, quality

PHOTOS = "astronaut chelsea coffee colorwheel hubble_deep_field immunohistochemistry retina rocket"
DRAWING = draw_field(1, size=(800, 600), diameter=60, cells=50, infected=6)
RED = [cell for cell in DRAWING.cells if cell.label != "white_cell"]


def red_centres(found, zoom=1.0):
    return np.array([(c.x, c.y) for c in found.cells if c.kind is Kind.RED_CELL]) / zoom


def assert_all_found(found, zoom=1.0):
    assert found.refusal is None
    centres = red_centres(found, zoom)
    assert max(np.hypot(*(centres - (c.x, c.y)).T).min() for c in RED) < 10
    assert len(centres) <= len(RED) + 1
    assert found.diameter == pytest.approx(60 * zoom, rel=0.12)


def discs(*centres, radius=30):
    """The drawn field's upper part, and below it plain cells whose stain adds up."""
    density = np.zeros((200, 800), np.float32)
    for centre in centres:
        density += cv2.circle(np.zeros_like(density), centre, radius, 1, -1)
    slide = np.median(DRAWING.image[DRAWING.image[..., 1] > 200], axis=0)
    strip = slide * np.exp(-cv2.GaussianBlur(density, (0, 0), 1)[..., None] * [0.16, 0.46, 0.36])
    strip += np.random.default_rng(0).normal(0, 1.5, strip.shape)
    return np.vstack([DRAWING.image, strip.astype(np.uint8)])


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
def test_cells_are_found_at_any_magnification(zoom):
    assert_all_found(find_cells(cv2.resize(DRAWING.image, None, fx=zoom, fy=zoom)), zoom)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image[..., ::-1],
        lambda image: (image * [1, 0.85, 0.6]).astype(np.uint8),
        lambda image: (image * np.linspace(0.55, 1, 800)[:, None]).astype(np.uint8),
        lambda image: cv2.convertScaleAbs(image, alpha=0.4, beta=130),
        lambda image: decode_image(encode_jpeg(image, quality=30)),
    ],
    ids=["other stain", "yellow lamp", "uneven light", "pale", "jpeg"],
)
def test_cells_are_found_under_another_microscope(change):
    assert_all_found(find_cells(change(DRAWING.image)))


def test_a_white_cell_is_set_aside_and_no_infected_cell_is():
    (white,) = [cell for cell in find_cells(DRAWING.image).cells if cell.kind is Kind.WHITE_CELL]
    assert np.hypot(white.x - DRAWING.cells[0].x, white.y - DRAWING.cells[0].y) < 15


def test_the_eyepiece_surround_holds_no_cell_and_reaches_no_crop():
    view = cv2.circle(np.zeros((600, 800, 1), np.uint8), (400, 300), 280, 1, -1)
    image = np.pad(DRAWING.image * view, ((300, 100), (50, 0), (0, 0)), constant_values=3)
    found = find_cells(image)
    whole = [cell for cell in found.cells if not cell.cut_by_edge]
    inside = [cell for cell in DRAWING.cells if np.hypot(cell.x - 400, cell.y - 300) < 240]
    assert len(inside) <= len(whole) < len(found.cells)
    for cell in whole:
        crop = crop_cell(image, cell)
        assert np.hypot(cell.x - 450, cell.y - 600) < 270
        assert crop[crop.any(axis=2), 0].min() > 20


def test_overlapping_cells_are_split_and_share_no_pixel():
    found = find_cells(discs((200, 100), (238, 100), (795, 100)))
    first, second, cut = sorted((c for c in found.cells if c.y > 640), key=lambda c: c.x)
    assert (first.cut_by_edge, second.cut_by_edge, cut.cut_by_edge) == (False, False, True)
    assert first.outline[:, 0].max() < second.outline[:, 0].min() + 4


def test_a_crop_is_the_whole_cell_on_black_in_a_tight_box():
    parasites = np.repeat(DRAWING.mask[..., None], 3, axis=2).astype(np.uint8) * 255
    cells = [cell for cell in find_cells(DRAWING.image).cells if cell.kind is Kind.RED_CELL]
    kept = sum((crop_cell(parasites, cell)[..., 0] == 255).sum() for cell in cells)
    assert kept == DRAWING.mask.sum()
    for cell in cells:
        lit = crop_cell(DRAWING.image, cell).any(axis=2)
        assert all(side.any() for side in (lit[0], lit[-1], lit[:, 0], lit[:, -1]))
        assert not lit[0, 0]
        assert 0.8 < lit.sum() / (np.pi * 30**2) < 1.45


def test_the_diameter_can_be_given():
    assert_all_found(find_cells(DRAWING.image, diameter=55))
    for impossible in (0, 2, float("nan")):
        with pytest.raises(UsageError, match="diameter"):
            find_cells(DRAWING.image, diameter=impossible)


def thick_film():
    rng = np.random.default_rng(0)
    density = np.zeros((600, 800), np.float32)
    for count, radius in ((15, 20), (150, 3)):
        for centre in rng.integers(0, (800, 600), (count, 2)).tolist():
            cv2.circle(density, centre, radius, 1.3, -1)
    density = (
        cv2.GaussianBlur(density, (0, 0), 1) + cv2.resize(rng.random((40, 50)), (800, 600)) / 4
    )
    return (220 * np.exp(-density[..., None] * [0.6, 1, 0.35])).astype(np.uint8)


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (np.full((500, 500, 3), (230, 200, 210), np.uint8), quality.BLANK),
        (np.zeros((500, 500, 3), np.uint8), quality.BLANK),
        (np.random.default_rng(0).normal((230, 200, 210), 3, (900, 900, 3)), quality.BLANK),
        (np.repeat(DRAWING.image[..., 1:2], 3, axis=2), quality.GREY),
        (cv2.GaussianBlur(DRAWING.image, (0, 0), 4), quality.BLURRED),
        (np.where(DRAWING.image[..., 1:2] < 190, (0, 190, 255), 255), quality.NOT_STAINED),
        (thick_film(), quality.NO_RED_CELLS),
        (draw_cell(0, infected=True).image, quality.ONE_CELL),
        (DRAWING.image[:1], quality.ONE_CELL),
    ],
)
def test_a_wrong_picture_is_refused_with_its_reason(image, reason):
    assert find_cells(image.astype(np.uint8)).refusal == reason


@pytest.mark.parametrize("name", PHOTOS.split())
def test_other_photos_are_refused(name):
    assert find_cells(getattr(data, name)()).refusal


def test_a_picture_of_too_many_cells_is_refused(monkeypatch):
    monkeypatch.setattr(quality, "_MOST_DIAMETERS_SQUARED", 50)
    assert "over the limit" in find_cells(DRAWING.image).refusal


def test_a_real_phone_photo(real_data):
    found = find_cells(read_image(next(find_images(real_data / "nlm-fields" / "images"))))
    whole = [c for c in found.cells if c.kind is Kind.RED_CELL and not c.cut_by_edge]
    assert found.refusal is None
    assert len(whole) == pytest.approx(205, rel=0.05)


def test_a_screenshot_is_counted_as_its_photo():
    screen = np.full((900, 1600, 3), 40, np.uint8)
    screen[:90], screen[:, :420] = 235, 225
    cv2.putText(screen, "File  Edit  View", (20, 50), 0, 1, (0, 0, 0), 2)
    screen[200:800, 600:1400] = DRAWING.image
    assert_all_found(find_cells(screen[200:, 600:]))
    found = find_cells(screen)
    assert found.refusal is None
    assert len(red_centres(found)) == len(RED)


def test_a_screenshot_of_the_web_app_is_refused_as_one():
    picture = read_image(Path(__file__).parents[2] / "docs/images/web.png")
    assert "screenshot" in find_cells(picture).refusal


@pytest.mark.parametrize("colour", [(0, 0, 255), (255, 0, 0), (0, 0, 0)])
def test_lettering_and_scale_bars_are_not_parasites(colour):
    image = draw_field(2, infected=0).image
    cv2.putText(image, "2026-03-14 10:32:07  100x oil", (40, 70), 0, 1.4, colour, 3, cv2.LINE_AA)
    cv2.rectangle(image, (850, 830), (1120, 842), colour, -1)
    field = analyse_field(image, load_classifier())
    assert (field.refusal, field.labelled(Label.INFECTED)) == (None, [])


def test_a_washed_out_field_gives_the_same_count():
    image, classifier = draw_field(3).image, load_classifier()
    for photo in (image, cv2.convertScaleAbs(image, alpha=0.3, beta=160)):
        assert len(analyse_field(photo, classifier).labelled(Label.INFECTED)) == 4


@pytest.mark.parametrize(("cells", "infected"), [(5, 1), (30, 27)])
def test_a_tiny_field_and_a_heavily_infected_one(cells, infected):
    side = 300 if cells == 5 else 800
    image = draw_field(4, size=(side, side), cells=cells, infected=infected, white_cells=0).image
    field = analyse_field(image, load_classifier())
    assert len(field.cells) == cells
    assert len(field.labelled(Label.INFECTED)) == pytest.approx(infected, rel=0.05)


def test_cells_too_small_to_show_a_ring_are_refused():
    small = cv2.resize(DRAWING.image, None, fx=0.33, fy=0.33, interpolation=cv2.INTER_AREA)
    assert "px wide cannot show a ring" in find_cells(small).refusal
