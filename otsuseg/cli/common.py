"""Options and output that every command shares.

Command modules import their workflow inside the function, which keeps ``--help`` quick.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

EXISTING = click.Path(exists=True, path_type=Path)
PATH = click.Path(path_type=Path)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the summary as JSON on standard output."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="Worker processes.  [default: every core]"
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace other results, and edited files, at the output."
)
model_option = click.option(
    "--model",
    metavar="MODEL",
    help="A run folder or a taught model.  [default: built in, or what a results folder has]",
)

photos_option = click.option(
    "--photos", metavar="DIR", type=EXISTING, help="Look here for photos that have moved."
)


def out_option(default: str, contents: str) -> Callable[[Any], Any]:
    """`--out` and `--overwrite`, for a command that has a default folder."""

    def chosen(context: click.Context, option: click.Option, value: Path | None) -> object:
        from otsuseg.files.output import FirstFree

        return value or FirstFree(Path(default))

    text = f"Folder for {contents}.  [default: {default}, or the next free name]"
    out = click.option("--out", metavar="DIR", type=PATH, callback=chosen, help=text)
    return lambda function: out(overwrite_option(function))


def finish(summary: Mapping[str, object], text: str, *, as_json: bool, failed: int = 0) -> None:
    """Print the result on standard output, and exit with status 1 if anything ``failed``."""
    if as_json:
        click.echo(json.dumps(summary, indent=2, default=str, allow_nan=False))
    elif text:
        click.echo(text)
    if failed:
        raise SystemExit(1)
