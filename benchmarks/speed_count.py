"""Time of `count` for a field of 2 and of 16 megapixels: python benchmarks/speed_count.py"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from common import OTSUSEG, data_folder, timed

from otsuseg.images import find_images, read_image
from otsuseg.inference import load_classifier
from otsuseg.smears import analyse_field


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, metavar="RUN", help="default: the built-in model")
    options = parser.parse_args()
    classifier = load_classifier(options.model)
    model = ["--model", options.model] if options.model else []
    for name in ("bbbc041", "nlm-fields"):
        folder = data_folder() / name / "images"
        photos = list(find_images(folder))
        first = analyse_field(read_image(photos[0]), classifier)  # This also loads the networks.
        seconds = []
        for photo in photos:
            start = time.perf_counter()
            analyse_field(read_image(photo), classifier)
            seconds.append(time.perf_counter() - start)
        with tempfile.TemporaryDirectory() as out:
            one = timed(*OTSUSEG, "count", photos[0], "--out", out, *model)
            every = timed(*OTSUSEG, "count", folder, "--out", out, *model)
        print(
            f"{name}, {first.width * first.height / 1e6:.0f} megapixels\n"
            f"  decode, find and classify one field: median {statistics.median(seconds):.2f} s, "
            f"slowest {max(seconds):.2f} s\n"
            f"  command on one photo, with start-up and every output: {one.seconds:.2f} s\n"
            f"  command on {len(photos)} photos: {every.seconds / len(photos):.2f} s a field, "
            f"{every.megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
