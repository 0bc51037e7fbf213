"""Visitors' samples. Photos and results stay on disk, so memory does not grow with uploads."""

import pickle
import secrets
import shutil
import threading
import time
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from werkzeug.exceptions import NotFound, TooManyRequests

from otsuseg.files import write_bytes
from otsuseg.smears import Field
from otsuseg.web.limits import MEGABYTE, Limits


@dataclass
class StoredPhoto:
    """One upload's folder. `revision` counts the versions of its result."""

    id: int
    folder: Path
    name: str
    digest: str
    size: int
    revision: int = 0

    @property
    def original(self) -> Path:
        return self.folder / "original"

    @property
    def view(self) -> Path:
        return self.folder / "view.jpg"

    def close_up(self, number: int) -> Path:
        return self.folder / f"{number}.jpg"

    def load(self) -> Field:
        return _load(self.folder, self.revision)

    def save(self, result: Field) -> None:
        write_bytes(self.folder / "result", pickle.dumps(result))
        self.revision += 1


@dataclass
class StoredSample:
    """Hold `lock` to read or change its photos."""

    id: str
    folder: Path
    name: str
    red_cells_per_ul: float | None = None
    photos: dict[int, StoredPhoto] = field(default_factory=dict)
    uploads: int = 0
    size: int = 0
    deleted: bool = False
    lock: threading.RLock = field(default_factory=threading.RLock)

    def photo(self, photo_id: int) -> StoredPhoto:
        if photo_id not in self.photos:
            raise NotFound("this sample has no such field")
        return self.photos[photo_id]

    def remove(self, photo_id: int) -> None:
        photo = self.photo(photo_id)
        del self.photos[photo_id]
        self.size -= photo.size
        _erase(photo.folder)


class Store:
    """Each visitor's samples, until `keep_seconds` after that visitor's last request."""

    def __init__(self, folder: Path, limits: Limits, *, keep_seconds: float) -> None:
        self._folder, self._limits, self.keep_seconds = folder, limits, keep_seconds
        self._samples: dict[str, dict[str, StoredSample]] = {}
        self._seen: dict[str, float] = {}
        self._lock = threading.RLock()

    def samples(self, visitor: str) -> list[StoredSample]:
        with self._lock:
            if visitor in self._samples:
                self._seen[visitor] = time.time()
            return list(self._samples.get(visitor, {}).values())

    def find(self, visitor: str, sample_id: str) -> StoredSample:
        for sample in self.samples(visitor):
            if sample.id == sample_id:
                return sample
        raise NotFound("no such sample: it was deleted, has expired, or is not this visitor's")

    def create(self, visitor: str, name: str) -> StoredSample:
        with self._lock:
            most = self._limits.samples_per_visitor
            if len(self.samples(visitor)) >= most:
                raise TooManyRequests(f"you have reached the limit of {most} samples; delete one")
            if sum(map(len, self._samples.values())) >= self._limits.samples:
                raise TooManyRequests("the server holds as many samples as it may; delete one")
            sample_id = secrets.token_hex(12)
            sample = StoredSample(sample_id, self._folder / sample_id, name)
            self._samples.setdefault(visitor, {})[sample_id] = sample
            self._seen[visitor] = time.time()
            return sample

    def check_room(self, visitor: str, sample: StoredSample, size: int) -> None:
        """Raise unless one more photo of `size` bytes fits."""
        limits = self._limits
        if len(sample.photos) >= limits.photos_per_sample:
            raise TooManyRequests(f"a sample holds at most {limits.photos_per_sample} photos")
        with self._lock:
            own = sum(each.size for each in self.samples(visitor))
            total = sum(each.size for held in self._samples.values() for each in held.values())
        for whose, used, most in (
            ("your", own, limits.bytes_per_visitor),
            ("the server's", total, limits.bytes),
        ):
            if used + size > most:
                raise TooManyRequests(
                    f"{whose} limit of {most / MEGABYTE:,g} MB is reached; delete a sample"
                )

    def delete(self, visitor: str, sample: StoredSample) -> None:
        with self._lock:
            self._samples.get(visitor, {}).pop(sample.id, None)
        with sample.lock:
            sample.deleted = True
            sample.photos.clear()
            _erase(sample.folder)

    def expire(self, now: float) -> None:
        """Delete the samples of visitors who have been away too long."""
        with self._lock:
            gone = [who for who, seen in self._seen.items() if now - seen > self.keep_seconds]
            expired = {who: self._samples.pop(who) for who in gone}
            for who in gone:
                del self._seen[who]
        for who, samples in expired.items():
            for sample in samples.values():
                self.delete(who, sample)


@lru_cache(Limits.photos_per_sample + 28)  # A whole sample, which each correction pools again.
def _load(folder: Path, revision: int) -> Field:
    # Only this process has written the file, in a folder that no other user can open.
    result: Field = pickle.loads((folder / "result").read_bytes())
    return result


def _erase(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _load.cache_clear()
