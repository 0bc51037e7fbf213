"""Matplotlib figures without pyplot, so that no display or global state is involved."""

import io
import warnings

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a8f98"


def new_figure(width: float, height: float) -> Figure:
    """Sized in inches."""
    return Figure(figsize=(width, height), layout="constrained")


def plain(text: str) -> str:
    """Keep a user's text from being read as a formula."""
    return text.replace("$", r"\$")


def figure_png(figure: Figure, *, dpi: int = 110) -> bytes:
    buffer = io.BytesIO()
    # The bundled font lacks CJK glyphs, and says so once for each.
    with warnings.catch_warnings(action="ignore"), matplotlib.rc_context({"text.usetex": False}):
        figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()
