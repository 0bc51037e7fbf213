"""The pictures that the built-in model learns from, and which side each is on."""

import cv2
import numpy as np
from common import data_folder, disputed_cells, held_out_groups
from other_labs import in_another_lab, without_a_cell

from otsuseg.datasets.patients import patient_in_name
from otsuseg.images import find_images, read_image, read_mask, write_png
from otsuseg.smears import Kind, crop_cell, find_cells

CLASSES = ("Uninfected", "Parasitized")
VALIDATION_EVERY = 5
LABS_PER_CELL = 4
BARE_SHARE = 0.04  # Pictures of platelets or grit alone, for each redrawn healthy cell.
GROWN_SHARE = 0.25  # Of healthy cells, that also appear with a drawn late-stage parasite.
FIELD_POSITIVE_REPEATS = 3  # They are few, and the only real late stages.


def sources():
    """Yield (path, patient, subset) for each NIH cell and each training field."""
    test, disputed = held_out_groups("nih-cells"), disputed_cells()
    cells = {path: patient_in_name(path.name) for path in find_images(data_folder() / "nih-cells")}
    validation = sorted(set(cells.values()) - test)[::VALIDATION_EVERY]
    for path, patient in cells.items():
        if patient in test:
            yield path, patient, "test"
        elif path.name not in disputed:
            yield path, patient, "validation" if patient in validation else "train"
    test = held_out_groups("parasite-masks")
    for path in find_images(data_folder() / "parasite-fields/images"):
        if path.name[:8] not in test:
            yield path, path.name[:8], "train"


def examples(folder, numbered_source):
    """Write what one source adds into ``folder``, and return its rows for the labels file."""
    number, (path, patient, subset) = numbered_source
    rng, rows, made = np.random.default_rng(number), [], []
    if path.parent.name in CLASSES:
        rows.append([str(path), path.parent.name, patient, subset])
        cells = [(read_image(path), CLASSES.index(path.parent.name))] if subset == "train" else []
        # A mirror image, so that real cells are not outnumbered by redrawn ones.
        made = [(cell[::-1], infected) for cell, infected in cells]
    else:
        made = list(field_cells(path))
        cells = [cell for cell in made for _ in range(FIELD_POSITIVE_REPEATS if cell[1] else 1)]
    for cell, infected in cells * LABS_PER_CELL:
        made.append((in_another_lab(cell, rng), infected))
        if not infected and rng.random() < GROWN_SHARE:
            made.append((in_another_lab(cell, rng, add_parasite=True), 1))
        if not infected and rng.random() < BARE_SHARE:
            made.append((without_a_cell(rng), 0))
    for index, (image, infected) in enumerate(made):
        write_png(folder / f"{number}-{index}.png", image)
        rows.append([f"{number}-{index}.png", CLASSES[infected], patient, subset])
    return rows


def field_cells(path):
    """Cells cut as ``count`` cuts them. One that a parasite mask only grazes is left out."""
    image = read_image(path)
    mask = read_mask(path.parents[1] / "masks" / f"{path.stem}.png")
    marks = cv2.merge([mask * np.uint8(255)] * 3)
    for cell in find_cells(image).cells:
        if cell.kind is Kind.RED_CELL and not cell.cut_by_edge:
            marked = crop_cell(marks, cell)[..., 0]
            share = np.count_nonzero(marked == 255) / np.count_nonzero(marked)
            if share == 0 or share > 0.08:
                yield crop_cell(image, cell), int(share > 0)
