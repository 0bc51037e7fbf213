"""Several explanations as one figure, a journal's page wide."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from otsuseg.explanations.explainer import Explanation
from otsuseg.explanations.facts import Facts, percent_text
from otsuseg.reports.explanation import METHOD_TITLES, panels
from otsuseg.reports.figures import figure_bytes, new_figure
from otsuseg.reports.journal import PAGE, journal_style, label

_COLUMNS = 6
_MARGIN = 0.25


def spread_over_verdicts(facts: Sequence[Facts], count: int) -> list[int]:
    """Rows to show, chosen by a rule so that the sheet is no pick of the best.

    Verdicts share the places equally, and each one's cells are evenly spaced by probability.
    """
    ranked: dict[str, list[int]] = {}
    for row in sorted(range(len(facts)), key=lambda n: (facts[n].label, -facts[n].probability)):
        ranked.setdefault(facts[row].label, []).append(row)
    in_turn = [row for turn in zip_longest(*ranked.values()) for row in turn if row is not None]
    places = [facts[row].label for row in in_turn[:count]]
    return [
        rows[rank]
        for verdict, rows in ranked.items()
        for rank in np.linspace(0, len(rows) - 1, places.count(verdict)).round().astype(int)
    ]


def contact_sheet(explanations: Sequence[Explanation], kinds: Sequence[str]) -> dict[str, bytes]:
    """By kind of file. Each cell is a numbered column; no file's name is printed."""
    columns, bands = min(_COLUMNS, len(explanations)), -(-len(explanations) // _COLUMNS)
    side = (PAGE - _MARGIN) / _COLUMNS
    titles = ("Picture", "Otsu outline", METHOD_TITLES[explanations[0].method])
    with journal_style():
        figure = new_figure(_MARGIN + columns * side, bands * (3 * side + 0.35))
        figure.get_layout_engine().set(w_pad=0.02, h_pad=0.02, wspace=0, hspace=0)  # type: ignore[union-attr, call-arg]
        for number, explanation in enumerate(explanations):
            band, column = divmod(number, _COLUMNS)
            for row, panel in enumerate(panels(explanation).values()):
                axes = figure.add_subplot(
                    3 * bands, columns, (3 * band + row) * columns + column + 1
                )
                axes.imshow(_squared(panel), interpolation="none")
                axes.set(xticks=[], yticks=[], frame_on=False)
                if column == 0:
                    axes.set_ylabel(label(titles[row], 14))
                if row == 0:
                    axes.set_title(_title(number + 1, explanation.facts), size=7, pad=3)
        return {kind: figure_bytes(figure, kind, dpi=300) for kind in kinds}


def _title(number: int, facts: Facts) -> str:
    chance = percent_text(facts.probability).replace("over ", ">").replace("under ", "<")
    about = "P" if facts.threshold is None else "P(infected)"
    return f"{label(f'{number}. {facts.label}', 18)}\n{about} {chance}"


def _squared(panel: np.ndarray) -> np.ndarray:
    spare = [max(panel.shape[:2]) - length for length in panel.shape[:2]]
    return np.pad(panel, [*((each // 2, each - each // 2) for each in spare), (0, 0)])
