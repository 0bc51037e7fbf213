"""Rebuild the built-in model from the data in OTSUSEG_DATA: python tools/model/build.py

It needs the `train` extra and PyTorch. Each stage's result is kept in runs/model-build, so the
command can be stopped and run again. Delete a stage's files to repeat it.
"""

import logging
import shutil
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from rates import measure_and_write
from stages import STAGES, WORK

from otsuseg.inference.field_model import BUILT_IN, FINDER_FILE, JUDGE_FILE
from otsuseg.inference.screening import SCREEN_FILE
from otsuseg.progress import log
from otsuseg.runs.info import INFO_FILE, KERAS_FILE, ONNX_FILE


def main():
    for name, build in STAGES.items():
        if not (WORK / name).exists():
            log.info("Building %s", name)
            build(WORK / name)
        if name in (FINDER_FILE, JUDGE_FILE, SCREEN_FILE):  # Training `compact` needs the screen.
            shutil.copyfile(WORK / name, BUILT_IN / name)
    for name in (INFO_FILE, KERAS_FILE, ONNX_FILE):
        shutil.copyfile(WORK / "compact" / name, BUILT_IN / name)
    measure_and_write(BUILT_IN)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    main()
