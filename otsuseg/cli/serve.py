"""The `serve` command."""

from typing import Any

import click

from otsuseg.cli.common import EXISTING, PATH, finish, json_option, model_option, photos_option
from otsuseg.cli.explain import llm_model_option, llm_option


@click.command("serve")
@click.argument("results", required=False, type=PATH)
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
    help="The access token for visitors.  [default: none on loopback, else a random one]",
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
    help="Delete new uploads this long after their owner's last request.  [default: keep them]",
)
@photos_option
@llm_option
@llm_model_option
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Review a results folder in the web app, until Ctrl-C.

    Without RESULTS, samples are kept in a private folder of your account.

    \b
    Example:
      otsuseg serve study/
    """
    from otsuseg.web import Server

    with Server(**options) as server:
        lines = [f"Open {server.url}", "That link opens every sample: keep it to yourself."]
        if server.token:
            lines.append(f"Visitors, who see only their own samples: {server.visitors_url}")
        lines += [server.storage_notice, f"Results folder: {server.folder}"]
        keys = ("url", "visitors_url", "token", "folder")
        finish({key: getattr(server, key) for key in keys}, "\n".join(lines), as_json=as_json)
        server.run()
