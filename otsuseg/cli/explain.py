"""The `explain` command."""

from collections import Counter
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
@click.option(
    "--sheet", default=12, show_default=True, help="The most cells on a folder's contact sheet."
)
@out_option("explanations", "the pictures and the text")
@llm_option
@llm_model_option
@json_option
def command(image: Path, as_json: bool, **options: Any) -> None:
    """Show why a cell got its verdict.

    IMAGE is the picture of one cell, or a folder of them, which also gets a contact sheet.

    \b
    Example:
      otsuseg explain cell.png --method lime
      otsuseg explain cells/ --sheet 18
    """
    from otsuseg.progress import log
    from otsuseg.workflows.explain import explain

    result = explain(image, **options)
    log.info("Wrote %s", ", ".join(map(str, result.files)))
    if not image.is_dir():
        return finish(result.summary(), result.explanation.text, as_json=as_json)
    verdicts = Counter(row["label"] or "without a verdict" for row in result.rows)
    text = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items())
    finish(result.summary(), text, as_json=as_json, failed=len(result.errors))
