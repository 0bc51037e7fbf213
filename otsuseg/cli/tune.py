from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING
from otsuseg.cli.model_options import finish_result, training_options


@click.command("tune")
@click.argument("data", type=EXISTING)
@click.option("--grid", type=EXISTING, help="A TOML or JSON file.  [default: the paper's grid]")
@click.option("--folds", type=click.IntRange(min=2), default=5, show_default=True)
@click.option("--halving", is_flag=True, help="Drop poor settings early: several times quicker.")
@training_options
def command(data: Path, as_json: bool, **options: Any) -> None:
    """Search a grid of settings with cross-validation.

    The test patients are used once, for the refitted winner. The output is that run, with
    trials.csv. Run an interrupted command again to resume it.

    \b
    Example:
      otsuseg tune nih-cells --halving --out runs/tuned
    """
    from otsuseg.workflows.tune import tune

    finish_result(tune(data, **options), as_json=as_json)
