"""The model that a results folder was last counted with, so that new photos get the same."""

import os
from pathlib import Path

from otsuseg.errors import OtsusegError
from otsuseg.inference import load_classifier
from otsuseg.progress import log
from otsuseg.samples.photo_files import paths_to
from otsuseg.samples.results import Results


def remember_model(results: Results, model: Path | None) -> None:
    own = model and model.exists() and paths_to(model, results.folder)
    results.save_note("model in use", own or None)


def remembered_model(results: Results) -> Path | None:
    """None for the built-in model, and with a warning for one that no longer loads."""
    problem = None
    for path in results.note("model in use") or ():
        model = Path(os.path.abspath(Path(results.folder or "", path)))
        try:
            load_classifier(model)
            return model
        except OtsusegError as error:
            problem = error
    if problem:
        log.warning("New photos get the built-in model, since %s.", problem)
    return None
