"""Decide which sample each photo belongs to."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files import read_table
from otsuseg.files.tables import FILE_NAME, Spellings
from otsuseg.files.text import composed, name_key
from otsuseg.progress import log
from otsuseg.smears.pooling import checked_count

_ID = r"( ?(id|no|nr|number|code|name))?"
_RED_CELLS = r"(rbcs?|red (blood )?cells?|erythrocytes?)"
_UNITS = r"per|in|x|x?10\S*+|1e\d++|\d++|m|mio|millions?|[u\u03bc]?l|mm3"
_COLUMNS = {
    "image": FILE_NAME,
    "sample": Spellings(
        (f"(sample|specimen){_ID}", f"(slide|smear){_ID}", f"(patient|subject){_ID}")
    ),
    "red_cells_per_ul": Spellings(
        (f"{_RED_CELLS}( ?count| concentration)?( ?({_UNITS}))*",),
        suspect=rf"^(?!.*(infect|parasit)).*\b{_RED_CELLS}",
    ),
}


@dataclass(frozen=True)
class Sample:
    """The photos that are pooled, by the names that they have in the output."""

    name: str
    photos: dict[str, Path]
    red_cells_per_ul: float | None = None


def group_photos(
    photos: Sequence[Path], *, sheet: Path | None = None, pattern: str | None = None
) -> list[Sample]:
    """Group by the sheet, by the pattern, or else by folder. A sheet or pattern must cover all."""
    if sheet and pattern:
        raise UsageError("give either --samples or --sample-pattern, not both")
    photos = [Path(os.path.abspath(photo)) for photo in photos]
    counts: dict[str, float] = {}
    if sheet:
        names, counts = _from_sheet(photos, sheet)
    elif pattern:
        names = _from_pattern(photos, pattern)
    else:
        folders = short_names([photo.parent for photo in photos])
        names = [folders[photo.parent] for photo in photos]
    if missed := [photo.name for photo, name in zip(photos, names, strict=True) if not name]:
        raise UsageError(f"{sheet or pattern} gives no sample for {few(missed)}")
    groups = defaultdict(list)
    for photo, name in zip(photos, names, strict=True):
        groups[composed(name)].append(photo)
    return [
        Sample(name, {short: path for path, short in short_names(paths).items()}, counts.get(name))
        for name, paths in groups.items()
    ]


def short_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Name each path by the fewest of its last parts that tell it from the others."""
    endings = {path: _endings(path) for path in paths}
    uses = Counter(ending for own in endings.values() for ending in own)
    return {path: next((e for e in own if uses[e] == 1), own[-1]) for path, own in endings.items()}


def _endings(path: PurePath) -> list[str]:
    return [PurePath(*path.parts[-n:]).as_posix() for n in range(1, len(path.parts) + 1)]


def _from_pattern(photos: Sequence[Path], pattern: str) -> list[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise UsageError(f"--sample-pattern is not a regular expression: {error}") from error
    matches = (compiled.search(composed(photo.name)) for photo in photos)
    return [match[1 if compiled.groups else 0] if match else "" for match in matches]


def _from_sheet(photos: Sequence[Path], sheet: Path) -> tuple[list[str], dict[str, float]]:
    samples, spellings = defaultdict(set), dict[str, str]()
    counts: dict[str, float] = {}
    for row in read_table(sheet, ["image", "sample"], spellings=_COLUMNS):
        name = spellings.setdefault(name_key(row["sample"]), row["sample"])
        samples[name_key(str(PurePosixPath(row["image"].replace("\\", "/"))))].add(name)
        if name and (text := row.get("red_cells_per_ul")):
            count = _red_cell_count(text, sheet)
            if counts.setdefault(composed(name), count) != count:
                raise OtsusegError(f"{sheet} gives {name} two different red-cell counts")
    names, unused = [], set(samples)
    for photo in photos:
        # The longest path decides, since cameras reuse names from one folder to the next.
        keys = [name_key(ending) for ending in (*reversed(_endings(photo)), photo.stem)]
        key = next((key for key in keys if key in samples), "")
        found = sorted(samples.get(key, {""}))
        if len(found) > 1:
            raise OtsusegError(
                f"{sheet} gives several samples for {photo.name} ({few(found)}); "
                "write the folder before the name"
            )
        names.append(found[0])
        unused.discard(key)
    if unused:
        log.warning("%s lists photos that were not given: %s", sheet, few(sorted(unused)))
    return names, counts


def _red_cell_count(text: str, sheet: Path) -> float:
    # Two groups of three digits are thousands in any language; a single comma is a decimal one.
    grouped = re.fullmatch(r"\d{1,2}([\s,.']\d{3}){2}", text)
    try:
        return checked_count(float(re.sub(r"\D", "", text) if grouped else text.replace(",", ".")))
    except (ValueError, UsageError) as error:
        raise OtsusegError(
            f"{sheet}: {text!r} in the column of red cells is not a possible count"
        ) from error
