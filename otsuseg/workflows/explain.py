"""``explain``: why one cell got its verdict."""

import glob
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from otsuseg.errors import ImageError, UsageError
from otsuseg.explanations.explainer import Explainer, Explanation
from otsuseg.explanations.rewording import LanguageModel
from otsuseg.files import write_text
from otsuseg.files.output import PathLike, claim, contents
from otsuseg.images import write_png
from otsuseg.images.find import hide_pictures
from otsuseg.images.pictures import read_picture
from otsuseg.reports.explanation import explanation_figure

_LONGEST_NAME_BYTES = 190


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
    out: PathLike | None = None,
    overwrite: bool = False,
    llm: str | None = None,
    llm_model: str | None = None,
) -> ExplainResult:
    """Explain the verdict on a picture of a single cell.

    Args:
        image: The picture's file.
        model: A run folder; None is the built-in model.
        method: `gradcam`, `lime` or `features`; None is Grad-CAM where it can be had, else LIME.
        out: Folder for `<name>.<method>.png` and `.txt`; None writes nothing.
        overwrite: Replace the explanation of another picture of this name.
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
    if Path(out).is_dir() and Path(out).samefile(path.parent):
        out = Path(out, "explanations")  # Or a later command would take the figure for a cell.
    stem = f"{_short_name(path.name)}.{explanation.method}"
    figure, text = f"{stem}.png", f"{stem}.txt"
    credit = "Worded by a language model from the measured facts.\n" * explanation.reworded
    with claim(
        out,
        command="explain",
        inputs=contents([path]),
        writes=[glob.escape(figure), glob.escape(text)],
        part=stem,
        overwrite=overwrite,
    ) as output:
        hide_pictures(output)
        write_png(output.staged / figure, explanation_figure(explanation))
        write_text(output.staged / text, f"{explanation.text}\n{credit}")
        output.publish()
    return ExplainResult(path, explanation, (output.path / figure, output.path / text))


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
