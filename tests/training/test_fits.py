from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from otsuseg.training import fits


def test_a_worker_lasts_across_rounds_until_it_has_done_its_share(monkeypatch):
    events = []

    @contextmanager
    def worker(count):
        events.append("start")
        with ThreadPoolExecutor(count) as executor:
            yield executor
        events.append("end")

    monkeypatch.setattr(fits, "FITS_PER_PROCESS", 2)
    monkeypatch.setattr(fits, "worker_processes", worker)
    monkeypatch.setattr(fits, "fit_and_score", lambda job, data: events.append(job) or -job)
    with ExitStack() as stack:
        run = fits._LocalFits(None, stack)
        assert list(run([1, 2, 3])) == [(0, -1), (1, -2), (2, -3)]
        assert list(run([4, 5])) == [(0, -4), (1, -5)]
    assert events == [1, 2, "start", 3, 4, "end", "start", 5, "end"]
