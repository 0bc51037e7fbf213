"""The tables, figures and page of ``compare``."""

from collections.abc import Mapping
from pathlib import Path

from otsuseg.files import write_bytes, write_csv, write_text
from otsuseg.reports import comparison_tables as tables
from otsuseg.reports.comparison_figures import accuracies, differences, heat_map, roc_curves
from otsuseg.reports.figure_files import figure_files
from otsuseg.reports.figures import figure_bytes
from otsuseg.reports.journal import journal_style, write_figures
from otsuseg.reports.page import render_page
from otsuseg.reports.table_formats import (
    LATEX_PREAMBLE,
    Table,
    latex_table,
    latex_text,
    markdown_table,
    markdown_text,
)
from otsuseg.scoring.pairs import Pair
from otsuseg.scoring.predictions import Predictions

FILES = (
    *(f"comparison.{kind}" for kind in ("csv", "json", "html", "md", "tex")),
    *("pairs.csv", "settings.csv", "heatmap.png"),
    *figure_files("accuracy", "differences", "roc", "heatmap"),
)
_MAIN_CAPTION = (
    "Test results, with 95% intervals over {0} in brackets. p is for accuracy against the "
    "first row, from an exact sign-flip test over {0} with Holm's adjustment for all pairs."
)
_PAIRS_CAPTION = (
    "Paired tests. Differences are in percentage points of accuracy. Rely on the sign-flip test "
    "over {0}, which Holm's method adjusts for the number of pairs. McNemar's test takes "
    "cells as independent, and so finds differences too readily. DeLong's is of ROC-AUC, over "
    "{0}. The t-test is of accuracy by fold."
)


def write_comparison(
    folder: Path,
    scored: Mapping[str, Predictions],
    runs: tables.Runs,
    pairs: list[Pair],
    settings: tables.Runs,
    notes: list[str],
) -> None:
    """Everything in ``FILES`` but the JSON."""
    differing = tables.settings_table(settings)
    known = {each.has_patients for each in scored.values()}
    unit = "patients where known" if len(known) > 1 else "patients" if True in known else "images"
    captioned: dict[str, Table] = {
        _MAIN_CAPTION.format(unit): tables.manuscript_table(runs, pairs),
        "Mean ± standard deviation over folds.": tables.fold_table(runs),
        _PAIRS_CAPTION.format(unit): tables.pair_table(pairs),
        "Settings that differ between the runs.": differing,
    }
    captioned = {caption: table for caption, table in captioned.items() if len(table) > 1}
    markdown = [f"{caption}\n\n{markdown_table(table)}\n" for caption, table in captioned.items()]
    remarks = [f"Note: {markdown_text(note)}\n" for note in notes]
    write_text(folder / "comparison.md", "\n".join([*markdown, *remarks]))
    latex = [f"{latex_table(table, caption)}\n" for caption, table in captioned.items()]
    comments = [f"% {latex_text(note)}\n" for note in notes]
    write_text(folder / "comparison.tex", "\n".join([LATEX_PREAMBLE, *latex, *comments]))
    for name, records in (
        ("comparison.csv", tables.run_records(runs, pairs)),
        ("pairs.csv", tables.pair_records(pairs)),
    ):
        write_csv(folder / name, list(records[0]), (list(each.values()) for each in records))
    write_csv(folder / "settings.csv", differing[0], differing[1:])

    with journal_style():
        overview = heat_map(runs)
        write_bytes(folder / "heatmap.png", figure_bytes(overview, dpi=200))
        figures = {
            "accuracy": accuracies(runs),
            "differences": differences(pairs),
            "roc": roc_curves(scored, runs),
            "heatmap": overview,
        }
        pictures = write_figures(folder, figures)
    page = render_page(
        "comparison.html",
        tables=captioned | {"Size and speed.": tables.run_table(runs)},
        notes=notes,
        refused=[pair for pair in pairs if pair.refused],
        pictures=pictures,
    )
    write_text(folder / "comparison.html", page)
