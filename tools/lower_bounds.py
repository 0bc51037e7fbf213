"""Run the tests on the oldest release of each library that setup.cfg allows.

    python tools/lower_bounds.py [PYTEST ARGUMENTS]

Use the oldest supported Python. It needs the network, and works in a temporary environment.
"""

import configparser
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


def lower_bounds() -> dict[str, str]:
    """Of every library that has one, in the extras too."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lists = [setup["options"]["install_requires"], *setup["options.extras_require"].values()]
    return dict(re.findall(r"^([\w-]+)>=([\d.]+)", "\n".join(lists), re.MULTILINE))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "Scripts" if sys.platform == "win32" else "bin", "python")

        def run(*words: str | Path) -> None:
            if status := subprocess.run([python, "-m", *words], cwd=ROOT).returncode:
                sys.exit(status)

        # Held to the bound's own series, or the resolver would pass over one that cannot be had.
        oldest = [f"{name}=={bound}.*" for name, bound in lower_bounds().items()]
        install = ["uv", "pip", "install", "--system-certs", "--python", python]
        run("pip", "install", "--quiet", "uv")
        run(*install, "--resolution", "lowest-direct", *oldest)
        run(*install, "--editable", ".[dev]", *oldest)  # What is installed already stays.
        run("pytest", *sys.argv[1:])


if __name__ == "__main__":
    main()
