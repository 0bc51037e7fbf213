"""Time `segment` on NIH cells beside a plain OpenCV loop, alone and in a pool, as whole processes.

With --scale, time `segment` alone on the whole set and on ten times as many links to it.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import OTSUSEG, data_folder, link_cells, timed

from otsuseg.images import find_images

PYTHON_CALL = "import sys, otsuseg; otsuseg.segment(*sys.argv[1:])"
LOOP = [sys.executable, Path(__file__).parent / "baselines" / "opencv_loop.py"]


def compare(source: Path, out: Path, repeats: int) -> None:
    commands = {
        "otsuseg segment": [*OTSUSEG, "segment", source, out],
        "otsuseg.segment()": [sys.executable, "-c", PYTHON_CALL, source, out],
        "OpenCV loop": [*LOOP, source, out],
        "OpenCV loop in a pool": [*LOOP, source, out, "--pool"],
    }
    timings, written = {name: [] for name in commands}, {}
    # Taking turns spreads the machine's slow spells over all of them.
    for _ in range(repeats):
        for name, command in commands.items():
            timings[name].append(timed(*command).seconds)
            written[name] = sum(path.stat().st_size for path in out.rglob("*.*")) / 1e6
            shutil.rmtree(out)
    ours = median(timings["otsuseg segment"])
    for name in commands:
        seconds = median(timings[name])
        print(
            f"  {name:22} {seconds:6.2f} s {seconds / ours:5.2f}x {written[name]:8.2f} MB written"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", action="store_true")
    options = parser.parse_args()
    cells = list(find_images(data_folder() / "nih-cells"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if options.scale:
            for copies in (1, 10):
                source = link_cells(scratch / f"in{copies}", copies=copies)
                run = timed(*OTSUSEG, "segment", source, scratch / f"out{copies}")
                print(
                    f"{len(cells) * copies:,} images: {run.seconds:.1f} s, {run.megabytes:.0f} MB"
                )
            return
        for count in (1, 1000, len(cells)):
            print(f"{count:,} images, median of {options.repeats}:")
            source = link_cells(scratch / f"in{count}", count)
            compare(source, scratch / "out", options.repeats)


if __name__ == "__main__":
    main()
