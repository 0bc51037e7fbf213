from pathlib import Path

import numpy as np

from otsuseg.datasets.copies import without_named_copies
from otsuseg.datasets.labelled import Dataset, LabelledImage, read_dataset
from otsuseg.images import write_png
from otsuseg.runs.recipe import Recipe
from otsuseg.training.data import load_training_set


def test_mirrored_and_turned_twins_are_used_once(tmp_path):
    rng, originals = np.random.default_rng(0), ["Infected/0.png", "Uninfected/1.png"]
    for name in originals:
        path, pixels = tmp_path / "cells" / name, rng.integers(256, size=(20, 30, 3), dtype="u1")
        path.parent.mkdir(parents=True)
        write_png(path, pixels)
        twins = (np.rot90(side, turn) for side in (pixels, pixels[::-1]) for turn in range(4))
        for number, twin in enumerate(twins):
            write_png(path.with_stem(f"-{number}"), twin.copy())
    options = {"init": None, "teacher": None, "positive": None, "jobs": 1}
    cells = load_training_set(read_dataset(tmp_path / "cells"), Recipe(), tmp_path, **options)
    assert [image.name for image in cells.dataset.images] == originals
    assert "16 duplicate" in cells.dataset.notes[0]


def test_copies_that_their_names_give_away_are_left_out():
    kept = ["a/x1.png", "a/x1_2.png", "a/carrot_x1.png", "a/x2_flip.png", "b/x1_rot90.png"]
    copies = ["a/x1_rot15.jpg", "a/aug_0_x1.png", "a/more/x1 - Copy.png", "a/X1_flip_h_zoom.png"]
    images = tuple(LabelledImage(name, name[0]) for name in kept + copies)
    assert [i.name for i in without_named_copies(Dataset(Path(), images)).images] == kept
