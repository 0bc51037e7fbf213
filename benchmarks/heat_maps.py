"""How often a heat map peaks on the parasite: on the test samples, or --development on the rest."""

import argparse

import numpy as np
from common import data_folder, held_out_groups
from segmentation_accuracy import share

from otsuseg.cells.isolation import cell_mask
from otsuseg.errors import ImageError
from otsuseg.explanations.explainer import Explainer
from otsuseg.images import find_images, read_image, read_mask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--model")
    parser.add_argument("--methods", nargs="+", default=["gradcam", "lime"])
    options = parser.parse_args()
    folder, held_out = data_folder() / "parasite-crops", held_out_groups("parasite-masks")
    paths = [
        path
        for path in find_images(folder / "images")
        if (path.name[:8] in held_out) != options.development
    ]
    explainer = Explainer(options.model)
    for method in options.methods:
        hits, by_chance, at_centre, refused = [], [], [], 0
        for path in paths:
            image = read_image(path)
            try:
                facts = explainer.explain(image, method=method).facts
            except ImageError:
                refused += 1
                continue
            if facts.label == facts.target:
                parasite = read_mask(folder / "masks" / f"{path.stem}.png")
                # No tolerance, and a map without a peak is a miss.
                hits.append(bool(facts.peak and parasite[facts.peak.y, facts.peak.x]))
                by_chance.append(parasite[cell_mask(image)].mean())
                at_centre.append(parasite[tuple(side // 2 for side in parasite.shape)])
        print(f"{method}: {len(paths)} crops, {refused} refused, {len(hits)} called infected")
        print(f"  peak on the parasite: {share(hits)}")
        print(f"  a random point of the cell: {np.mean(by_chance):.1%}")
        print(f"  the crop's centre: {np.mean(at_centre):.1%}")
        # Most parasites here are large and central, so the small ones are the harder test.
        small = [hit for hit, part in zip(hits, by_chance, strict=True) if part < 0.2]
        print(f"  peak on a parasite under a fifth of its cell: {share(small)}")


if __name__ == "__main__":
    main()
