"""Find malaria parasites in Giemsa-stained thin blood smears. For research only.

Each command is a function of the same name, such as ``otsuseg.segment("in", "out")``.
"""

import os
from importlib import import_module
from typing import Any

# Both libraries report usage unless told not to before they start. Workers inherit this.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.2.0"

COMMANDS = (
    "segment",
    "validate",
    "train",
    "tune",
    "evaluate",
    "compare",
    "predict",
    "count",
    "correct",
    "teach",
    "explain",
    "export",
    "recipes",
    "fetch",
)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that one command does not pay for the others' imports.
    if name in COMMANDS:
        return getattr(import_module(f"otsuseg.workflows.{name}"), name)
    raise AttributeError(f"module 'otsuseg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *COMMANDS]
