"""`count` beside release 0.1.0, as whole processes: python benchmarks/speed_count.py"""

import sys
import tempfile
from pathlib import Path

from common import OTSUSEG, data_folder, fastest, released, show

from otsuseg.images import find_images

PYTHON_CALL = "import sys, otsuseg; otsuseg.count(sys.argv[1], out=sys.argv[2])"

with tempfile.TemporaryDirectory() as scratch:
    out, earlier = Path(scratch, "out"), released(Path(scratch, "0.1.0"))
    iml, phone = (data_folder() / name / "images" for name in ("iml", "nlm-fields"))
    for title, photos in {"one field": next(find_images(iml)), "iml": iml, "nlm": phone}.items():
        commands = {
            "command": [*OTSUSEG, "count", photos, "--out", out],
            "Python": [sys.executable, "-c", PYTHON_CALL, photos, out],
            "0.1.0": [*earlier, "count", photos, "--out", out],
        }
        show(title, fastest(commands, writes=out, accept=(0, 1)))
