import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from otsuseg.cli.common import EXISTING, PATH, finish, jobs_option, json_option, overwrite_option
from otsuseg.cli.model_options import ensemble_options


@click.command("predict")
@click.argument("paths", type=EXISTING, nargs=-1, required=True)
@ensemble_options
@click.option("--csv", "table", type=PATH, help="Write the table here, not to standard output.")
@overwrite_option
@jobs_option
@json_option
def command(
    paths: tuple[Path, ...], table: Path | None, as_json: bool, overwrite: bool, **options: Any
) -> None:
    """Classify pictures of single cells.

    For photos of whole fields, use `otsuseg count`.

    \b
    Example:
      otsuseg predict cells/ --csv verdicts.csv
    """
    from otsuseg.progress import log
    from otsuseg.workflows.predict import predict

    verdicts = predict(paths, **options)
    header = verdicts.columns
    counts: Counter[str | None] = Counter()
    records: list[dict[str, object]] = []
    with _rows(table, header, records if as_json else None, paths, overwrite) as write_row:
        for verdict in verdicts:
            write_row(verdict.row(6))
            counts[verdict.label] += 1
            if verdict.label is None:
                log.warning("%s: %s", verdict.file, verdict.status)
    labels = {name: counts[name] for name in verdict.classes}
    totals = [*labels.items(), ("without a verdict", counts[None])]
    log.info(", ".join(f"{count:,} {name}" for name, count in totals))
    summary = {"images": counts.total(), "labels": labels, "failed": counts[None]}
    summary |= {"csv": table} if table else {"predictions": records}
    finish(summary, "", as_json=as_json, failed=counts[None])


@contextmanager
def _rows(
    table: Path | None,
    header: list[str],
    records: list[dict[str, object]] | None,
    paths: Sequence[Path],
    overwrite: bool,
) -> Iterator[Callable[[Sequence[object]], None]]:
    from otsuseg.files.output import claim_file, places
    from otsuseg.files.tables import csv_writer, row_writer

    if table:
        with claim_file(
            table, command="predict", inputs=places(*paths), overwrite=overwrite, option="--csv"
        ) as output:
            with csv_writer(output.staged / table.name, header) as write_row:
                yield write_row
            output.publish()
    elif records is not None:
        yield lambda row: records.append(dict(zip(header, row, strict=True)))
    else:
        stream: Any = sys.stdout
        write_row = row_writer(stream)
        write_row(header)
        yield write_row
