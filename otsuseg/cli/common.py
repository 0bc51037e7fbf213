"""Options and output that every command shares.

Command modules import their workflow inside the function, which keeps ``--help`` quick.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import click

EXISTING = click.Path(exists=True, path_type=Path)
PATH = click.Path(path_type=Path)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the summary as JSON on standard output."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="Worker processes.  [default: every core]"
)
model_option = click.option(
    "--model", metavar="RUN", help="A run folder.  [default: the built-in model]"
)


def finish(summary: Mapping[str, object], text: str, *, as_json: bool, failed: int = 0) -> None:
    """Print the result on standard output, and exit with status 1 if anything ``failed``."""
    if as_json:
        click.echo(json.dumps(summary, indent=2, default=str, allow_nan=False))
    elif text:
        click.echo(text.encode("utf-8", "backslashreplace").decode())
    if failed:
        raise SystemExit(1)
