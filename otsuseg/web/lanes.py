"""A few threads for heavy work, with a short line in front of them."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from werkzeug.exceptions import ServiceUnavailable


class Lane:
    """Bounds how many photos are decoded at once, and so the memory, however many clients call."""

    def __init__(self, threads: int, *, waiting: int) -> None:
        self._threads = ThreadPoolExecutor(threads)
        self._places = threading.BoundedSemaphore(threads + waiting)

    def run[Result](self, work: Callable[[], Result]) -> Result:
        """Wait for `work`, or refuse at once if the line is full."""
        if not self._places.acquire(blocking=False):
            raise ServiceUnavailable("the server is busy; try again in a moment", retry_after=2)
        try:
            return self._threads.submit(work).result()
        finally:
            self._places.release()
