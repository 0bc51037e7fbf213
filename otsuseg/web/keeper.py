"""Keep a results folder's files up to date behind the requests, and delete what has expired."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from otsuseg.errors import OtsusegError
from otsuseg.files.output import BusyError
from otsuseg.progress import log
from otsuseg.samples import Photo, Results
from otsuseg.samples.expiry import expired
from otsuseg.workflows.count.writing import claim_results, is_written, write_results

_SECONDS_BETWEEN_LOOKS = 5
_QUIET_SECONDS = 0.25
_LONGEST_DELAY = 30


class Keeper:
    """A correction is stored at once. Writing the tables of a large study must not hold it up."""

    def __init__(self, results: Results) -> None:
        self._results, self._lock = results, threading.Lock()
        self._changed, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._seconds_to_write, self._complaint = 0.0, ""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._changed.set()
        if self._thread.is_alive():
            self._thread.join()
        self.write()

    def changed(self) -> None:
        self._changed.set()

    def delete(self, *, samples: Sequence[str] = (), photos: Sequence[Photo] = ()) -> None:
        """Nothing of them is left in the folder, unless a file cannot be replaced yet."""
        self._results.delete(samples=samples, photos=photos)
        self._results.sweep()
        self.write()

    def expire(self, now: float) -> None:
        if gone := expired(self._results, now):
            self.delete(samples=gone)

    def write(self) -> None:
        """A failure loses nothing: the store has it all, and the next look tries again."""
        with self._lock:
            start, folder = time.monotonic(), self._results.folder
            try:
                if folder and not is_written(self._results):
                    with claim_results(folder, wait=0) as output:
                        write_results(self._results, output)
                    self._seconds_to_write = time.monotonic() - start
            except BusyError:
                pass
            except (OtsusegError, OSError) as error:
                if str(error) != self._complaint:
                    log.warning("The tables are not up to date yet: %s.", error)
                self._complaint = str(error)

    def _run(self) -> None:
        while not self._stopped.is_set():
            with suppress(OtsusegError, OSError):
                self.expire(time.time())
            self.write()
            self._changed.wait(_SECONDS_BETWEEN_LOOKS)
            latest = time.monotonic() + _LONGEST_DELAY
            while self._changed.is_set() and time.monotonic() < latest:  # Wait for a pause.
                self._changed.clear()
                self._stopped.wait(min(_QUIET_SECONDS + self._seconds_to_write, 3))
