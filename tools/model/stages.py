"""The steps that make the built-in model, each of which leaves one file."""

import pickle
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import data_folder, held_out_groups
from donors import all_donors, nih_cells
from scenes import make_scene
from single_cells import scene_cells
from sources import read_field, real_photos

import otsuseg
from examples import labelled_objects
from otsuseg.files import atomic_file, write_bytes, write_csv
from otsuseg.images import find_images, read_image, resized, write_png
from otsuseg.inference.field_model import FINDER_FILE, JUDGE_FILE
from otsuseg.inference.screening import SCREEN_FILE
from otsuseg.inference.session import Session
from otsuseg.pool import map_in_order
from otsuseg.progress import track
from otsuseg.runs.info import INFO_FILE

WORK = Path("runs/model-build")
DRAWN_FINDER, MATERIAL, CELLS = "drawn-finder.onnx", "material.pickle", "cells"
SHARDS, SCENES_IN_SHARD, SHARDS_WITH_CROPS = 36, 1000, 16


@cache
def network(name):
    return Session((WORK / name).read_bytes())


@cache
def material():
    return pickle.loads((WORK / MATERIAL).read_bytes())


def in_parallel(work, items, description):
    return list(track(map_in_order(work, items, chunk_size=8), description))


def finder_example(real_share, number):
    from finder import drawn_example, real_example

    rng = np.random.default_rng([1, number])
    is_real = rng.random() < real_share
    return real_example(make_scene(*material(), rng), rng) if is_real else drawn_example(rng)


def build_finder(path, *, real_share):
    """The first finder learns from drawings, and outlines the real fields for the second."""
    from finder import finder_onnx, train_finder

    examples = in_parallel(partial(finder_example, real_share), range(7000), "Scenes")
    write_bytes(
        path, finder_onnx(train_finder(examples, steps=10_000, checkpoint=path.with_suffix(".pt")))
    )


def real_field(photo):
    return read_field(network(DRAWN_FINDER), photo)


def build_material(path):
    fields, by_source = (
        list(filter(None, in_parallel(real_field, real_photos(), "Fields"))),
        defaultdict(list),
    )
    for field in fields:
        by_source[field.source].append(field)
    write_bytes(path, pickle.dumps((by_source, all_donors(fields))))


def write_shard(number):
    """The judge's windows, and from the first shards also crops for the single-cell network."""
    path, windows, labels, scenes, crops = WORK / f"shard-{number}.npz", [], [], [], []
    if path.exists():
        return
    for seed in range(SCENES_IN_SHARD):
        rng = np.random.default_rng([2, number, seed])
        scene = make_scene(*material(), rng)
        if found := labelled_objects(scene, network(FINDER_FILE), rng):
            windows.append(found[0])
            labels.append(found[1])
            scenes.append(np.full(len(found[1]), number * SCENES_IN_SHARD + seed))
            crops += scene_cells(scene, *found[1:], rng) if number < SHARDS_WITH_CROPS else []
    for index, (picture, label) in enumerate(crops):
        write_png(WORK / CELLS / label / f"{number}-{index}.png", picture)
    with atomic_file(path) as file:
        np.savez(
            file,
            windows=np.concatenate(windows),
            labels=np.concatenate(labels),
            scenes=np.concatenate(scenes),
        )


def build_judge(path):
    from judge import judge_onnx, train_judge

    list(track(map_in_order(write_shard, range(SHARDS), chunk_size=1), "Shards", total=SHARDS))
    shards = [np.load(WORK / f"shard-{number}.npz") for number in range(SHARDS)]
    windows, labels = (np.concatenate([s[key] for s in shards]) for key in ("windows", "labels"))
    write_bytes(
        path,
        judge_onnx(train_judge(windows, labels, steps=30_000, checkpoint=path.with_suffix(".pt"))),
    )


def build_compact(path):
    rows = [
        [crop.resolve(), crop.parent.name, "scenes", "train"]
        for crop in sorted(WORK.glob(f"{CELLS}/*/*.png"))
    ]
    for cell, patient, subset in nih_cells():
        rows.append([cell, cell.parent.name, patient, subset])
        if subset == "train":  # Again, so that they are not outnumbered.
            mirrored = WORK.resolve() / "mirrored" / cell.name
            write_png(mirrored, read_image(cell)[::-1])
            rows.append([mirrored, cell.parent.name, patient, subset])
    write_csv(WORK / "labels.csv", ["file", "label", "patient", "subset"], rows)
    otsuseg.train(WORK / "labels.csv", recipe="compact", out=path.parent)


@cache
def real_pictures():
    """Whole fields, cells on black, and crops that are centred on a parasite, not on its cell."""
    test, crops = held_out_groups("parasite-masks"), data_folder() / "parasite-crops/images"
    return (
        [path for _, path in real_photos()],
        [cell for cell, _, side in nih_cells() if side == "train"],
        [path for path in find_images(crops) if path.name[:8] not in test],
    )


def screen_example(number):
    from screen import screen_examples

    rng = np.random.default_rng([3, number])
    photo, cell, crop = (read_image(paths[rng.integers(len(paths))]) for paths in real_pictures())
    photo = resized(photo, min(1, rng.uniform(150, 1500) / len(photo)))
    return list(screen_examples(make_scene(*material(), rng), photo, cell, crop, rng))


def build_screen(path):
    from screen import screen_onnx, train_screen

    pairs = [pair for part in in_parallel(screen_example, range(4000), "Scenes") for pair in part]
    thumbnails, labels = map(np.array, zip(*pairs, strict=True))
    write_bytes(
        path,
        screen_onnx(
            train_screen(thumbnails, labels, steps=5000, checkpoint=path.with_suffix(".pt"))
        ),
    )


STAGES = {
    DRAWN_FINDER: partial(build_finder, real_share=0),
    MATERIAL: build_material,
    FINDER_FILE: partial(build_finder, real_share=2 / 3),
    SCREEN_FILE: build_screen,
    JUDGE_FILE: build_judge,
    f"compact/{INFO_FILE}": build_compact,
}
