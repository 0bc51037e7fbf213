"""A run folder whose network is a fixed rule for drawn cells: no training, and known answers."""

from dataclasses import fields, replace

import numpy as np

from otsuseg.cells.square import NEUTRAL
from otsuseg.exporting.extra_outputs import with_extra_outputs
from otsuseg.exporting.onnx_graph import Graph
from otsuseg.files import write_bytes
from otsuseg.runs.info import ONNX_FILE, ErrorCounts, RunInfo, write_info
from otsuseg.runs.recipe import Input, Recipe


def write_rule_run(folder, *, extra_outputs=True, **changes):
    """Calls a cell infected when a patch of it is much darker in green than the rest."""
    graph = Graph("image", (48, 48, 3))
    kernel = np.zeros((4, 3, 2, 2))
    kernel[:, 1] = -0.25
    x = graph.channels_first(graph.input)
    x = graph.apply("Conv", x, kernel, NEUTRAL - np.array([10, 15, 20, 25]), strides=(2, 2))
    x = graph.apply("MaxPool", graph.apply("Relu", x), kernel_shape=(4, 4), strides=(4, 4))
    x = replace(graph.apply("Flatten", graph.apply("GlobalMaxPool", x)), channels_first=False)
    x = graph.apply("Add", graph.apply("MatMul", x, [[0.06, 0]] * 4), [-5, 0])
    network = graph.finish(graph.apply("Softmax", x), (2,))
    write_bytes(folder / ONNX_FILE, with_extra_outputs(network) if extra_outputs else network)
    known = {
        "name": "rule",
        "classes": ("Parasitized", "Uninfected"),
        "positive_class": "Parasitized",
        "threshold": 0.5,
        "field_threshold": 0.6,
        "recipe": Recipe(input=Input(size=48, normalization="cell")),
        "colour": True,
        "single_cells": True,
        "errors": ErrorCounts(10, 10_000, 95, 100),
        **dict.fromkeys(("ancestors", "patients", "images", "more_positive_classes"), ()),
    }
    write_info(folder, RunInfo(**{f.name: None for f in fields(RunInfo)} | known | changes))
    return folder
