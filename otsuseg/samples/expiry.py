"""Samples that were made to be deleted some time after their owner's last request."""

import time

from otsuseg.samples.results import Results

_SLACK = 0.02  # Of the time that a sample is kept; spares most requests a write.


def keep_alive(results: Results, owner: str) -> None:
    kept = "json_extract(record, '$.keep_seconds')"
    due = f"owner = ?1 AND expires >= ?2 AND expires < ?2 + {kept}"
    if results.database.run(f"SELECT 1 FROM samples WHERE {due} LIMIT 1", owner, time.time()):
        results.database.run(
            f"UPDATE samples SET expires = ?2 + {1 + _SLACK} * {kept} WHERE {due}",
            owner,
            time.time(),
        )


def expired(results: Results, now: float) -> list[str]:
    return [own for (own,) in results.database.run("SELECT id FROM samples WHERE expires < ?", now)]
