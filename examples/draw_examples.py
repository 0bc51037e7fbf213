"""Redraw in/, annotations/ and the pictures in examples/: python examples/draw_examples.py"""

from pathlib import Path

from otsuseg.datasets.drawn import draw_cell, draw_field, write_drawn_cells
from otsuseg.files import write_bytes
from otsuseg.images import encode_jpeg, write_png
from otsuseg.labels import write_labelme

ROOT = Path(__file__).parents[1]

write_drawn_cells(ROOT / "examples/cells", patients=5, cells=4, seed=1)
for number in (1, 2):
    write_bytes(ROOT / f"examples/fields/field-{number}.jpg", encode_jpeg(draw_field(number).image))
for number in range(1, 9):
    drawing = draw_cell(number, infected=number < 8, on_black=number % 2 == 0)
    write_png(ROOT / f"in/drawn-{number}.png", drawing.image)
    write_labelme(
        ROOT / f"annotations/drawn-{number}.json",
        drawing.mask,
        image_path=f"../in/drawn-{number}.png",
        generated=False,  # The outline is the drawing's own, not the segmenter's.
    )
