"""What the benchmarks share: the real data, its fixed test side, and timing of whole processes."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from otsuseg.files import read_table

OTSUSEG = [sys.executable, "-m", "otsuseg"]


def data_folder() -> Path:
    if not os.environ.get("OTSUSEG_DATA"):
        sys.exit("Set OTSUSEG_DATA to the folder of real data; see docs/benchmarks.md.")
    return Path(os.environ["OTSUSEG_DATA"]).expanduser()


def held_out_groups(name: str) -> set[str]:
    """The test groups of one set: nih-cells, parasite-masks or bbbc041."""
    rows = read_table(data_folder() / "test-groups.csv", ["set", "group"])
    return {row["group"] for row in rows if row["set"] == name}


def disputed_cells() -> set[str]:
    return {row["file"] for row in read_table(data_folder() / "nih-disputed.csv", ["file"])}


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
