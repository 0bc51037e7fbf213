"""Read and change the samples, photos and corrections of a results folder."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError
from otsuseg.files.stored import from_record
from otsuseg.runs.info import errors_from_record
from otsuseg.samples.database import Database
from otsuseg.samples.packing import pack_cells, unpack_cells
from otsuseg.samples.photo_files import remove_own_files
from otsuseg.samples.records import OWNER, Judge, Photo, Sample, as_json, from_json
from otsuseg.smears import Cell, Field, Stage
from otsuseg.smears.corrections import Act, Correction, corrected

_FIELDS_IN_MEMORY = 256


class NoSuchSampleError(OtsusegError):
    def __init__(self) -> None:
        super().__init__("no such sample: it was deleted, has expired, or is not this visitor's")


class Results:
    """Several threads and processes can use one folder. Without a folder, nothing lasts."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self.database = folder, Database(folder)
        self.changing, self._run = self.database.changing, self.database.run
        self._field = lru_cache(_FIELDS_IN_MEMORY)(self._read_field)

    def close(self) -> None:
        self.database.close()

    def samples(self, owner: str | None = None) -> list[Sample]:
        """In the order of their making."""
        query = (
            "SELECT record, revision FROM samples WHERE owner = coalesce(?, owner) ORDER BY place"
        )
        return [from_json(Sample, text, revision=n) for text, n in self._run(query, owner)]

    def owners(self) -> Counter[str]:
        """How many samples each has."""
        return Counter(dict(self._run("SELECT owner, count(*) FROM samples GROUP BY owner")))

    def visitors_bytes(self) -> Counter[str]:
        """The size of each visitor's uploads."""
        query = (
            "SELECT owner, total(json_extract(photos.record, '$.size')) FROM samples JOIN photos "
            "ON sample = samples.id WHERE owner > ? AND pixels NOT NULL GROUP BY owner"
        )
        return Counter(dict(self._run(query, OWNER)))

    def sample(self, sample_id: str) -> Sample:
        for text, n in self._run("SELECT record, revision FROM samples WHERE id = ?", sample_id):
            return from_json(Sample, text, revision=n)
        raise NoSuchSampleError

    def save_sample(self, sample: Sample) -> None:
        """Add it, or store its changed settings."""
        self._run(
            "INSERT INTO samples VALUES (?, ?, 0, ?, ?, NULL) ON CONFLICT (id) DO UPDATE "
            "SET record = excluded.record, revision = revision + 1 WHERE record != excluded.record",
            sample.id,
            sample.owner,
            sample.keep_seconds and time.time() + sample.keep_seconds,
            as_json(replace(sample, revision=0)),
        )

    def delete(self, *, samples: Sequence[str] = (), photos: Sequence[Photo] = ()) -> None:
        """With their cells, pictures and corrections. Their own files go at the next `sweep`."""
        with self.changing():
            photos = [*photos, *(photo for each in samples for photo in self.photos(each))]
            doomed = [photo.paths[0] for photo in photos if photo.uploaded]
            for photo in photos:
                self._touch(photo)
                self._run("DELETE FROM photos WHERE id = ?", photo.id)
            for sample_id in samples:
                doomed += self.sample(sample_id).kept_files
                self._touch_controlled(sample_id)
                self._run("DELETE FROM samples WHERE id = ?", sample_id)
            if doomed:
                self.save_note("doomed", [*(self.note("doomed") or ()), *doomed])
        self._field.cache_clear()

    def sweep(self) -> None:
        """Apart from `delete`, so that no file goes before its rows have, even in a crash."""
        if self.folder and self.note("doomed"):
            with self.changing():
                remove_own_files(self.folder, self.note("doomed") or ())
                self.save_note("doomed", None)

    def photos(self, sample_id: str) -> list[Photo]:
        rows = self._run("SELECT id, record FROM photos WHERE sample = ?", sample_id)
        photos = (from_json(Photo, text, id=own) for own, text in rows)
        return sorted(photos, key=lambda photo: (photo.order, photo.number))

    def add_photos(self, sample_id: str, photos: Sequence[Photo]) -> list[Photo]:
        """Number them and put them last. One that has an id leaves its earlier sample."""
        with self.changing():
            sample, added = self.sample(sample_id), []
            for number, photo in enumerate(photos, sample.photos_added + 1):
                self._touch(photo)
                ((own,),) = self._run(
                    "INSERT INTO photos (id, sample) VALUES (?, ?) ON CONFLICT DO UPDATE "
                    "SET sample = excluded.sample RETURNING id",
                    photo.id or None,
                    sample_id,
                )
                added.append(replace(photo, id=own, number=number, order=number))
                self.save_photo(added[-1])
            self.save_sample(replace(sample, photos_added=sample.photos_added + len(added)))
        return added

    def save_photo(self, photo: Photo, field: Field | None = None) -> None:
        """Store its record, and with a `field` the cells that the model found."""
        counts = photo.pixels if not (photo.refusal or photo.removed) else None
        with self.changing():
            query = "UPDATE photos SET record = ?1, pixels = ?2 WHERE id = ?3 "
            query += "AND (?4 OR record IS NOT ?1) RETURNING id"
            if self._run(query, as_json(photo), counts, photo.id, bool(field)):
                self._touch(photo)
                if field:
                    self._run(
                        "REPLACE INTO cells VALUES (?, ?, ?)", photo.id, *pack_cells(field.cells)
                    )

    def judged(self, photo: Photo, *, features: bool = False) -> Field:
        """The photo as the model left it."""
        if photo.refusal:
            return Field(photo.name, photo.width, photo.height, refusal=photo.refusal)
        columns = "cells, features" if features else "cells"
        rows = self._run(f"SELECT {columns} FROM cells WHERE photo = ?", photo.id)
        if not rows:
            raise NoSuchSampleError
        judge = self.judge(photo.model)
        return Field(
            *(photo.name, photo.width, photo.height, photo.diameter, unpack_cells(*rows[0])),
            model=photo.model,
            drawn=judge.drawn,
            threshold=judge.threshold,
            stages=tuple(map(Stage, judge.stages)),
        )

    def field(self, photo: Photo) -> Field:
        """The photo with its corrections."""
        query = "SELECT max(id) FROM corrections WHERE photo = ?"
        with self.changing(writes=False):
            return self._field(photo, self._run(query, photo.id)[0][0])

    def corrections(self, photo: Photo) -> list[Correction]:
        query = "SELECT record FROM corrections WHERE photo = ? ORDER BY id"
        return [from_json(Correction, text) for (text,) in self._run(query, photo.id)]

    def correct(self, sample_id: str, corrections: Sequence[tuple[Photo, Correction]]) -> None:
        """Store them as one step, which `undo` takes back as a whole."""
        with self.changing():
            step = self._run("SELECT coalesce(max(id), 0) + 1 FROM corrections")[0][0]
            for photo, correction in corrections:
                query = "INSERT INTO corrections VALUES (NULL, ?, ?, ?)"
                self._run(query, photo.id, step, as_json(correction))
                if correction.act in (Act.REMOVE, Act.RESTORE):
                    self.save_photo(replace(photo, removed=correction.act == Act.REMOVE))
            self._raise_revision(sample_id)

    def last_step(self, sample_id: str) -> int | None:
        query = (
            "SELECT max(step) FROM corrections JOIN photos ON photo = photos.id WHERE sample = ?"
        )
        step: int | None = self._run(query, sample_id)[0][0]
        return step

    def undo(self, sample_id: str) -> list[tuple[Photo, Correction]]:
        """Take back the sample's last step. Return what it held."""
        with self.changing():
            undone = self._run(
                "DELETE FROM corrections WHERE step = ? AND photo IN "
                "(SELECT id FROM photos WHERE sample = ?) RETURNING photo, record",
                self.last_step(sample_id),
                sample_id,
            )
            self._raise_revision(sample_id)
            photos = {photo.id: photo for photo in self.photos(sample_id)}
            steps = [(photos[own], from_json(Correction, text)) for own, text in undone]
            for photo, correction in steps:
                if correction.act in (Act.REMOVE, Act.RESTORE):
                    self.save_photo(replace(photo, removed=correction.act != Act.REMOVE))
        return steps

    def close_up(self, photo: Photo, cell: Cell) -> bytes | None:
        query = "SELECT jpeg FROM close_ups WHERE photo = ? AND place = ?"
        return next((jpeg for (jpeg,) in self._run(query, photo.id, _place(cell))), None)

    def save_close_ups(self, photo: Photo, jpegs: Mapping[Cell, bytes]) -> None:
        with self.changing():
            for cell, jpeg in jpegs.items():
                query = "REPLACE INTO close_ups SELECT id, ?, ? FROM photos WHERE id = ?"
                self._run(query, _place(cell), jpeg, photo.id)

    def judge(self, version: str) -> Judge:
        record = self.note(f"model {version}")
        errors = record["errors"] and errors_from_record(record["errors"])
        return from_record(Judge, record | {"errors": errors})

    def save_judge(self, version: str, judge: Judge) -> None:
        self.save_note(f"model {version}", asdict(judge))

    def note(self, name: str) -> Any:
        rows = self._run("SELECT record FROM notes WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def save_note(self, name: str, value: object) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", name, json.dumps(value))

    def _read_field(self, photo: Photo, last_correction: int | None) -> Field:
        return corrected(self.judged(photo), self.corrections(photo) if last_correction else ())

    def _touch(self, photo: Photo) -> None:
        """Its sample has changed, and so may any that has the same picture."""
        query = "SELECT DISTINCT sample FROM photos WHERE id = ? OR pixels = ?"
        for (sample_id,) in self._run(query, photo.id, photo.pixels):
            self._raise_revision(sample_id)

    def _raise_revision(self, sample_id: str) -> None:
        query = "UPDATE samples SET revision = revision + 1 WHERE id = ? RETURNING record"
        if any(json.loads(text)["is_control"] for (text,) in self._run(query, sample_id)):
            self._touch_controlled(sample_id)

    def _touch_controlled(self, control_id: str) -> None:
        query = "UPDATE samples SET revision = revision + 1 WHERE json_extract(record, ?) = ?"
        self._run(query, "$.control", control_id)


@contextmanager
def open_results(folder: Path | None) -> Iterator[Results]:
    with closing(Results(folder)) as results:
        yield results


def _place(cell: Cell) -> str:
    return f"{cell.x:.0f},{cell.y:.0f},{cell.radius:.0f}"
