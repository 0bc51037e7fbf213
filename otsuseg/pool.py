"""Spread work over processes, in order and in constant memory."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import batched, chain, islice
from typing import Any

from otsuseg.errors import OtsusegError

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
# glibc would give each picture's arrays back to the system, and fault them in again for the next.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


def map_in_order[Item, Result](
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    chunk_size: int = 64,
) -> Iterator[Result]:
    """Yield ``work(item)`` for each item. ``work`` and the items must be picklable."""
    return map_chunks(partial(_each, work), items, jobs=jobs, chunk_size=chunk_size)


def map_chunks[Item, Result](
    work: Callable[[list[Item]], list[Result]],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    chunk_size: int = 64,
    local_chunks: int = 4,
) -> Iterator[Result]:
    """As ``map_in_order`` for a function of a list. ``jobs`` defaults to every core.

    Up to ``local_chunks`` chunks are done in this process, since workers take longer to start.
    """
    chunks: Iterator[list[Item]] = map(list, batched(items, chunk_size, strict=False))
    first = list(islice(chunks, local_chunks + 1))
    chunks = chain(first, chunks)
    if jobs == 1 or len(first) <= local_chunks:
        for chunk in chunks:
            yield from work(chunk)
        return

    import loky

    jobs = jobs or loky.cpu_count()
    with worker_processes(jobs, env=_ONE_THREAD | _KEEP_MEMORY) as workers:
        pending: deque[Any] = deque()
        for chunk in chunks:
            pending.append(workers.submit(work, chunk))
            if len(pending) > 3 * jobs:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


@contextmanager
def worker_processes(count: int, *, env: dict[str, str] | None = None) -> Iterator[Any]:
    """An executor whose workers end with the block, or with this process if it is killed."""
    # loky starts fresh interpreters on every system, and needs no __main__ guard in scripts.
    import loky

    workers = loky.ProcessPoolExecutor(count, initializer=_follow, initargs=(os.getpid(),), env=env)
    try:
        yield workers
    except loky.BrokenProcessPool as error:
        raise OtsusegError(
            "a worker process was stopped, perhaps for lack of memory; run the command again"
        ) from error
    finally:
        workers.shutdown(kill_workers=True)


def _each[Item, Result](work: Callable[[Item], Result], chunk: list[Item]) -> list[Result]:
    return [work(item) for item in chunk]


def _follow(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    import psutil

    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    finally:
        os._exit(1)
