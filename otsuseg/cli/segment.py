"""``otsuseg segment``."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, PATH, finish, jobs_option, json_option

method_option = click.option(
    "--method",
    type=click.Choice(["stain", "global"]),
    default="stain",
    show_default=True,
    help="stain finds the parasite; global, one Otsu threshold over grey, finds the cell.",
)


@click.command("segment")
@click.argument("source", metavar="IN", type=EXISTING)
@click.argument("out", metavar="OUT", type=PATH)
@method_option
@click.option("--masks", metavar="DIR", type=PATH, help="Also write masks, as 0/255 PNG.")
@click.option("--overlays", metavar="DIR", type=PATH, help="Also write contours on the originals.")
@click.option("--panels", metavar="DIR", type=PATH, help="Also write a picture of every step.")
@click.option("--labelme", metavar="DIR", type=PATH, help="Also write polygons for LabelMe.")
@click.option(
    "--overwrite",
    is_flag=True,
    help="Replace or delete results whose pictures have changed or are gone.",
)
@jobs_option
@json_option
def command(source: Path, out: Path, as_json: bool, **options: Any) -> None:
    """Keep the parasites in colour and subdue the rest.

    IN is a picture or a folder of them: cells on black, crops or whole fields. OUT mirrors it as
    PNG files and gets segmentation.csv. After an interruption, run the same command again.

    \b
    Example:
      otsuseg segment in/ out/ --overlays overlays/
    """
    from otsuseg.workflows.segment import segment

    result = segment(source, out, **options)
    text = f"Segmented {result.images:,} into {out}; {result.with_mask:,} with a non-empty mask."
    if result.reused:
        text += f" {result.reused:,} had been done before."
    if result.failed:
        text += f" {result.failed:,} failed; see {result.table}."
    finish(asdict(result), text, as_json=as_json, failed=result.failed)
