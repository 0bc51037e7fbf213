"""Make an export's file from a run. Keras is started only for pruning and LiteRT."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from otsuseg.errors import OtsusegError
from otsuseg.extras import require, start_keras
from otsuseg.inference.session import Session
from otsuseg.runs.info import KERAS_FILE, ONNX_FILE, RunInfo, info_as_dict


@dataclass(frozen=True)
class Exported:
    content: bytes
    probabilities: Callable[[NDArray[Any]], NDArray[Any]]
    """Runs ``content`` on a batch of one prepared picture."""


def export_onnx(
    run: Path, info: RunInfo, *, int8: bool, prune: float, calibration: NDArray[Any] | None
) -> Exported:
    require("onnx", extra="train")
    from otsuseg.exporting.quantization import quantize_static, quantize_weights, with_metadata

    if prune:
        model = _network(run, prune)
        from otsuseg.exporting.conversion import to_onnx

        graph = to_onnx(model)
    else:
        graph = (run / ONNX_FILE).read_bytes()
    if int8:
        graph = (
            quantize_weights(graph) if calibration is None else quantize_static(graph, calibration)
        )
    graph = with_metadata(graph, _description(info))
    return Exported(graph, Session(graph).probabilities)


def export_litert(
    run: Path, info: RunInfo, *, int8: bool, prune: float, calibration: NDArray[Any] | None
) -> Exported:
    require("ai_edge_litert", extra="litert")
    model = _network(run, prune)
    from otsuseg.exporting.litert import load_litert, to_litert, with_files

    files = {f"{name}.json": text for name, text in _description(info).items()}
    files["labels.txt"] = "".join(f"{name}\n" for name in info.classes)
    content = with_files(to_litert(model, int8=int8, inputs=calibration), files)
    return Exported(content, load_litert(content))


def _network(run: Path, fraction: float) -> Any:
    if not (run / KERAS_FILE).is_file():
        raise OtsusegError(f"pruning and LiteRT need the run's {KERAS_FILE}, and {run} has none")
    start_keras()
    from otsuseg.exporting.pruning import prune
    from otsuseg.networks import load_network

    model = load_network(run / KERAS_FILE)
    if fraction:
        prune(model, fraction)
    return model


def _description(info: RunInfo) -> dict[str, str]:
    """JSON texts by name. The first two spare other programs from reading all of the third."""
    preprocessing = asdict(info.recipe.input)
    if info.recipe.network.model == "svm":
        preprocessing["tensor"] = "float32 (N, features), from otsuseg.cells.texture"
    else:
        preprocessing["tensor"] = "float32 (N, size, size, 3), RGB, 0 to 255"
    parts = {"classes": info.classes, "preprocessing": preprocessing, "otsuseg": info_as_dict(info)}
    return {name: json.dumps(value) for name, value in parts.items()}
