"""What the benchmarks share: the real data, its fixed test side, and timing of whole processes."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path

import psutil

from otsuseg.files import read_table
from otsuseg.images import find_images, read_image

OTSUSEG = [sys.executable, "-m", "otsuseg"]


def data_folder() -> Path:
    if not os.environ.get("OTSUSEG_DATA"):
        sys.exit("Set OTSUSEG_DATA to the folder of real data; see docs/benchmarks.md.")
    return Path(os.environ["OTSUSEG_DATA"]).expanduser()


def held_out_groups(name: str) -> set[str]:
    """The test groups of one set: nih-cells, parasite-masks or bbbc041."""
    rows = read_table(data_folder() / "test-groups.csv", ["set", "group"])
    return {row["group"] for row in rows if row["set"] == name}


def negative_side(folder: Path, *, test: bool) -> list[Path]:
    """Every fourth picture of a negative set, from the first, is its test side."""
    return [path for n, path in enumerate(find_images(folder)) if (n % 4 == 0) == test]


def disputed_cells() -> set[str]:
    return {row["file"] for row in read_table(data_folder() / "nih-disputed.csv", ["file"])}


def tight_crops(name: str):
    """Yield (crop of 1.1 diameters, infected) for each marked cell that is on no test side."""
    return ((crop, infected) for _, crop, infected in tight_crops_by_field(name))


def tight_crops_by_field(name: str):
    """As `tight_crops`, each led by the name of its field."""
    folder, test = data_folder() / name, held_out_groups(name)
    table = folder / ("parasites.csv" if name == "dpdx" else "cells.csv")
    for image, rows in groupby(
        sorted(read_table(table, ["image"]), key=itemgetter("image")), itemgetter("image")
    ):
        pixels = None if image in test else read_image(folder / "images" / image)
        for row in rows if pixels is not None else ():
            x, y, reach = float(row["x"]), float(row["y"]), 1.1 * float(row["radius"])
            left, top = max(0, round(x - reach)), max(0, round(y - reach))
            if row.get("label") not in ("white_cell", "difficult"):
                crop = pixels[top : round(y + reach), left : round(x + reach)].copy()
                yield image, crop, row.get("label") != "uninfected"


def link_cells(folder: Path, count: int | None = None, *, copies: int = 1) -> Path:
    """Class folders of links to ``count`` NIH cells, spread evenly over the patients."""
    files = sorted((data_folder() / "nih-cells").glob("*/*.png"))
    for file in files[:: len(files) // count][:count] if count else files:
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        for copy in range(copies):
            name = file.with_stem(f"{file.stem}-{copy}").name if copy else file.name
            (folder / file.parent.name / name).symlink_to(file)
    return folder


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """Peak resident memory of the process and its children together."""


def timed(*command: object, accept: tuple[int, ...] = (0,)) -> Timing:
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    sampled = 0.0
    while process.poll() is None:
        if time.perf_counter() - sampled > 0.25:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            sampled = time.perf_counter()
        time.sleep(0.005)
    if process.returncode not in accept:
        sys.exit(f"{' '.join(map(str, command))} failed with status {process.returncode}")
    return Timing(time.perf_counter() - start, peak / 2**20)


def fastest(commands: dict[str, list[object]], *, writes: Path, **options) -> dict[str, Timing]:
    """The best of three runs each. Taking turns spreads the machine's slow spells over them all.

    The folder `writes` is removed before every run, so that none reuses another's work.
    """
    timings = {name: [] for name in commands}
    for _ in range(3):
        for name, command in commands.items():
            shutil.rmtree(writes, ignore_errors=True)
            timings[name].append(timed(*command, **options))
    return {name: min(each, key=attrgetter("seconds")) for name, each in timings.items()}


def show(title: object, timings: dict[str, Timing]) -> None:
    """Each beside the first."""
    first = next(iter(timings.values())).seconds
    for name, timing in timings.items():
        figures = (
            f"{timing.seconds:.2f} s ({timing.seconds / first:.2f}x), {timing.megabytes:.0f} MB"
        )
        print(f"{title}, {name}: {figures}", flush=True)


def released(folder: Path) -> list[object]:
    """The command of release 0.1.0, taken from this clone's history."""
    archive = subprocess.check_output(["git", "archive", "9085a5d"], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder)
    return [sys.executable, folder / "cli.py"]
