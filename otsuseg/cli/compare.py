from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, finish, json_option, out_option


@click.command("compare")
@click.argument("runs", type=EXISTING, nargs=-1, required=True)
@click.option(
    "--positive", metavar="LABEL", help="The infected label in a table whose labels do not say."
)
@out_option("comparison", "the tables, figures and page")
@json_option
def command(runs: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Set runs side by side, with paired significance tests.

    Each of RUNS is a run folder, the --out of `evaluate`, or any tool's table with the columns
    file, label and predicted or p_<class>. Pairs that were not scored on the same images get no
    test, and the exit status is then 1.

    \b
    Example:
      otsuseg compare runs/raw runs/segmented other-tool/predictions.csv
    """
    from otsuseg.progress import log
    from otsuseg.reports.comparison_tables import fold_table, pair_table, run_table, settings_table
    from otsuseg.reports.table_formats import markdown_table
    from otsuseg.workflows.compare import compare

    comparison = compare(runs, **options)
    out = comparison.out or Path()
    refused = [pair for pair in comparison.pairs if pair.refused]
    for pair in refused:
        log.warning("No test of %s against %s: %s.", pair.second, pair.first, pair.refused)
    for note in comparison.notes:
        log.warning("%s", note)
    tables = [
        run_table(comparison.runs),
        fold_table(comparison.runs),
        pair_table(comparison.pairs),
        settings_table(comparison.settings),
    ]
    parts = [markdown_table(table) for table in tables if len(table) > 1]
    advice = (
        "Rely on the sign-flip test. McNemar's ignores patients, and finds too many differences."
    )
    text = "\n\n".join([*parts, f"{advice}\nReport: {out / 'comparison.html'}"])
    finish(asdict(comparison), text, as_json=as_json, failed=len(refused))
