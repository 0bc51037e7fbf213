"""How many real cells and fields are refused: python benchmarks/refusals.py"""

from collections import Counter

from common import data_folder

from otsuseg.images import find_images, read_image
from otsuseg.inference.screening import refusal
from otsuseg.smears import find_cells


def field_refusal(image):
    return find_cells(image).refusal


def main() -> None:
    for folder, judge in (
        ("nih-cells", refusal),
        ("parasite-crops/images", refusal),
        ("parasite-fields/images", field_refusal),
        ("bbbc041/images", field_refusal),
        *((folder, field_refusal) for folder in ("nlm-fields", "iml", "dpdx", "mpidb/boxed")),
        *((folder, field_refusal) for folder in ("chula", "bccd", "pbc", "thick")),
    ):
        reasons = Counter(judge(read_image(path)) for path in find_images(data_folder() / folder))
        total = reasons.total()
        del reasons[None]
        print(f"{folder}: {reasons.total()} of {total} refused", dict(reasons) or "")


if __name__ == "__main__":
    main()
