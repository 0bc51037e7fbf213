from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, PATH, jobs_option, json_option, overwrite_option
from otsuseg.cli.model_options import ensemble_options, finish_result, patient_options


@click.command("evaluate")
@click.argument("data", type=EXISTING)
@ensemble_options
@patient_options
@click.option("--out", type=PATH, help="Write metrics, predictions and a report here.")
@overwrite_option
@jobs_option
@json_option
def command(data: Path, as_json: bool, **options: Any) -> None:
    """Score a model on labelled images.

    Patients that the model has learned from are left out.

    \b
    Example:
      otsuseg evaluate other-lab/ --model runs/first --out scores/first
    """
    from otsuseg.workflows.evaluate import evaluate

    finish_result(evaluate(data, **options), as_json=as_json)
