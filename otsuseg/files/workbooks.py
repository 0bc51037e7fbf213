"""Excel and OpenDocument workbooks, as the text that their cells show."""

import re
import zipfile
from datetime import datetime
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from otsuseg.errors import OtsusegError
from otsuseg.files.text import MAX_TEXT_BYTES


def read_sheets(path: Path) -> list[list[list[str]]]:
    """Each sheet's rows."""
    try:
        size = path.stat().st_size
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        if size > MAX_TEXT_BYTES:
            raise OtsusegError(f"{path}: unpacks to over the limit of {MAX_TEXT_BYTES // 2**20} MB")
        with CalamineWorkbook.from_path(path) as book:
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in book.sheet_names
            )
            return [[list(map(_text, row)) for row in rows] for rows in sheets]
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise OtsusegError(f"{path}: not a readable workbook: {error}") from error


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # Patient 12 is stored as 12.0.
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def may_have_percent_cells(path: Path) -> bool:
    """Such a cell shows 1.2% and stores 0.012, and the reader does not tell which they are."""
    if not zipfile.is_zipfile(path):
        return True
    signs = {
        "xl/styles.xml": rb'<xf [^>]*numFmtId="(9|10)"|formatCode="[^"]*%',
        "xl/styles.bin": rb"",
        "content.xml": rb'value-type="percentage"',
    }
    with zipfile.ZipFile(path) as archive:
        present = signs.keys() & set(archive.namelist())
        return any(re.search(signs[name], archive.read(name)) for name in present)
