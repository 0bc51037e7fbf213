from dataclasses import asdict
from typing import Any

import click

from otsuseg.cli.common import EXISTING, PATH, finish, json_option


@click.command("export")
@click.argument("run", required=False)
@click.option("--format", type=click.Choice(["onnx", "litert"]), default="onnx", show_default=True)
@click.option("--int8", is_flag=True, help="Eight-bit weights; with --images, arithmetic too.")
@click.option("--prune", default=0.0, metavar="FRACTION", help="Zero this share of the weights.")
@click.option("--images", type=EXISTING, help="Pictures like yours, to calibrate and check on.")
@click.option(
    "--tolerance",
    default=0.05,
    metavar="FRACTION",
    show_default=True,
    help="Refuse if a larger share of the verdicts clearly changes.",
)
@click.option("--out", type=PATH, help="The file, or a folder for it.  [default: here]")
@click.option("--overwrite", is_flag=True, help="Replace a file at --out.")
@json_option
def command(run: str | None, as_json: bool, **options: Any) -> None:
    """Write a model as one file for a small device.

    RUN is a run folder; without it, the built-in model. The file carries the classes and the
    preprocessing. Its size, speed and agreement with the original are reported.

    \b
    Example:
      otsuseg export runs/first --format litert --int8 --images cells/
    """
    from otsuseg.workflows.export import export

    result = export(run, **options)
    pictures = "drawn cells (give --images to check on real ones)" if result.drawn else "pictures"
    lines = [
        f"Wrote {result.out} ({result.precision}).",
        f"  size       {result.bytes / 1e6:.2f} MB, from {result.original_bytes / 1e6:.2f} MB; "
        f"{result.compressed_bytes / 1e6:.2f} MB compressed",
        f"  speed      {result.milliseconds_per_image:.2f} ms a picture, "
        f"from {result.original_milliseconds_per_image:.2f} ms",
        f"  agreement  {result.agreement:.1%} of {result.images} {pictures}",
        f"  difference {result.mean_difference:.4f} in probability on average, "
        f"{result.largest_difference:.4f} at most",
    ]
    finish(asdict(result), "\n".join(lines), as_json=as_json, failed=len(result.failed))
