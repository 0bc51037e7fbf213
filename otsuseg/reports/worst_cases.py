"""The images on which the segmentation agrees least with the reference."""

import textwrap
from collections.abc import Iterable

import numpy as np
from matplotlib.lines import Line2D

from otsuseg.images import Image, Mask
from otsuseg.reports.figures import figure_bytes, new_figure, plain
from otsuseg.reports.segmentation import fit

_COLUMNS = 4
_SIDE = 480
_OUTLINES = {"reference": "#00b050", "predicted": "#ffb000"}


def worst_cases_png(cases: Iterable[tuple[str, float, Image, Mask, Mask]], *, count: int) -> bytes:
    """Draw `count` cases, each a name, Dice, image, reference mask and predicted mask."""
    rows, columns = max(1, -(-count // _COLUMNS)), min(max(count, 1), _COLUMNS)
    figure = new_figure(3.2 * columns, 3.5 * rows + 0.4)
    for place, (name, dice, image, *masks) in enumerate(cases, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(fit(image, _SIDE))
        for mask, color in zip(masks, _OUTLINES.values(), strict=True):
            # The frame closes outlines at the picture's edge.
            framed = np.pad(fit(mask.astype(np.float32), _SIDE), 1)
            if framed.max() > 0.5:
                ys, xs = (np.arange(length) - 1 for length in framed.shape)
                axes.contour(xs, ys, framed, [0.5], colors=color, linewidths=1.2)
        printable = name.encode("utf-8", "replace").decode()[-80:]
        axes.set_title(plain(f"{textwrap.fill(printable, 40)}\nDice {dice:.2f}"), fontsize=8)
        axes.set_axis_off()
    keys = [Line2D([], [], color=color, label=label) for label, color in _OUTLINES.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    return figure_bytes(figure)
