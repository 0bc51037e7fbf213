"""The commands without a baseline, as whole processes: python benchmarks/speed_others.py"""

import sys
import tempfile
from pathlib import Path

from common import OTSUSEG, data_folder, link_cells, timed


def report(size, name, words, call):
    command = timed(*OTSUSEG, name, *words)
    python = timed(sys.executable, "-c", f"import otsuseg; otsuseg.{name}({call})")
    print(
        f"{name}, {size}: {command.seconds:.2f} s; from Python {python.seconds:.2f} s", flush=True
    )


def link_masks(folder, count):
    """``count`` crops with their masks, by going round the 235 that there are."""
    for kind in ("images", "masks"):
        files = sorted((data_folder() / "parasite-crops" / kind).glob("*.png"))
        (folder / kind).mkdir(parents=True)
        for number in range(count):
            (folder / kind / f"{number}.png").symlink_to(files[number % len(files)])
    return str(folder / "masks")


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    for count in (1, 1000, 22_037):
        masks, out = (
            link_masks(scratch / f"masks-{count}", count),
            str(scratch / f"validation-{count}"),
        )
        report(count, "validate", ["--masks", masks, "--out", out], f"{masks!r}, out={out!r}")
    for count in (1000, None):
        cells, out = str(link_cells(scratch / f"cells-{count}", count)), str(scratch / f"{count}")
        report(count or "all", "evaluate", [cells, "--out", out], f"{cells!r}, out={out!r}")
    otherwise = str(scratch / "again")
    timed(*OTSUSEG, "evaluate", cells, "--out", otherwise)
    report("all", "compare", [out, otherwise], f"{[out, otherwise]!r}")
    cell, out = str(next(Path(cells).rglob("*.png"))), str(scratch / "why")
    report(1, "explain", [cell, "--out", out], f"{cell!r}, out={out!r}")
