"""Results in a notebook: a short table, and a DataFrame."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from otsuseg.errors import OtsusegError

ROWS_SHOWN = 10


def text_table(titles: Sequence[str], rows: Sequence[Sequence[object]], *, more: str = "") -> str:
    lines, note = _shortened(titles, rows, more)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines]
    return "\n".join([*table, note]).rstrip()


def html_table(titles: Sequence[str], rows: Sequence[Sequence[object]], *, more: str = "") -> str:
    lines, note = _shortened(titles, rows, more)
    tags = ["th"] + ["td"] * len(lines)
    body = "".join(
        "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in line) + "</tr>"
        for line, tag in zip(lines, tags, strict=False)
    )
    return f"<table>{body}</table>{note}"


def data_frame(rows: Iterable[Any], columns: Sequence[str] | None = None) -> Any:
    try:
        import pandas
    except ImportError as error:
        raise OtsusegError("a DataFrame needs pandas: pip install pandas") from error
    return pandas.DataFrame(list(rows), columns=columns)


def _shortened(
    titles: Sequence[str], rows: Sequence[Sequence[object]], more: str
) -> tuple[list[list[str]], str]:
    lines = [["" if v is None else str(v) for v in row] for row in (titles, *rows[:ROWS_SHOWN])]
    hidden = len(rows) - ROWS_SHOWN
    return lines, (more or f"and {hidden:,} more") if hidden > 0 else ""
