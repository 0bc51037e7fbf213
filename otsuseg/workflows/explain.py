"""``explain``: why one cell got its verdict."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from otsuseg.errors import ImageError, UsageError
from otsuseg.explanations.explainer import Explainer, Explanation
from otsuseg.explanations.rewording import LanguageModel
from otsuseg.files import write_bytes, write_text
from otsuseg.images import OUTPUT_MARKER, write_png
from otsuseg.images.pictures import read_picture
from otsuseg.reports.explanation import explanation_figure

_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class ExplainResult:
    """The explanation, and the PNG and text files if they were written."""

    file: Path
    explanation: Explanation
    files: tuple[Path, ...] = ()

    def summary(self) -> dict[str, Any]:
        written = list(map(str, self.files))
        return {"file": str(self.file), **self.explanation.summary(), "files": written}


def explain(
    image: str | Path,
    *,
    model: str | Path | None = None,
    method: str | None = None,
    out: str | Path | None = None,
    llm: str | None = None,
    llm_model: str | None = None,
) -> ExplainResult:
    """Explain the verdict on a picture of a single cell.

    Args:
        image: The picture's file.
        model: A run folder; None is the built-in model.
        method: `gradcam`, `lime` or `features`; None is Grad-CAM where it can be had, else LIME.
        out: Folder for `<name>.<method>.png` and `.txt`; None writes nothing.
        llm: Address of an OpenAI-compatible server that rewords the text.
        llm_model: That server's model; None is the first that it lists.

    >>> explain("in/drawn-2.png").explanation.facts.label
    'Parasitized'
    """
    path = Path(image)
    if path.is_dir():
        raise UsageError(f"{path} is a folder; explain takes the picture of one cell")
    rewriter = language_model(llm, llm_model)
    explainer = Explainer(model)
    try:
        pixels, segmented_with = read_picture(path)
        explanation = explainer.explain(pixels, method=method, segmented_with=segmented_with)
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error
    explanation = explainer.reworded(explanation, rewriter)
    if out is None:
        return ExplainResult(path, explanation)
    folder = _output_folder(Path(out), path)
    stem = f"{_short_name(path.name)}.{explanation.method}"
    figure, text = folder / f"{stem}.png", folder / f"{stem}.txt"
    write_png(figure, explanation_figure(explanation))
    credit = "Worded by a language model from the measured facts.\n" * explanation.reworded
    write_text(text, f"{explanation.text}\n{credit}")
    return ExplainResult(path, explanation, (figure, text))


def language_model(url: str | None, name: str | None) -> LanguageModel | None:
    """The model that `--llm` and `--llm-model` name, if any."""
    if name and not url:
        raise UsageError("--llm-model needs --llm")
    return LanguageModel(url, name) if url else None


def _short_name(name: str) -> str:
    """The name with its suffix, so that a.png and a.jpg differ, cut to leave room for ours."""
    raw = os.fsencode(name)
    if len(raw) <= _LONGEST_NAME_BYTES:
        return name
    return f"{raw[:_LONGEST_NAME_BYTES].decode(errors='ignore')}-{zlib.crc32(raw):08x}"


def _output_folder(out: Path, picture: Path) -> Path:
    """Keep figures from being read as cells by a later command on the picture's folder."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file; --out takes a folder")
    if out.exists() and out.samefile(picture.parent):
        out /= "explanations"
    if not out.is_dir() or not any(out.iterdir()):
        write_bytes(out / OUTPUT_MARKER, b"")
    return out
