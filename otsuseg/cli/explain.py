"""The `explain` command."""

from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, finish, json_option, model_option, out_option

llm_option = click.option(
    "--llm",
    metavar="URL",
    help="An OpenAI-compatible server that rewords the text. It gets no picture or file name.",
)
llm_model_option = click.option(
    "--llm-model", metavar="NAME", help="That server's model.  [default: the first that it lists]"
)


@click.command("explain")
@click.argument("image", type=EXISTING)
@model_option
@click.option(
    "--method",
    type=click.Choice(["gradcam", "lime", "features"]),
    help="What to draw beside the outline.  [default: gradcam if possible, else lime]",
)
@out_option("explanations", "the picture and the text")
@llm_option
@llm_model_option
@json_option
def command(image: Path, as_json: bool, **options: Any) -> None:
    """Show why one cell got its verdict.

    \b
    Example:
      otsuseg explain cell.png --method lime
    """
    from otsuseg.progress import log
    from otsuseg.workflows.explain import explain

    result = explain(image, **options)
    log.info("Wrote %s", " and ".join(map(str, result.files)))
    finish(result.summary(), result.explanation.text, as_json=as_json)
