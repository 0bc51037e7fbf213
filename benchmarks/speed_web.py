"""The web app on loopback: a warm single cell, then 8 clients that upload fields without a pause.

Nothing is deleted during the load. Every answer is compared with the library's own for that photo.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import islice, takewhile
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import psutil
from common import OTSUSEG, data_folder

from otsuseg.images import decode_image, find_images
from otsuseg.inference import load_classifier
from otsuseg.smears import Field, Label, analyse_field

CLIENTS, PHOTOS_PER_SAMPLE, CELLS = 8, 12, 300


class Visitor:
    def __init__(self, url: str, *, owner: bool = False) -> None:
        link = urlsplit(url)
        self._connection = HTTPConnection(link.netloc, timeout=120)
        token = link.fragment.removeprefix("token=")
        self._headers = {"Authorization": f"Bearer {token}"} if owner else {}

    def call(self, method: str, path: str, body: bytes | None = None) -> Any:
        self._connection.request(method, f"/api/{path}", body, self._headers)
        response = self._connection.getresponse()
        self._headers["Cookie"] = response.getheader("Set-Cookie", "").partition(";")[0]
        content = response.read()
        if response.status >= 400:
            raise HTTPException(f"{response.status}: {content.decode()}")
        return json.loads(content)


@contextmanager
def served(folder):
    command = [*OTSUSEG, "serve", str(folder), "--port", "0", "--json"]
    server = psutil.Popen(command, stdout=subprocess.PIPE)
    try:
        printed = b"".join(takewhile(lambda line: not line.startswith(b"}"), server.stdout))
        yield server, json.loads(printed + b"}")["url"]
    finally:
        server.terminate()
        server.wait()


def single_cells(url: str) -> None:
    files = islice(find_images(data_folder() / "nih-cells" / "Parasitized"), CELLS + 20)
    visitor, times = Visitor(url), []
    for content in [file.read_bytes() for file in files]:
        start = time.perf_counter()
        try:
            visitor.call("POST", "cells", content)
        except HTTPException as error:
            print(f"  not timed: {error}".strip())
        else:
            times.append(1000 * (time.perf_counter() - start))
    median, slow = np.percentile(times[20:], [50, 95])
    print(f"single cell with Grad-CAM: median {median:.1f} ms, 95th percentile {slow:.1f} ms")


def upload_until(deadline: float, url: str, photos: list[tuple[bytes, Field]]) -> Counter[str]:
    tally = Counter[str]()
    try:
        while time.monotonic() < deadline:
            visitor, own = Visitor(url), []  # To one visitor, these photos would be repeats.
            own.append(visitor.call("POST", "samples")["id"])
            infected = 0
            for content, expected in takewhile(lambda _: time.monotonic() < deadline, photos):
                answer = visitor.call("POST", f"samples/{own[-1]}/fields", content)
                field = visitor.call("GET", f"samples/{own[-1]}/fields/{answer['field']['id']}")
                infected += len(expected.labelled(Label.INFECTED))
                found = [(cell["x"], cell["label"]) for cell in field["cells"]]
                right = found == [(round(c.cell.x, 1), c.label) for c in expected.cells]
                pooled = answer["sample"]["summary"]["infected_cells"] == infected
                tally.update(fields=1, mixed_up=int(not (right and pooled)))
            listed = visitor.call("GET", "samples")["samples"]
            tally["mixed_up"] += [sample["id"] for sample in listed] != own
    except (OSError, HTTPException) as error:
        print(f"  error: {error}")
        tally["errors"] += 1
    return tally


def load(url: str, server: psutil.Process, seconds: float) -> bool:
    classifier = load_classifier()
    files = list(find_images(data_folder() / "parasite-fields" / "images"))[::4]
    contents = [file.read_bytes() for file in files]
    photos = [(content, analyse_field(decode_image(content), classifier)) for content in contents]
    start, memory = time.monotonic(), []
    with ThreadPoolExecutor(CLIENTS) as threads:
        # Each client starts at another photo, so that a swapped answer is a wrong one.
        turns = ((photos[n:] + photos[:n])[:PHOTOS_PER_SAMPLE] for n in range(CLIENTS))
        clients = [threads.submit(upload_until, start + seconds, url, own) for own in turns]
        while time.monotonic() < start + seconds:
            memory.append(server.memory_info().rss / 2**20)
            time.sleep(0.1)
    tally = sum((client.result() for client in clients), Counter[str]())
    print(
        f"{CLIENTS} clients for {seconds:g} s: {tally['fields']} fields "
        f"({tally['fields'] / (time.monotonic() - start):.1f} a second), "
        f"{tally['errors']} errors, {tally['mixed_up']} mixed up"
    )
    sixths = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(memory, 6))
    print(f"server memory, median of each sixth: {sixths} MB; peak {max(memory):.0f} MB")
    return not tally["errors"] and not tally["mixed_up"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder, served(folder) as (server, url):
        single_cells(url)
        sys.exit(0 if load(url, server, seconds) else 1)


if __name__ == "__main__":
    main()
