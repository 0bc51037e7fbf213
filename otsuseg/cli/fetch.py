from pathlib import Path

import click

from otsuseg.cli.common import PATH, finish, json_option


@click.command("fetch")
@click.argument("name", type=click.Choice(["nih"]))
@click.option(
    "--out", type=PATH, default="nih-cells", show_default=True, help="The folder to make."
)
@click.option("--url", help="A mirror of the archive.")
@click.option("--sha256", help="The archive's checksum, if it is not the known one.")
@json_option
def command(name: str, out: Path, as_json: bool, **source: str | None) -> None:
    """Download the NIH set of 27,558 labelled cells.

    From Rajaraman et al. 2018, courtesy of the U.S. National Library of Medicine. A download
    that drops is tried again, and goes on from where it stopped.

    \b
    Example:
      otsuseg fetch nih
    """
    from otsuseg.workflows.fetch import fetch

    counts = fetch(name, out=out, **{key: value for key, value in source.items() if value})
    text = f"{out}: " + ", ".join(f"{count:,} {label}" for label, count in counts.items())
    finish({"out": out, "classes": counts}, text, as_json=as_json)
