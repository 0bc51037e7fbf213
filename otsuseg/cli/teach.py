"""The `teach` command."""

import shlex
from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, finish, json_option, out_option


@click.command("teach")
@click.argument("results", nargs=-1, required=True, type=EXISTING)
@out_option("taught-model", "the model")
@json_option
def command(results: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Learn your lab from the cells that you have reviewed.

    \b
    Example:
      otsuseg teach study/ --out our-lab
    """
    from otsuseg.workflows.teach import teach

    result = teach(results, **options)
    text = f"{result!r}\nTo use it: otsuseg count PHOTOS --model {shlex.quote(str(result.out))}"
    finish(result.summary(), text, as_json=as_json)
