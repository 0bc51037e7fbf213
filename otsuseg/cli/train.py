from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING
from otsuseg.cli.model_options import finish_result, training_options


@click.command("train")
@click.argument("data", type=EXISTING, required=False)
@click.option("--folds", type=click.IntRange(min=2), help="Cross-validate in this many folds.")
@training_options
def command(data: Path | None, as_json: bool, **options: Any) -> None:
    """Train a classifier and test it on other patients.

    DATA is a folder with a subfolder for each class, or a CSV with file and label columns. Without
    it, drawn cells are used. Run an interrupted command again to resume it.

    \b
    Example:
      otsuseg train nih-cells --segmented --out runs/first
    """
    from otsuseg.workflows.train import train

    finish_result(train(data, **options), as_json=as_json)
