"""The ``otsuseg`` command: thin shells over the workflows, one module for each."""

import io
import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

import otsuseg
from otsuseg.errors import NO_MEMORY, OtsusegError, UsageError, is_out_of_memory

_COMMANDS = (*otsuseg.COMMANDS, "serve")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar swaps the stream to keep lines above itself.
        print(record.getMessage(), file=sys.stderr, flush=True)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"otsuseg.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a pager or `head` has closed the output.
        except UsageError as error:
            raise click.UsageError(str(error)) from error
        except (OtsusegError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except Exception as error:
            if is_out_of_memory(error):
                raise click.ClickException(NO_MEMORY) from error
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(otsuseg.__version__, prog_name="otsuseg")
def main() -> None:
    """Find malaria parasites in Giemsa-stained thin blood smears.

    For research only: this is not a diagnostic device.

    \b
    Example:
      otsuseg count photos/
    """
    # Nothing here multiplies large matrices with NumPy, and its threads slow start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A name may be in any script.
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    log = logging.getLogger("otsuseg")
    log.setLevel(logging.INFO)
    log.handlers = [_Messages()]
    log.propagate = False
