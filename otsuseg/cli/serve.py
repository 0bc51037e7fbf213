"""The `serve` command."""

from typing import Any

import click

from otsuseg.cli.common import EXISTING, finish, json_option, model_option
from otsuseg.cli.explain import llm_model_option, llm_option


@click.command("serve")
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="Address to listen on. Any but loopback requires the access token.",
)
@click.option(
    "--token",
    envvar="OTSUSEG_TOKEN",
    show_envvar=True,
    help="The access token.  [default: none on loopback, else a random one]",
)
@model_option
@click.option(
    "--control",
    type=EXISTING,
    help="Photos of your own negative slide, to measure the false-positive rate.",
)
@click.option(
    "--keep-hours",
    metavar="H",
    type=click.FloatRange(0.01, 720),
    default=12,
    show_default=True,
    help="Delete a visitor's uploads this long after their last request.",
)
@llm_option
@llm_model_option
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Start the web app, until Ctrl-C.

    \b
    Example:
      otsuseg serve --port 8000
    """
    from otsuseg.web import Server

    with Server(**options) as server:
        text = f"Open {server.url}\n{server.storage_notice}\nUploads folder: {server.folder}"
        summary = {"url": server.url, "token": server.token, "folder": server.folder}
        finish(summary, text, as_json=as_json)
        server.run()
