from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, finish, json_option, out_option


@click.command("compare")
@click.argument("runs", type=EXISTING, nargs=-1, required=True)
@out_option("comparison", "the tables and the page")
@json_option
def command(runs: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Set runs side by side, with paired significance tests.

    Each of RUNS is a run folder or the --out of `evaluate`. Pairs that were not scored on the same
    images get no test, and the exit status is then 1.

    \b
    Example:
      otsuseg compare runs/raw runs/segmented
    """
    from otsuseg.progress import log
    from otsuseg.reports.comparison_tables import pair_table, run_table
    from otsuseg.workflows.compare import compare

    comparison = compare(runs, **options)
    out = comparison.out or Path()
    refused = [pair for pair in comparison.pairs if pair.refused]
    for pair in refused:
        log.warning("No test of %s against %s: %s.", pair.second, pair.first, pair.refused)
    tables = [run_table(comparison.runs), pair_table(comparison.pairs)]
    parts = [_markdown(table) for table in tables if len(table) > 1]
    text = "\n\n".join([*parts, f"Report: {out / 'comparison.html'}"])
    finish(asdict(comparison), text, as_json=as_json, failed=len(refused))


def _markdown(table: list[list[str]]) -> str:
    """Aligned for the terminal, and ready to paste into a manuscript."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rows = [table[0], ["-" * width for width in widths], *table[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
