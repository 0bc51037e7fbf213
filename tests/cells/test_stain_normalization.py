import numpy as np
import pytest

from otsuseg.cells.stain import REFERENCE, normalize_stain
from otsuseg.datasets.drawn import draw_cell

CELL = draw_cell(3, infected=True)
INSIDE = CELL.image.any(axis=2)


def test_the_cell_takes_the_reference_colour_and_keeps_its_parasite_and_background():
    result = normalize_stain(CELL.image)
    np.testing.assert_allclose(np.median(result[INSIDE], axis=0), REFERENCE, atol=1)
    assert (result.any(axis=2) == INSIDE).all()
    assert result[CELL.mask > 0][:, 1].mean() < REFERENCE[1] - 20


@pytest.mark.parametrize("dye", [(0.7, 0.7, 0.7), (1.5, 1.1, 0.8)])
def test_more_or_less_dye_gives_the_same_picture(dye):
    restained = np.rint(255 * (CELL.image / 255) ** dye).astype(np.uint8)
    np.testing.assert_allclose(
        normalize_stain(restained).astype(int), normalize_stain(CELL.image), atol=3
    )


def test_the_amount_of_background_does_not_matter():
    padded = normalize_stain(np.pad(CELL.image, ((0, 300), (0, 0), (0, 0))))
    assert (padded[: len(CELL.image)] == normalize_stain(CELL.image)).all()


@pytest.mark.parametrize("level", [0, 255])
def test_black_and_white_pictures_stay(level):
    assert (normalize_stain(np.full((8, 8, 3), level, np.uint8)) == level).all()
