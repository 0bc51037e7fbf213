"""The real fields, by laboratory and stain, and what `count` makes of them."""

from concurrent.futures import ThreadPoolExecutor

from common import data_folder, held_out_groups, negative_side

from otsuseg.images import find_images, read_image
from otsuseg.labels.marked_cells import read_marked_cells
from otsuseg.smears import analyse_field
from otsuseg.smears.scoring import match_marked

IML_STAINS = {
    "grey": ("", "PA171751"),
    "magenta": ("PA171751", "PA171841"),
    "pink": ("PA171841", "Q"),
}
DEVELOPMENT = (*(f"iml {stain}" for stain in IML_STAINS), "bbbc041 development", "nlm-fields")
NEGATIVE = ("chula/images", "chula/anaemia", "bccd/images", "pbc")


def photos(name):
    """`name` is in `DEVELOPMENT`, `bbbc041 test`, or a negative set and `test` or `training`."""
    folder, _, part = name.partition(" ")
    root = data_folder() / folder
    if folder in NEGATIVE:
        folders = sorted(root.iterdir()) if folder == "pbc" else [root]
        return [path for each in folders for path in negative_side(each, test=part == "test")]
    paths = list(find_images(root / "images"))
    if folder == "bbbc041":
        test = held_out_groups(folder)
        return [path for path in paths if (path.name in test) == (part == "test")]
    first, last = IML_STAINS.get(part, ("", "~"))
    return [path for path in paths if first <= path.name < last]


def analysed(name, classifier, alter=lambda image: image):
    def analyse(path):
        return analyse_field(alter(read_image(path)), classifier, name=path.name)

    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(analyse, photos(name)))


def matched(name, fields, zoom=1):
    """Each field's matches. `zoom` is how much the photos were enlarged."""
    marked = read_marked_cells(data_folder() / name.split()[0] / "cells.csv")
    return [
        match_marked(
            field,
            [
                s._replace(x=s.x * zoom, y=s.y * zoom, radius=s.radius * zoom)
                for s in marked[field.name]
            ],
        )
        for field in fields
    ]
