"""``explain``: why a cell, or each cell of a folder, got its verdict."""

import glob
import os
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from otsuseg.errors import ImageError, OtsusegError, UsageError
from otsuseg.explanations.explainer import Explainer, Explanation
from otsuseg.explanations.rewording import LanguageModel
from otsuseg.files import write_bytes, write_csv, write_text
from otsuseg.files.output import PathLike, claim, contents
from otsuseg.images import Image, find_images, write_png
from otsuseg.images.arrays import given_pictures
from otsuseg.images.find import hide_pictures
from otsuseg.images.pictures import pixel_digest, read_picture
from otsuseg.progress import log, track
from otsuseg.reports.explanation import explanation_figure
from otsuseg.workflows.explained import SHEET_COLUMNS, ExplainedCells, ExplainResult

MOST_ON_SHEET = 60

_LONGEST_NAME_BYTES = 190
_SHEET_KINDS = ("png", "pdf", "svg")
_REWORDINGS_FAILED_IN_A_ROW = 3

Picture = Path | Image


@dataclass(frozen=True)
class _Work:
    explainer: Explainer
    method: str
    rewriter: LanguageModel | None

    def plain(self, picture: Picture) -> ExplainResult:
        file = picture if isinstance(picture, Path) else None
        pixels, made_by = read_picture(picture) if isinstance(picture, Path) else (picture, None)
        explanation = self.explainer.explain(pixels, method=self.method, segmented_with=made_by)
        return ExplainResult(file, explanation)

    def reworded(self, result: ExplainResult) -> ExplainResult:
        return replace(
            result, explanation=self.explainer.reworded(result.explanation, self.rewriter)
        )


def explain(
    image: Any,
    *,
    model: str | Path | None = None,
    method: str | None = None,
    sheet: int = 12,
    out: PathLike | None = None,
    overwrite: bool = False,
    llm: str | None = None,
    llm_model: str | None = None,
) -> Any:
    """Explain the verdict on a picture of a single cell, or on each of several.

    One picture gives an `ExplainResult`. A folder, a list or a stack gives `ExplainedCells`, in
    which a picture without a verdict is listed with its cause.

    Args:
        image: A file, a folder, an RGB array, or several of these.
        model: A run folder; None is the built-in model.
        method: `gradcam`, `lime` or `features`; None is Grad-CAM where it can be had, else LIME.
        sheet: The most cells on the contact sheet of several.
        out: Folder for `<name>.<method>.png` and `.txt`, and the sheet; None writes nothing.
        overwrite: Replace the explanation of other pictures.
        llm: Address of an OpenAI-compatible server that rewords the text.
        llm_model: That server's model; None is the first that it lists.

    >>> explain("in/drawn-2.png").explanation.facts.label
    'Parasitized'
    >>> len(explain("examples/cells", sheet=6).shown)
    6
    """
    if not 1 <= sheet <= MOST_ON_SHEET:
        raise UsageError(f"--sheet takes from 1 to {MOST_ON_SHEET} cells")
    given, rewriter = given_pictures(image), language_model(llm, llm_model)
    explainer = Explainer(model)
    work = _Work(explainer, method or explainer.methods[0], rewriter)
    several = isinstance(image, list | tuple) or getattr(image, "ndim", 0) > 3 or len(given) != 1
    if several or (isinstance(given[0], Path) and given[0].is_dir()):
        return _explain_several(work, _by_name(given), sheet, out, overwrite)
    return _explain_one(work, given[0], out, overwrite)


def _explain_one(
    work: _Work, picture: Picture, out: PathLike | None, overwrite: bool
) -> ExplainResult:
    try:
        result = work.reworded(work.plain(picture))
    except ImageError as error:
        raise ImageError(
            f"{picture if isinstance(picture, Path) else 'the array'}: {error}"
        ) from error
    if out is None:
        return result
    if result.file and Path(out).is_dir() and Path(out).samefile(result.file.parent):
        out = Path(out, "explanations")  # Or a later command would take the figure for a cell.
    inputs = _identities([picture])
    stem = _stem(result.file.name if result.file else f"array-{inputs[0][:8]}", work.method)
    with claim(
        out,
        command="explain",
        inputs=inputs,
        writes=list(map(glob.escape, _cell_files(stem))),
        part=stem,
        overwrite=overwrite,
    ) as output:
        hide_pictures(output)
        _write_cell(output.staged, stem, result.explanation)
        output.publish()
    return replace(result, files=tuple(output.path / name for name in _cell_files(stem)))


def _explain_several(
    work: _Work, pictures: Mapping[str, Picture], sheet: int, out: PathLike | None, overwrite: bool
) -> ExplainedCells:
    from otsuseg.reports.contact_sheet import contact_sheet

    if out is None:
        return _explained(work, pictures, sheet, None)
    folders = {picture.parent for picture in pictures.values() if isinstance(picture, Path)}
    if any(folder.resolve().is_relative_to(Path(out).resolve()) for folder in folders):
        out = Path(out, "explanations")
    stem = f"contact-sheet.{work.method}"
    names = [f"{stem}.{kind}" for kind in (*_SHEET_KINDS, "csv")]
    each = (file for name in pictures for file in _cell_files(_stem(name, work.method)))
    with claim(
        out,
        command="explain",
        inputs=_identities(pictures.values()),
        writes=list(map(glob.escape, [*names, *each])),
        part=stem,
        overwrite=overwrite,
    ) as output:
        cells = _explained(work, pictures, sheet, output.staged)
        shown = [result.explanation for result in cells.shown]
        for kind, content in contact_sheet(shown, _SHEET_KINDS).items():
            write_bytes(output.staged / f"{stem}.{kind}", content)
        write_csv(
            output.staged / names[-1], SHEET_COLUMNS, (list(row.values()) for row in cells.rows)
        )
        hide_pictures(output)
        output.publish()
    return replace(cells, files=tuple(output.path / name for name in names))


def _explained(
    work: _Work, pictures: Mapping[str, Picture], sheet: int, folder: Path | None
) -> ExplainedCells:
    from otsuseg.reports.contact_sheet import spread_over_verdicts

    rows: dict[str, dict[str, Any]] = {}
    facts, unworded = {}, 0
    for name, picture in track(pictures.items(), "Explaining", total=len(pictures)):
        rows[name] = row = dict.fromkeys(SHEET_COLUMNS) | {"file": name}
        try:
            result = work.reworded(work.plain(picture))
        except ImageError as error:
            log.warning("%s: %s", name, error)
            row["status"] = str(error)
            continue
        row |= result.row() | {"file": name, "status": "ok"}
        facts[name] = result.explanation.facts
        if folder:
            _write_cell(folder, _stem(name, work.method), result.explanation)
        unworded = 0 if result.explanation.reworded else unworded + 1
        if work.rewriter and unworded == _REWORDINGS_FAILED_IN_A_ROW:
            log.warning("The language model is not asked again.")
            work = replace(work, rewriter=None)
    if not facts:
        raise OtsusegError("none of the pictures could be explained")
    names, shown = list(facts), []
    for panel, number in enumerate(spread_over_verdicts(list(facts.values()), sheet), 1):
        rows[names[number]]["panel"] = panel
        shown.append(work.plain(pictures[names[number]]))
    return ExplainedCells(tuple(rows.values()), tuple(shown))


def _by_name(given: list[Picture]) -> dict[str, Picture]:
    """Files are named from the folder that holds them all, and arrays by their place."""
    paths = [Path(os.path.abspath(each)) for each in given if isinstance(each, Path)]
    root = os.path.commonpath(
        [path if path.is_dir() else path.parent for path in paths] or [Path()]
    )
    pictures: dict[str, Picture] = {}
    for number, each in enumerate(given):
        if isinstance(each, Path):
            pictures |= {Path(os.path.relpath(f, root)).as_posix(): f for f in find_images(each)}
        else:
            pictures[f"array-{number}"] = each
    if not pictures:
        raise UsageError(
            "there are no pictures to explain" + "".join(f" in {p}" for p in given[:1])
        )
    return pictures


def _identities(pictures: Iterable[Picture]) -> list[str]:
    found = (contents([p]) if isinstance(p, Path) else [pixel_digest(p)] for p in pictures)
    return [identity for each in found for identity in each]


def _stem(name: str, method: str) -> str:
    folder, slash, own = name.rpartition("/")
    return f"{folder}{slash}{_short_name(own)}.{method}"


def _cell_files(stem: str) -> tuple[str, str]:
    return f"{stem}.png", f"{stem}.txt"


def _write_cell(folder: Path, stem: str, explanation: Explanation) -> None:
    figure, text = _cell_files(stem)
    credit = "Worded by a language model from the measured facts.\n" * explanation.reworded
    write_png(folder / figure, explanation_figure(explanation))
    write_text(folder / text, f"{explanation.text}\n{credit}")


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
