"""Start-up and `predict` beside Keras, as whole processes: python benchmarks/speed_predict.py"""

import sys
import tempfile
from pathlib import Path

from common import OTSUSEG, link_cells, timed

from otsuseg.inference import BUILT_IN

BASELINES = Path(__file__).with_name("baselines")
PYTHON_CALL = "import sys, otsuseg; all(otsuseg.predict(sys.argv[1]))"

print(f"--help: {min(timed(*OTSUSEG, '--help').seconds for _ in range(5)):.2f} s")
with tempfile.TemporaryDirectory() as scratch:
    table = Path(scratch, "verdicts.csv")
    for count, copies in ((1, 1), (1000, 1), (None, 1), (None, 10)):
        cells = link_cells(Path(scratch, f"{count}-{copies}"), count, copies=copies)
        # Status 1 is expected: a few real cells are refused.
        timings = {
            "command": timed(
                *OTSUSEG, "predict", cells, "--csv", table, "--overwrite", accept=(0, 1)
            )
        }
        if copies == 1:
            model = BUILT_IN / "model.keras"
            timings |= {
                "Python": timed(sys.executable, "-c", PYTHON_CALL, cells),
                "Keras": timed(sys.executable, BASELINES / "keras_predict.py", cells, model, table),
                "decoding alone": timed(sys.executable, BASELINES / "decode_only.py", cells),
            }
        for name, timing in timings.items():
            size = f"{count or 'all'} x {copies}"
            print(f"{size}, {name}: {timing.seconds:.2f} s, {timing.megabytes:.0f} MB", flush=True)
