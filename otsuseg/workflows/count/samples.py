"""Decide which sample each photo belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files import read_table
from otsuseg.files.names import listed_as, path_key, short_names
from otsuseg.files.tables import FILE_NAME, Spellings, is_workbook, parse_number
from otsuseg.files.text import composed, name_key
from otsuseg.images import Image
from otsuseg.progress import log
from otsuseg.smears.pooling import parse_count

_ID = r"( ?(id|no|nr|number|code|name))?"
_RED_CELLS = r"(rbcs?|red (blood )?cells?|erythrocytes?)"
_UNITS = r"per|in|x|x?10\S*+|1e\d++|\d++|m|mio|millions?|[u\u03bc]?l|mm3"
_BY_HAND = r"(manual|reference|microscopy|expert)"
_SHARE = r"(percent(age)?|pct|parasita?emia)"
_COLUMNS = {
    "image": FILE_NAME,
    "sample": Spellings(
        (f"(sample|specimen){_ID}", f"(slide|smear){_ID}", f"(patient|subject){_ID}")
    ),
    "red_cells_per_ul": Spellings(
        (f"{_RED_CELLS}( ?count| concentration)?( ?({_UNITS}))*",),
        suspect=rf"^(?!.*(infect|parasit)).*\b{_RED_CELLS}",
    ),
    "manual_percent": Spellings(
        (
            rf"{_BY_HAND}( ?{_SHARE})+|({_SHARE} )+{_BY_HAND}",
            "manual",
        ),
        suspect=r"\bmanual",
    ),
}


@dataclass(frozen=True)
class Group:
    """The photos that are pooled, by the names that they have in the output."""

    name: str
    photos: dict[str, Path | Image]
    red_cells_per_ul: float | None = None
    manual_percent: float | None = None
    columns: dict[str, str] = field(default_factory=dict)
    is_control: bool = False


def group_photos(
    photos: Sequence[Path], *, sheet: Path | None = None, pattern: str | None = None
) -> list[Group]:
    """Group by the sheet, by the pattern, or else by folder. A sheet or pattern must cover all."""
    if sheet and pattern:
        raise UsageError("give either --samples or --sample-pattern, not both")
    photos = [Path(os.path.abspath(photo)) for photo in photos]
    facts: dict[str, dict[str, Any]] = {}
    if sheet:
        names, facts = _from_sheet(photos, sheet)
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
    return [Group(name, by_name(paths), **facts.get(name, {})) for name, paths in groups.items()]


def by_name(photos: Sequence[Path]) -> dict[str, Path | Image]:
    return {name: path for path, name in short_names(photos).items()}


def _from_pattern(photos: Sequence[Path], pattern: str) -> list[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise UsageError(f"--sample-pattern is not a regular expression: {error}") from error
    matches = (compiled.search(composed(photo.name)) for photo in photos)
    return [match[1 if compiled.groups else 0] if match else "" for match in matches]


def _from_sheet(photos: Sequence[Path], sheet: Path) -> tuple[list[str], dict[str, dict[str, Any]]]:
    samples, spellings, rows = defaultdict(set), dict[str, str](), defaultdict(list)
    for row in read_table(sheet, ["image", "sample"], spellings=_COLUMNS, as_titled=True):
        name = spellings.setdefault(name_key(row["sample"]), row["sample"])
        samples[path_key(row["image"])].add(name)
        rows[composed(name)].append(row)
    names, unused = [], set(samples)
    for photo in photos:
        key = listed_as(photo, samples)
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
    rows.pop("", None)
    _check_percent_cells(sheet, [row.get("manual_percent", "") for row in chain(*rows.values())])
    return names, {name: _facts(sheet, name, own) for name, own in rows.items()}


def _facts(sheet: Path, sample: str, rows: list[dict[str, str]]) -> dict[str, Any]:
    """What a sample's rows say of it. One row is enough for each fact."""
    texts = {key: list(dict.fromkeys(row[key] for row in rows if row[key])) for key in rows[0]}
    facts: dict[str, Any] = {}
    for key, parse, what in (
        ("red_cells_per_ul", parse_count, "red-cell count"),
        ("manual_percent", _percentage, "manual percentage"),
    ):
        try:
            values = set(map(parse, texts.get(key, ())))
        except (ValueError, UsageError) as error:
            raise OtsusegError(
                f"{sheet}: {few(map(repr, texts[key]))} of {sample} is not a possible {what}"
            ) from error
        if len(values) > 1:
            raise OtsusegError(f"{sheet} gives {sample} two different {what}s")
        facts[key] = values.pop() if values else None
    others = {key: "; ".join(own) for key, own in texts.items() if key and key not in _COLUMNS}
    return facts | {"columns": others}


def _percentage(text: str) -> float | None:
    if re.fullmatch(r"(?i)n/?a|nan|nd|-", text):
        return None
    if not 0 <= (value := parse_number(text.removesuffix("%"))) <= 100:
        raise ValueError(text)
    return value


def _check_percent_cells(sheet: Path, texts: list[str]) -> None:
    numbers = [float(text) for text in texts if re.fullmatch(r"\d+\.?\d*(e-\d+)?", text)]
    if is_workbook(sheet) and 0 < max(numbers, default=0) <= 1:
        from otsuseg.files.workbooks import may_have_percent_cells

        if may_have_percent_cells(sheet):
            raise OtsusegError(
                f"{sheet}: a manual percentage of {max(numbers):g} could be shown as "
                f"{max(numbers):.2%}; save the sheet as CSV, which keeps what is shown"
            )
