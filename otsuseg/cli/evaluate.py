from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, PATH, finish, jobs_option, json_option, overwrite_option
from otsuseg.cli.model_options import ensemble_options, finish_result, patient_options


@click.command("evaluate")
@click.argument("data", type=EXISTING)
@click.option(
    "--cells",
    metavar="FILE",
    type=EXISTING,
    help="Marked cells (image, x, y, radius, label). DATA is then whole fields.",
)
@ensemble_options
@patient_options
@click.option("--out", type=PATH, help="Write metrics, predictions and a report here.")
@overwrite_option
@jobs_option
@json_option
def command(data: Path, as_json: bool, **options: Any) -> None:
    """Score a model on labelled images.

    Patients that the model has learned from are left out. With --cells, the whole of `count`
    is scored, and the report shows its misses.

    \b
    Example:
      otsuseg evaluate other-lab/ --model runs/first --out scores/first
      otsuseg evaluate fields/ --cells marked.csv
    """
    from otsuseg.workflows.evaluate import evaluate

    if not options["cells"]:
        return finish_result(evaluate(data, **options), as_json=as_json)
    from otsuseg.files.output import FirstFree
    from otsuseg.reports.field_errors import metric_lines

    options["out"] = options["out"] or FirstFree(Path("evaluation"))
    result = evaluate(data, **options)
    lines = [*metric_lines(result.metrics), f"Pictures of the errors: {result.folder}/report.html"]
    summary = {**result.metrics, "out": result.folder}
    finish(summary, "\n".join(lines), as_json=as_json, failed=len(result.metrics["failed"]))
