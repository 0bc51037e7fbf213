"""Which output name each input gets: its own stem, unless a neighbour has that stem too."""

import os
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

from otsuseg.images import find_images


def named_sources(source: Path) -> Iterator[tuple[str, str]]:
    """Yield each picture's path relative to the input folder, and its output's, without suffix."""
    if not source.is_dir():
        neighbours = {source.name, *pictures_in(source.parent)}
        yield source.name, dict(output_stems(sorted(neighbours)))[source.name]
        return
    # Strings, and one folder at a time: Path objects for a whole data set are slow and large.
    parts = (os.path.split(path) for path in find_images(source))
    for folder, group in groupby(parts, key=lambda pair: pair[0]):
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(source).parts)
        for name, stem in output_stems([name for _, name in group]):
            yield prefix + name, prefix + stem


def pictures_in(folder: Path) -> list[str]:
    """The names of the pictures that lie directly in `folder`."""
    if not folder.is_dir():
        return []
    subfolders = [Path(entry) for entry in os.scandir(folder) if entry.is_dir()]
    return [path.name for path in find_images(folder, exclude=subfolders)]


def output_stems(names: list[str]) -> Iterator[tuple[str, str]]:
    """Pair one folder's file names with stems that differ even where case is ignored.

    Of `a.png` and `a.jpg`, the first keeps the stem `a` and the second gets `a.jpg`.
    """
    shared = {a for a, b in pairwise(sorted(_stem(name).casefold() for name in names)) if a == b}
    renamed = {}
    if shared:
        taken = {_stem(name).casefold() for name in names} - shared
        clashing = (name for name in names if _stem(name).casefold() in shared)
        for name in sorted(clashing):
            stem = name.removesuffix(".png")
            while stem.casefold() in taken:
                stem += "_"
            taken.add(stem.casefold())
            renamed[name] = stem
    return ((name, renamed.get(name) or _stem(name)) for name in names)


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name
