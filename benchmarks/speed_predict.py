"""Start-up and `predict` beside Keras, as whole processes: python benchmarks/speed_predict.py"""

import sys
import tempfile
from pathlib import Path

from common import OTSUSEG, fastest, link_cells, show

from otsuseg.inference import BUILT_IN

BASELINES = Path(__file__).with_name("baselines")
PYTHON_CALL = "import sys, otsuseg; all(otsuseg.predict(sys.argv[1]))"

with tempfile.TemporaryDirectory() as scratch:
    out, model = Path(scratch, "out"), BUILT_IN / "model.keras"
    show("start-up", fastest({"--help": [*OTSUSEG, "--help"]}, writes=out))
    for count in (1, 1000, None):
        cells = link_cells(Path(scratch, f"{count}"), count)
        table = Path(scratch, "keras.csv")
        commands = {
            "command": [*OTSUSEG, "predict", cells, "--csv", out / "verdicts.csv"],
            "Python": [sys.executable, "-c", PYTHON_CALL, cells],
            "Keras": [sys.executable, BASELINES / "keras_predict.py", cells, model, table],
            "decoding alone": [sys.executable, BASELINES / "decode_only.py", cells],
        }
        # Status 1 is expected: a few real cells are refused.
        show(count or "all", fastest(commands, writes=out, accept=(0, 1)))
