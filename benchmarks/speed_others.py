"""`validate` beside release 0.1.0, and the other commands: python benchmarks/speed_others.py"""

import sys
import tempfile
from pathlib import Path

from common import OTSUSEG, data_folder, fastest, link_cells, released, show, timed


def report(size, name, words, call, baseline=None):
    commands = {
        "command": [*OTSUSEG, name, *words, "--out", out],
        "Python": [sys.executable, "-c", f"import otsuseg; otsuseg.{name}({call}, out={out!r})"],
    }
    if baseline:
        commands["0.1.0"] = [*baseline, name, *words, "--out", out]
    show(f"{name}, {size}", fastest(commands, writes=Path(out)))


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
    out, earlier = str(scratch / "out"), released(scratch / "0.1.0")
    for count in (1, 1000, 22_037):
        masks = link_masks(scratch / f"masks-{count}", count)
        report(count, "validate", ["--masks", masks], repr(masks), earlier)
    for count in (1000, None):
        cells = str(link_cells(scratch / f"cells-{count}", count))
        report(count or "all", "evaluate", [cells], repr(cells))
    results = [str(scratch / each) for each in "ab"]
    for result in results:
        timed(*OTSUSEG, "evaluate", cells, "--out", result)
    report("all", "compare", results, repr(results))
    cell = str(next(Path(cells).rglob("*.png")))
    report(1, "explain", [cell], repr(cell))
