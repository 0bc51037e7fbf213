"""Download one large file over a line that drops."""

import hashlib
import time
from pathlib import Path

import requests

from otsuseg.errors import OtsusegError
from otsuseg.progress import log

WAITS = (1, 2, 5, 15, 30)
"""Seconds before each further try. Any try that gets further starts them afresh."""

_SILENCE_SECONDS = 60
_PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_CHUNK, _BYTES_BETWEEN_LINES = 2**13, 20 * 2**20


def download(url: str, path: Path, *, sha256: str) -> None:
    """Make ``path``, unless it has this checksum. What has arrived is kept for the next call."""
    if _is_whole(path, sha256):
        return
    partial = path.with_name(f"{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Bytes from an earlier call may be another file's, so they earn one try from the start.
    for _ in range(1 + partial.exists()):
        _complete(url, partial)
        if _is_whole(partial, sha256):
            partial.replace(path)
            return
        partial.unlink()
    raise OtsusegError(f"{url} is not the expected file: its SHA-256 is not {sha256}")


def _complete(url: str, partial: Path) -> None:
    waits, furthest = iter(WAITS), _size(partial)
    while True:
        try:
            return _continue(url, partial)
        except requests.RequestException as error:
            if _size(partial) > furthest:
                waits, furthest = iter(WAITS), _size(partial)
            if not _may_pass(error) or (wait := next(waits, None)) is None:
                raise
        log.warning("The download stopped at %d MB; trying again in %d s.", furthest / 1e6, wait)
        time.sleep(wait)


def _continue(url: str, partial: Path) -> None:
    start = _size(partial)
    # Ranges count the bytes as they are sent, so those must be the file's own.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=_SILENCE_SECONDS) as response:
        if start and response.status_code == requests.codes.range_not_satisfiable:
            return
        response.raise_for_status()
        resumed = response.status_code == requests.codes.partial_content
        with open(partial, "ab" if resumed else "wb") as file:
            for chunk in response.iter_content(_CHUNK):
                file.write(chunk)
                if file.tell() % _BYTES_BETWEEN_LINES < len(chunk):
                    log.info("Downloaded %d MB.", file.tell() / 1e6)


def _may_pass(error: requests.RequestException) -> bool:
    if error.response is not None:
        return error.response.status_code in _PASSING_STATUSES
    return not isinstance(error, ValueError | requests.exceptions.SSLError)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _is_whole(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256.lower()
