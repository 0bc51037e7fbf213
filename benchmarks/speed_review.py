"""A large study in the web app: python benchmarks/speed_review.py [--samples 500]

One sample of 30 real fields is counted, and copied within the store. The copies' marked pictures
are placeholders. Corrections come at a person's pace, so the tables are written between them.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from labs import photos
from speed_web import Visitor, served

import otsuseg
from otsuseg.files import write_bytes
from otsuseg.samples import Sample
from otsuseg.samples.opening import opened
from otsuseg.workflows.count.field_files import marked_state
from otsuseg.workflows.count.writing import DRAWN, claim_results, write_results

FIELDS, CORRECTIONS, PACE = 30, 60, 0.8


def build(folder, samples):
    otsuseg.count(photos("iml magenta")[:FIELDS], out=folder)
    with opened(folder) as results, claim_results(folder) as output:
        originals = results.photos(results.samples()[0].id)
        fields = [results.judged(photo, features=True) for photo in originals]
        for number in range(1, samples):
            with results.changing():
                results.save_sample(sample := Sample(f"copy {number}"))
                for photo, field in zip(originals, fields, strict=True):
                    unique = replace(photo, id=0, pixels=f"{photo.pixels} {number}")
                    (copy,) = results.add_photos(sample.id, [unique])
                    results.save_photo(copy, field)
                    query = (
                        "INSERT INTO close_ups SELECT ?, place, jpeg FROM close_ups WHERE photo = ?"
                    )
                    results.database.run(query, copy.id, photo.id)
                    write_bytes(output.work / DRAWN / marked_state(copy, field), b"placeholder")
        write_results(results, output)


def seconds(call, *words):
    start = time.perf_counter()
    return call(*words), time.perf_counter() - start


def measure(folder):
    with served(folder) as (server, url):
        owner = Visitor(url, owner=True)
        listed, listing = seconds(owner.call, "GET", "samples")
        samples, opening, saving, memory = listed["samples"], [], [], []
        for sample in samples[:: max(1, len(samples) // 40)]:
            record, taken = seconds(owner.call, "GET", f"samples/{sample['id']}")
            opening.append(taken)
        for cell in record["gallery"][:CORRECTIONS]:
            path = f"samples/{record['id']}/fields/{cell['field']}/cells/{cell['number']}"
            time.sleep(PACE)
            saving.append(seconds(owner.call, "PUT", path, b'{"label": "ring"}')[1])
            memory.append(server.memory_info().rss / 2**20)
        table, last = folder / "cells.csv", time.time()
        while table.stat().st_mtime < last:
            time.sleep(0.05)
        print(
            f"{len(samples)} samples of {record['summary']['red_cells']:,} red cells: the list "
            f"{listing:.2f} s; a sample {np.median(opening):.3f} s; a correction "
            f"{np.median(saving):.3f} s, 95th percentile {np.percentile(saving, 95):.3f} s; "
            f"tables {time.time() - last:.1f} s later; memory up to {max(memory):.0f} MB; "
            f"store {(folder / 'results.sqlite').stat().st_size / 2**20:,.0f} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="+", default=[5, 500])
    for samples in parser.parse_args().samples:
        with tempfile.TemporaryDirectory() as folder:
            build(Path(folder, "study"), samples)
            measure(Path(folder, "study"))


if __name__ == "__main__":
    main()
