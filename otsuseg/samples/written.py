"""What was last written for each sample, so that a change to one costs no work on the others."""

import json
import zlib
from dataclasses import dataclass, field
from typing import Any

from otsuseg.samples.records import as_json, from_json
from otsuseg.samples.results import Results


@dataclass(frozen=True)
class Written:
    revision: int = -1
    folder: str = ""
    version: str = ""
    """Of otsuseg."""
    files: dict[str, tuple[str, str, int]] = field(default_factory=dict)
    """Under a key that outlasts a new name: the name, what it was made from, and its checksum."""


def save_written(
    results: Results,
    sample_id: str,
    written: Written,
    *,
    summary: dict[str, Any],
    review: list[tuple[float, str]],
    cells: bytes,
) -> None:
    """`review` has a rank and a line of CSV for each cell, and `cells` the lines of the table."""
    results.database.run(
        "REPLACE INTO written SELECT id, ?, ?, ?, ? FROM samples WHERE id = ?",
        *(as_json(written), json.dumps(summary)),
        *(zlib.compress(json.dumps(review).encode(), 1), zlib.compress(cells, 1)),
        sample_id,
    )


def written_files(results: Results, sample_id: str) -> Written:
    return from_json(Written, _stored(results, sample_id, "record") or "{}")


def written_summary(results: Results, sample_id: str) -> dict[str, Any] | None:
    text = _stored(results, sample_id, "summary")
    return json.loads(text) if text else None


def written_review(results: Results, sample_id: str) -> list[tuple[float, str]]:
    packed = _stored(results, sample_id, "review")
    return list(map(tuple, json.loads(zlib.decompress(packed)))) if packed else []


def written_cells(results: Results, sample_id: str) -> bytes:
    packed = _stored(results, sample_id, "cells")
    return zlib.decompress(packed) if packed else b""


def _stored(results: Results, sample_id: str, column: str) -> Any:
    rows = results.database.run(f"SELECT {column} FROM written WHERE sample = ?", sample_id)
    return rows[0][0] if rows else None
