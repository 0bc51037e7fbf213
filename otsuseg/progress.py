"""Messages and progress bars on standard error.

Both follow the ``otsuseg`` logger: the command line sets it to INFO, and Python callers see only
warnings unless they do the same.
"""

import logging
import sys
import time
from collections.abc import Iterable, Iterator

log = logging.getLogger("otsuseg")

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_LINES = 10


def track[Item](
    items: Iterable[Item], description: str, *, total: int | None = None
) -> Iterator[Item]:
    """Yield ``items``; once they take a while, show a bar on a terminal or a line in a log."""
    remaining = iter(items)
    shown = time.monotonic()
    wait = _QUIET_SECONDS if sys.stderr.isatty() else _SECONDS_BETWEEN_LINES
    for done, item in enumerate(remaining, 1):
        yield item
        if time.monotonic() - shown > wait and log.isEnabledFor(logging.INFO):
            if sys.stderr.isatty():
                yield from _with_bar(remaining, description, done, total)
                return
            log.info("%s: %s%s", description, f"{done:,}", f" of {total:,}" if total else "")
            shown = time.monotonic()


def _with_bar[Item](
    items: Iterator[Item], description: str, done: int, total: int | None
) -> Iterator[Item]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=total, completed=done)
        for item in items:
            yield item
            bar.advance(task)
