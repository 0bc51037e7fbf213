"""The `correct` command."""

from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, finish, json_option, photos_option
from otsuseg.cli.count import sample_lines


@click.command("correct")
@click.argument("results", type=EXISTING)
@click.argument("labels", metavar="FILE", type=EXISTING)
@click.option(
    "--every", is_flag=True, help="In files that otsuseg wrote, unchanged labels are yours too."
)
@click.option("--confirm", is_flag=True, help="Mark the samples that FILE names as reviewed.")
@photos_option
@json_option
def command(results: Path, labels: Path, as_json: bool, **options: Any) -> None:
    """Apply your labels to the results of `count`.

    FILE is a table with the columns image, x, y and label, an edited cells.csv or review.csv,
    a LabelMe file, or a folder of LabelMe files or of sorted crops.

    \b
    Example:
      otsuseg correct study/ study/review.csv
    """
    from otsuseg.workflows.correct import correct

    result = correct(results, labels, **options)
    lines = [f"Cells labelled: {result.labelled:,}, of which {result.changed:,} changed."]
    if result.passed_over:
        hint = "" if options["every"] else " If you checked those too, add --every."
        lines.append(f"Passed over, as unchanged or unlabelled: {result.passed_over:,}.{hint}")
    finish(result.summary(), "\n".join(lines + sample_lines(result.summaries)), as_json=as_json)
