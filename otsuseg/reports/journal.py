"""Figures at the size at which a journal prints them, each saved as SVG and PDF."""

import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from otsuseg.files import write_bytes
from otsuseg.reports.figure_files import KINDS, figure_files
from otsuseg.reports.figures import BLUE, ORANGE, figure_bytes, new_figure, plain
from otsuseg.reports.page import data_url

COLUMN, PAGE = 3.35, 6.9
"""Inches: 85 and 175 mm."""
LINE = 0.16
"""Inches for one line of a legend."""

# Okabe and Ito's colours. The dashes tell lines apart in grey print.
_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.", (0, (1, 1)))
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=_COLOURS * len(_DASHES), linestyle=_DASHES * len(_COLOURS)),
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
}


@contextmanager
def journal_style() -> Iterator[None]:
    """Draw and save within this. A notebook's own style is set aside."""
    # The bundled font lacks CJK glyphs, and says so once for each.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        yield


def column_figure(height: float, width: float = COLUMN) -> tuple[Figure, Axes]:
    figure = new_figure(width, height)
    return figure, figure.subplots()


def legend_below(figure: Figure, *, columns: int = 1) -> None:
    """Outside the axes, where it can hide nothing. The figure grows to hold it."""
    legend = figure.legend(loc="outside lower center", ncols=columns)
    lines = sum(text.get_text().count("\n") + 1 for text in legend.get_texts())
    figure.set_figheight(figure.get_figheight() + LINE * -(-lines // columns))


def label(name: str, width: int = 24) -> str:
    """A user's name, wrapped. Matplotlib leaves one that starts with _ out of a legend."""
    text = textwrap.fill(name.encode("utf-8", "replace").decode(), width)
    return plain(f" {text}" if text.startswith("_") else text)


def write_figures(folder: Path, figures: Mapping[str, Figure | None]) -> dict[str, str]:
    """Write those that exist under ``figures/``, and return an address of each for a page."""
    addresses = {}
    for name, figure in figures.items():
        if figure is not None:
            for kind, file in zip(KINDS, figure_files(name), strict=True):
                write_bytes(folder / file, content := figure_bytes(figure, kind, dpi=300))
                figure.set_layout_engine("none")  # Laying it out again would double the time.
                if kind == "svg":
                    addresses[name] = data_url(content, "image/svg+xml")
    return addresses
