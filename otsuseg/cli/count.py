"""The `count` command."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, PATH, finish, json_option, model_option, out_option


@click.command("count")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=EXISTING)
@model_option
@out_option("count-results", "the results, which are added to")
@click.option(
    "--samples",
    metavar="FILE",
    type=EXISTING,
    help="CSV file or workbook with the columns image, sample and any of red_cells_per_ul, "
    "manual_percent and your own.",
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
@click.option("--culture", is_flag=True, help="Assume no red-cell count, and give no density.")
@click.option(
    "--export",
    multiple=True,
    type=click.Choice(["geojson", "imagej", "labelme", "labels"]),
    help="Also write the cells' outlines for QuPath, ImageJ or LabelMe, or as label images.",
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
      otsuseg count photos/ --out study/
    """
    from otsuseg.reports.overview import agreement_text, manual_agreement
    from otsuseg.workflows.count.result import overall_summary
    from otsuseg.workflows.count.steps import counting

    with counting(paths, **options) as done:
        out, alone = done.results.folder or Path(), len(done.results.samples()) == 1
    lines = sample_lines(done.summaries, notes=True)
    if any(summary["manual_percent"] is not None for summary in done.summaries):
        lines.append(agreement_text(manual_agreement(done.summaries)))
    lines.append(f"Report: {out / ('report.html' if alone else 'index.html')}")
    lines.append(f"To review it: otsuseg serve {shlex.quote(str(out))}")
    summary = overall_summary(done.summaries, out)
    finish(summary, "\n".join(lines), as_json=as_json, failed=done.failed)


def sample_lines(summaries: Sequence[dict[str, Any]], *, notes: bool = False) -> list[str]:
    """A note that all counted samples share stands once, at the end."""
    counted = [summary["notes"] for summary in summaries if summary["red_cells"] and notes]
    shared = [note for note in counted[0] if all(note in own for own in counted)] if counted else []
    lines = []
    for summary in summaries:
        stages = [summary["stages_statement"]] if summary["stages"] else []
        basis = [note for note in summary["notes"] if notes and summary["red_cells"]]
        own = [*stages, *summary["cautions"], *(note for note in basis if note not in shared)]
        lines.append(f"Sample {summary['sample']} (fields pooled: {len(summary['fields'])})")
        lines += [f"  {line}" for line in dict.fromkeys([summary["statement"], *own])]
    return lines + [""] * notes + [note for note in shared if f"  {note}" not in lines]
