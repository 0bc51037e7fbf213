"""Matplotlib figures without pyplot, so that no display or global state is involved."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a8f98"


def new_figure(width: float, height: float) -> Figure:
    """Sized in inches."""
    return Figure(figsize=(width, height), layout="constrained")


def plain(text: str) -> str:
    """Keep a user's text from being read as a formula."""
    return text.replace("$", r"\$")


def figure_bytes(figure: Figure, kind: str = "png", *, dpi: int = 110) -> bytes:
    """The same figure always gives the same bytes. `kind` is png, svg or pdf."""
    buffer = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    # Journals refuse the PDF default of Type 3 fonts.
    settings: Any = {"text.usetex": False, "svg.hashsalt": "otsuseg", "pdf.fonttype": 42}
    # The bundled font lacks CJK glyphs, and says so once for each.
    with warnings.catch_warnings(action="ignore"), matplotlib.rc_context(settings):
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=undated)
    return buffer.getvalue()
