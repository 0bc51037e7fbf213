"""Prepared pictures in one flat file: a data set is decoded once and need not fit in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.files import atomic_file


@dataclass(frozen=True)
class ArrayStore:
    path: Path
    shape: tuple[int, ...]
    dtype: str
    positions: NDArray[Any]
    """Where each row lies in the file."""

    def __len__(self) -> int:
        return len(self.positions)

    def select(self, rows: NDArray[Any]) -> ArrayStore:
        return replace(self, positions=self.positions[rows])

    def read(self, rows: NDArray[Any]) -> NDArray[Any]:
        # Plain reads, since the pages of a memory map would count as this process's memory.
        batch = np.empty((len(rows), *self.shape), self.dtype)
        with open(self.path, "rb", buffering=0) as file:
            for item, position in zip(batch, self.positions[rows].tolist(), strict=True):
                file.seek(position * item.nbytes)
                file.readinto(item.data)
        return batch


def write_store(path: Path, arrays: Iterable[NDArray[Any]]) -> ArrayStore:
    """All ``arrays`` have one shape and type."""
    count, array = 0, np.empty(0)
    with atomic_file(path) as file:
        for array in arrays:
            file.write(array.tobytes())
            count += 1
    return ArrayStore(path, array.shape, array.dtype.name, np.arange(count))
