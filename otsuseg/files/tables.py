"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from otsuseg.errors import OtsusegError
from otsuseg.files.atomic import atomic_file
from otsuseg.files.text import read_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_ABOVE_HEADER = 20


@contextmanager
def csv_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Sequence[object]], None]]:
    """Give a function that writes one row; the file appears when the block ends well."""
    with (
        atomic_file(path) as file,
        io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="") as text,
    ):
        write_row = row_writer(text)
        write_row(header)
        yield write_row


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


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with csv_writer(path, header) as write_row:
        for row in rows:
            write_row(row)


def read_table(
    path: Path, required: Sequence[str], *, aliases: Mapping[str, str] | None = None
) -> list[dict[str, str]]:
    """Rows as dictionaries with lower-case keys, without blank rows or padding.

    The header is the first row that holds every ``required`` column under commas, semicolons or
    tabs. ``aliases`` maps other spellings of a column to the name that is returned.
    """
    text = read_text(path)
    aliases = aliases or {}
    try:
        for delimiter in ",;\t":
            rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for cells in islice(rows, _ROWS_ABOVE_HEADER):
                names = ["_".join(cell.lower().split()) for cell in cells]
                header = [name if name in required else aliases.get(name, name) for name in names]
                if set(required) <= set(header):
                    return _records(path, header, rows, required)
    except csv.Error as error:
        raise OtsusegError(f"{path}: not a readable CSV file: {error}") from error
    raise OtsusegError(f"{path}: no header row with the columns {', '.join(required)}")


def _records(
    path: Path, header: list[str], rows: Iterable[list[str]], required: Sequence[str]
) -> list[dict[str, str]]:
    for name in required:
        if header.count(name) > 1:
            raise OtsusegError(f"{path}: more than one column could be the {name}; keep one")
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
