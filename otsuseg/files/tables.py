"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import codecs
import csv
import io
import math
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import SpooledTemporaryFile

from otsuseg.errors import OtsusegError
from otsuseg.files.atomic import atomic_file
from otsuseg.files.text import name_key, read_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_ABOVE_HEADER = 20


@dataclass(frozen=True)
class Spellings:
    """How people title one column, as regular expressions over lower-case words."""

    usual: tuple[str, ...]
    """The best first."""
    suspect: str = "(?!)"
    """Found in a title that is not understood, it makes that an error."""


FILE_NAME = Spellings((r"(image|img|photo|picture|file|field)s?( ?(file ?)?(name|id|path))?|path",))


@contextmanager
def csv_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Sequence[object]], None]]:
    """Give a function that writes one row; the file appears when the block ends well."""
    with SpooledTemporaryFile(2**24) as rows:
        text = io.TextIOWrapper(rows, "utf-8", "backslashreplace", newline="")
        write_row = row_writer(text)
        write_row(header)
        yield write_row
        text.detach()
        rows.seek(0)
        with atomic_file(path) as file:
            file.write(byte_order_mark(iter(lambda: rows.read(2**20), b"")))
            rows.seek(0)
            shutil.copyfileobj(rows, file)


def byte_order_mark(content: Iterable[bytes]) -> bytes:
    """Excel needs it to read UTF-8. Plain ASCII goes without, since scripts trip over it."""
    return b"" if all(piece.isascii() for piece in content) else codecs.BOM_UTF8


def row_writer(stream: io.TextIOBase) -> Callable[[Sequence[object]], None]:
    """Rows for an open stream. Text that a spreadsheet would run gets a leading apostrophe."""
    writer = csv.writer(stream, lineterminator="\n")

    def write_row(row: Sequence[object]) -> None:
        writer.writerow(
            [
                f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
                for cell in row
            ]
        )

    return write_row


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    """Rows as a CSV file holds them, without its byte-order mark."""
    text = io.StringIO()
    write_row = row_writer(text)
    for row in rows:
        write_row(row)
    return text.getvalue().encode("utf-8", "backslashreplace")


def csv_content(rows: Iterable[Sequence[object]]) -> bytes:
    lines = csv_lines(rows)
    return byte_order_mark([lines]) + lines


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with csv_writer(path, header) as write_row:
        for row in rows:
            write_row(row)


def read_table(
    path: Path,
    required: Sequence[str],
    *,
    spellings: Mapping[str, Spellings] | None = None,
    as_titled: bool = False,
) -> list[dict[str, str]]:
    """Rows of a CSV file or workbook, as dictionaries, without blank rows or padding.

    The header is the first row that holds every ``required`` column, under commas, semicolons or
    tabs or on any sheet. Keys are in lower case with underscores, or else those of ``spellings``.
    ``as_titled`` leaves the other columns' titles as they were typed.
    """
    spellings = spellings or {}
    try:
        for rows in _readings(path):
            for cells in islice(rows, _ROWS_ABOVE_HEADER):
                header = _named(cells, required, spellings)
                if set(required) <= set(header):
                    _check_header(path, cells, header, required, spellings)
                    if as_titled:
                        pairs = zip(header, cells, strict=True)
                        header = [key if key in spellings else _plain(own) for key, own in pairs]
                    return _records(path, header, rows)
    except csv.Error as error:
        raise OtsusegError(f"{path}: not a readable CSV file: {error}") from error
    raise OtsusegError(f"{path}: no header row with the columns {', '.join(required)}")


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _readings(path: Path) -> Iterator[Iterator[list[str]]]:
    if is_workbook(path):
        from otsuseg.files.workbooks import read_sheets

        yield from map(iter, read_sheets(path))
        return
    text = read_text(path)
    for delimiter in ",;\t":
        yield csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _words(title: str) -> str:
    """Without units, punctuation or case: `RBC count (10^6/µL)` is `rbc count`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", name_key(title))))


def _named(
    cells: list[str], required: Sequence[str], spellings: Mapping[str, Spellings]
) -> list[str]:
    """Of several columns that could be one of ours, those with the best spelling are."""
    header = ["_".join(cell.lower().split()) for cell in cells]
    titles = [_words(cell) for cell in cells]
    for name in dict.fromkeys([*required, *spellings]):
        usual = spellings[name].usual if name in spellings else ()
        for pattern in () if name in header else (re.escape(_words(name)), *usual):
            free = (n for n, key in enumerate(header) if key not in (*required, *spellings))
            if places := [n for n in free if re.fullmatch(pattern, titles[n])]:
                header = [name if n in places else key for n, key in enumerate(header)]
                break
    return header


def _check_header(
    path: Path,
    cells: list[str],
    header: list[str],
    required: Sequence[str],
    spellings: Mapping[str, Spellings],
) -> None:
    for name in {*required, *spellings}:
        if header.count(name) > 1:
            raise OtsusegError(f"{path}: more than one column could be the {name}; keep one")
    others = [cell for cell, key in zip(cells, header, strict=True) if key not in spellings]
    for name in sorted(spellings.keys() - set(header)):
        for cell in others:
            if re.search(spellings[name].suspect, _words(cell)):
                raise OtsusegError(
                    f"{path}: the column {cell!r} may be meant as {name}; give it that name, "
                    "or one that is less like it"
                )


def _records(path: Path, header: list[str], rows: Iterable[list[str]]) -> list[dict[str, str]]:
    records = []
    for row in rows:
        cells = [_plain(cell) for cell in row]
        if any(cells[len(header) :]):
            raise OtsusegError(f"{path}: the row {cells} has more cells than the header")
        if any(cells):
            cells += [""] * (len(header) - len(cells))
            records.append(dict(zip(header, cells, strict=False)))
    return records


def _plain(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell


def parse_number(text: str) -> float:
    """With a decimal point or comma. `ValueError` for anything that is no finite number."""
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    raise ValueError(f"{text!r} is not a number")
