"""``otsuseg validate``."""

from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, finish, jobs_option, json_option, out_option
from otsuseg.cli.segment import method_option


@click.command("validate")
@click.option(
    "--masks", metavar="DIR", type=EXISTING, required=True, help="LabelMe files or PNG masks."
)
@click.option(
    "--images", metavar="DIR", type=EXISTING, help="The images, unless the LabelMe files tell."
)
@method_option
@click.option(
    "--label",
    "labels",
    metavar="NAME",
    multiple=True,
    help="A LabelMe label or mask value that means parasite; repeat it for several.",
)
@click.option("--patients", type=EXISTING, help="A CSV with file and patient, for the intervals.")
@click.option("--patient-pattern", metavar="REGEX", help="Its first group is an image's patient.")
@out_option("validation", "validation.csv and worst-cases.png")
@jobs_option
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Score the segmentation against reference masks.

    Gives Dice and IoU for each image, and their means with 95% intervals.

    \b
    Example:
      otsuseg validate --masks annotations/
    """
    from otsuseg.workflows.validate import PICTURE, TABLE, validate

    result = validate(**options)
    out = result.out or Path()
    scope = f", labels: {', '.join(result.labels)}" if result.labels else ""
    lines = [f"Images:    {result.images:,} (method: {result.method}{scope})"]
    for title, mean, interval in (
        ("Mean Dice:", result.mean_dice, result.dice_interval),
        ("Mean IoU: ", result.mean_iou, result.iou_interval),
    ):
        spread = " (95% interval {:.3f} to {:.3f})".format(*interval) if interval else ""
        lines.append(f"{title} {'none' if mean is None else f'{mean:.3f}'}{spread}")
    if result.patients:
        lines.append(f"Patients:  {result.patients:,}")
    elif result.dice_interval:
        lines.append("The intervals take each image as another patient; if not, give --patients.")
    if result.both_empty:
        lines.append(f"Both masks empty: {result.both_empty:,}, left out of the means")
    if result.errors:
        lines.append(f"Not scored: {len(result.errors):,}")
    lines.append(f"Wrote {out / TABLE} and {out / PICTURE}.")
    finish(result.summary(), "\n".join(lines), as_json=as_json, failed=len(result.errors))
