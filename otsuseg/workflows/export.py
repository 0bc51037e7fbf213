"""``export``: one file for a small device, checked against the run that it came from."""

import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import ImageError, OtsusegError, UsageError
from otsuseg.exporting.formats import export_litert, export_onnx
from otsuseg.files import write_bytes
from otsuseg.files.output import claim_file
from otsuseg.images import find_images
from otsuseg.images.pictures import read_picture
from otsuseg.inference import Classifier, load_classifier, model_folder
from otsuseg.progress import log, track
from otsuseg.runs.info import ONNX_FILE, read_info
from otsuseg.scoring.predictions import decide

_FORMATS = {"onnx": (export_onnx, ".onnx"), "litert": (export_litert, ".tflite")}
_FEWEST_PICTURES, _MOST_PICTURES, _DRAWN_PICTURES = 20, 600, 100
_CLEAR_CHANGE = 0.1  # A verdict that turns on less than this was a toss-up before.


@dataclass(frozen=True)
class Export:
    out: Path
    format: str
    precision: str
    """``float32``, ``int8 weights`` or ``int8``."""
    pruned: float
    bytes: int
    compressed_bytes: int
    """What a download or an app package needs: here pruning shows."""
    original_bytes: int
    milliseconds_per_image: float
    original_milliseconds_per_image: float
    """Both are medians for one picture at a time, on one thread."""
    images: int
    drawn: bool
    """Whether the check ran on drawn cells, for lack of real ones."""
    agreement: float
    """The share of the checked pictures that get the original's label."""
    mean_difference: float
    largest_difference: float
    """Both in probability."""
    failed: dict[str, str]


def export(
    run: str | Path | None = None,
    *,
    format: str = "onnx",
    int8: bool = False,
    prune: float = 0,
    images: str | Path | None = None,
    tolerance: float = 0.05,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Export:
    """Write ``run``, or the built-in model, as one file that carries classes and preprocessing.

    ``int8`` stores weights in eight bits; with ``images`` it calibrates the activations too, on
    other pictures than it checks. ``prune`` is the fraction of weights to zero. Nothing is written
    if the verdict clearly changes on more than ``tolerance`` of the checked pictures.

    >>> export(out="small.onnx").agreement
    1.0
    """
    if format not in _FORMATS:
        raise UsageError(f"the format must be {' or '.join(_FORMATS)}, not {format!r}")
    if not (0 <= prune < 1 and 0 <= tolerance <= 1):
        raise UsageError("--prune and --tolerance are fractions, such as 0.5")
    folder = model_folder(run)
    info = read_info(folder)
    if info.recipe.network.model == "svm" and (int8 or prune or format != "onnx"):
        raise UsageError("the SVM is not a network: it exports as ONNX, without --int8 or --prune")
    original = load_classifier(run)
    convert, suffix = _FORMATS[format]
    name = original.name + "-pruned" * bool(prune) + "-int8" * int8 + suffix
    path = _destination(out, name, folder, overwrite)

    checked, failed = _read(original, Path(images)) if images else (_draw(original), {})
    calibration = None
    if int8 and images:
        calibration, checked = checked[::2], checked[1::2]
    exported = convert(folder, info, int8=int8, prune=prune, calibration=calibration)
    before, original_time = _timed(original.session.probabilities, checked)
    after, export_time = _timed(exported.probabilities, checked)
    same = decide(before, info.positive, info.threshold) == decide(
        after, info.positive, info.threshold
    )
    difference = np.nan_to_num(np.abs(after - before).max(axis=1), nan=1)
    if (changed := np.mean(~same & (difference > _CLEAR_CHANGE))) > tolerance:
        raise OtsusegError(
            f"nothing was written: the verdict changes on {changed:.0%} of the pictures. "
            "Prune less, leave out --int8, or accept that with --tolerance."
        )
    with claim_file(path, command="export", exclusive=True, overwrite=overwrite) as output:
        write_bytes(output.staged / path.name, exported.content)
        output.publish()
    return Export(
        out=path,
        format=format,
        precision=("int8" if images else "int8 weights") if int8 else "float32",
        pruned=prune,
        bytes=len(exported.content),
        compressed_bytes=len(zlib.compress(exported.content)),
        original_bytes=original.session.size,
        milliseconds_per_image=export_time,
        original_milliseconds_per_image=original_time,
        images=len(checked),
        drawn=not images,
        agreement=float(same.mean()),
        mean_difference=float(difference.mean()),
        largest_difference=float(difference.max()),
        failed=failed,
    )


def _destination(out: str | Path | None, name: str, run: Path, overwrite: bool) -> Path:
    """``out`` is the file, or a folder for it."""
    path, suffix = Path(out or "."), Path(name).suffix
    if path.is_dir() or not path.suffix:
        path /= name
    elif path.suffix.lower() != suffix:
        raise UsageError(f"--out must be a folder or end in {suffix}")
    if path.exists() and path.samefile(run / ONNX_FILE):
        raise UsageError(f"{path} is the run's own model; choose another --out")
    if path.exists() and not overwrite:
        raise UsageError(f"{path} exists; choose another --out, or add --overwrite")
    return path


def _read(model: Classifier, folder: Path) -> tuple[NDArray[Any], dict[str, str]]:
    """Model inputs for a random sample of the pictures, and the causes of those that failed."""
    files = list(find_images(folder))
    inputs, failed = [], {}
    for index in np.random.default_rng(0).permutation(len(files))[:_MOST_PICTURES]:
        try:
            image, method = read_picture(files[index])
            inputs.append(model.prepare(image, segmented_with=method))
        except ImageError as error:
            failed[str(files[index])] = str(error)
            log.warning("%s: %s", files[index], error)
    if len(inputs) < _FEWEST_PICTURES:
        raise OtsusegError(
            f"{folder} has {len(inputs)} usable pictures; --images needs {_FEWEST_PICTURES}"
        )
    return np.array(inputs), failed


def _draw(model: Classifier) -> NDArray[Any]:
    cells = (draw_cell(seed, infected=seed % 2 == 0).image for seed in range(_DRAWN_PICTURES))
    return np.array([model.prepare(cell) for cell in cells])


def _timed(
    probabilities: Callable[[NDArray[Any]], NDArray[Any]], inputs: NDArray[Any]
) -> tuple[NDArray[Any], float]:
    answers, seconds = [], []
    for item in track(inputs, "Checking", total=len(inputs)):
        start = time.perf_counter()
        answers.append(probabilities(item[None])[0])
        seconds.append(time.perf_counter() - start)
    return np.array(answers), round(1000 * float(np.median(seconds)), 4)
