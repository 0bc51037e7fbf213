"""The `count` command."""

from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, PATH, finish, json_option, model_option, out_option


@click.command("count")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=EXISTING)
@model_option
@out_option("count-results", "the report, tables and marked-up fields")
@click.option(
    "--samples",
    metavar="FILE",
    type=EXISTING,
    help="CSV file or workbook with the columns image, sample and optionally red_cells_per_ul.",
)
@click.option(
    "--sample-pattern",
    metavar="REGEX",
    help="Take the sample from each photo's name: the pattern's first group.",
)
@click.option(
    "--control",
    type=EXISTING,
    help="Photos of your own negative slide, to measure the false-positive rate.",
)
@click.option(
    "--red-cells-per-ul",
    metavar="N",
    type=float,
    help="The patient's red-cell count.  [default: 5,000,000 is assumed]",
)
@click.option(
    "--diameter", metavar="PX", type=float, help="Red-cell diameter.  [default: estimated]"
)
@click.option(
    "--crops", metavar="DIR", type=PATH, help="Export the cells as class folders for `train`."
)
@click.option(
    "--jobs", type=click.IntRange(min=1), help="Photos worked on at once.  [default: every core]"
)
@json_option
def command(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Count infected red cells in photos of thin films.

    Each folder of photos is one sample, and its fields are pooled.

    \b
    Example:
      otsuseg count photos/ --out results/
    """
    from otsuseg.reports.count_text import basis, cautions, headline
    from otsuseg.workflows.count import count

    result = count(paths, **options)
    out = result.out or Path()
    lines = []
    for sample in result.samples:
        pooled = sum(field.refusal is None for field in sample.fields)
        lines.append(f"Sample {sample.name} (fields pooled: {pooled})")
        lines += [f"  {line}" for line in (headline(sample), *cautions(sample))]
    notes = (note for sample in result.samples if sample.red_cells for note in basis(sample))
    report = out / "report.html" if len(result.samples) == 1 else f"one for each sample in {out}"
    lines += ["", *dict.fromkeys(notes), f"Report: {report}"]
    finish(result.summary(), "\n".join(lines), as_json=as_json, failed=result.failed)
