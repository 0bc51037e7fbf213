"""Time `segment` on NIH cells beside a plain OpenCV loop, alone and in a pool, as whole processes.

With --scale, time `segment` alone on the whole set and on ten times as many links to it.
"""

import sys
import tempfile
from pathlib import Path

from common import OTSUSEG, fastest, link_cells, show, timed

PYTHON_CALL = "import sys, otsuseg; otsuseg.segment(*sys.argv[1:])"
LOOP = [sys.executable, Path(__file__).parent / "baselines" / "opencv_loop.py"]

with tempfile.TemporaryDirectory() as name:
    scratch, out = Path(name), Path(name, "out")
    if "--scale" in sys.argv:
        for copies in (1, 10):
            source = link_cells(scratch / f"in{copies}", copies=copies)
            show(copies, {"command": timed(*OTSUSEG, "segment", source, out / str(copies))})
        sys.exit()
    for count in (1, 1000, None):
        source = link_cells(scratch / f"in{count}", count)
        commands = {
            "command": [*OTSUSEG, "segment", source, out],
            "Python": [sys.executable, "-c", PYTHON_CALL, source, out],
            "OpenCV loop": [*LOOP, source, out],
            "OpenCV loop in a pool": [*LOOP, source, out, "--pool"],
        }
        show(count or "all", fastest(commands, writes=out))
