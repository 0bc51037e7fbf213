import cv2
import numpy as np
import pytest

from otsuseg.cells.isolation import isolate_cell
from otsuseg.datasets.drawn import draw_cell


def test_a_cell_on_black_or_a_blank_is_returned_as_it_is():
    for image in (draw_cell(0, infected=True).image, np.full((90, 70, 3), 200, np.uint8)):
        assert isolate_cell(image) is image


@pytest.mark.parametrize("seed", range(4))
def test_the_central_cell_is_cut_out_without_its_neighbour(seed):
    drawing = draw_cell(seed, infected=True, on_black=False)
    image, neighbour = drawing.image.copy(), (150, 40, 40)
    cv2.circle(image, (0, 0), round(0.9 * drawing.cells[0].radius), neighbour, -1)
    image[drawing.mask] = (90, 30, 120)
    cell = isolate_cell(image)
    assert cell.any(axis=2).sum() == pytest.approx(np.pi * drawing.cells[0].radius ** 2, rel=0.15)
    assert (cell == (90, 30, 120)).all(axis=2).sum() == drawing.mask.sum()
    assert (cell == neighbour).all(axis=2).sum() < 0.2 * (image == neighbour).all(axis=2).sum()
