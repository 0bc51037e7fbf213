"""The columns of a table of predictions, under the titles that other tools give them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.classes import class_key, meaning
from otsuseg.datasets.labelled import COLUMNS
from otsuseg.errors import OtsusegError, few
from otsuseg.files import read_table
from otsuseg.files.tables import FILE_NAME, Spellings

_KIND = "(label|class|category)s?( ?(name|id|idx|index))?"
_CHANCE = "prob(a|as|s|ability|abilities)?|scores?|conf(idence)?"
_SPELLINGS = {
    "file": Spellings((*FILE_NAME.usual, "(cell|sample) ?(id|name)|id|name|fname")),
    "truth": Spellings(
        (
            f"(y ?)?(true|truth|actual|real|gt|ground ?truth|reference|expected|test)( ?{_KIND})?"
            f"|{_KIND} (true|actual)",
            "y|targets?",
        )
    ),
    "label": Spellings((_KIND,)),
    "predicted": Spellings(
        (
            f"(y ?)?(pred(s|icted|ictions?)?|hat) ?{_KIND}|{_KIND} pred(icted)?",
            "(y ?)?(pred(s|icted|ictions?)?|hat)|verdict|output",
        )
    ),
    "patient": Spellings((COLUMNS["patient"].usual[0], "(group|case|slide)( ?id)?"), "patient"),
    "fold": Spellings(("(cv |k ?)?fold( ?(id|no|number))?",)),
}
_SCORE = re.compile(
    f"((y|pred|predict(ed|ion)?|max|top1?|class|confidence)_?)*({_CHANCE}|p)|y_?(pred|hat)"
)
_CLASS_SCORE = re.compile(
    f"(?:(?:y_|pred_|predicted_)?(?:{_CHANCE}|p|pred)(?:_of)?(?:[_(:.]+|(?=\\d))|class_?(?=\\d))"
    f"(?P<after>.+?)\\)?|(?P<before>.+?)_(?:{_CHANCE})"
)
# As NumPy and PyTorch print one number.
_WRAPPED = re.compile(r"(?:tensor\(|array\(|np\.\w+\()?\[*\s*([^][(),\s]+)\s*\]*(?:, \w+=.*)?\)?")


@dataclass(frozen=True)
class Sheet:
    """Columns that the table lacks are None."""

    path: Path
    files: list[str]
    truth: list[str] | None
    label: list[str] | None
    """A column whose title does not say whether it holds the truth or the verdicts."""
    predicted: list[str] | None
    patients: list[str] | None
    folds: list[str] | None
    class_scores: dict[str, NDArray[Any]]
    """By ``title_key``."""
    score: NDArray[Any] | None
    """A probability whose title names no class."""
    score_title: str


def read_sheet(path: Path) -> Sheet:
    rows = read_table(path, ["file"], spellings=_SPELLINGS)
    if not rows:
        raise OtsusegError(f"{path}: there are no rows under the header")
    columns = {title: [row[title] for row in rows] for title in rows[0]}
    files = _filled(path, "file", columns.pop("file"), [f"row {n + 1}" for n in range(len(rows))])
    if twice := [file for file, count in Counter(files).items() if count > 1]:
        raise OtsusegError(
            f"{path}: more than one row for {few(twice, shown=3)}; keep one model's single answer "
            "for each image, and give namesakes with their folders"
        )
    if any(map(_is_fraction, columns.get("predicted", ()))):  # A sigmoid's output.
        columns["y_pred"] = columns.pop("predicted")
    truth, label, predicted, patients, folds = (
        _filled(path, name, columns.pop(name), files) if name in columns else None
        for name in ("truth", "label", "predicted", "patient", "fold")
    )
    truth, label, predicted = (
        column and list(map(plain_label, column)) for column in (truth, label, predicted)
    )
    classes = {title_key(name) for name in {*(truth or ()), *(label or ()), *(predicted or ())}}
    titles, bare = _score_titles(columns, classes)
    class_scores = {key: _probabilities(path, t, columns[t], files) for key, t in titles.items()}
    if len(bare) > 1 and not class_scores:
        raise OtsusegError(f"{path}: {' and '.join(bare)} could each be the probability; keep one")
    title = bare[0] if bare and not class_scores else ""
    score = _probabilities(path, title, columns[title], files) if title else None
    return Sheet(path, files, truth, label, predicted, patients, folds, class_scores, score, title)


def _score_titles(titles: Iterable[str], classes: set[str]) -> tuple[dict[str, str], list[str]]:
    """Those of classes' probabilities, by ``title_key``, and those that name no class."""
    named, bare = {}, []
    for title in titles:
        found = _CLASS_SCORE.fullmatch(title)
        if _SCORE.fullmatch(re.sub(r"_?\(?(%|percent)\)?$", "", title)):
            bare.append(title)
        elif found or title_key(title) in classes or meaning(title):
            named[title_key((found["after"] or found["before"]) if found else title)] = title
    if not any(key in classes or key.isdigit() or meaning(key) for key in named):
        return {}, [*bare, *named.values()]  # Such as model_score.
    return named, bare


def title_key(name: str) -> str:
    """Equal for a class and for its name within a column's title."""
    return re.sub(r"[\s_]+", "_", class_key(re.sub(r"^class_?(?=\d)", "", name)))


def plain_label(text: str) -> str:
    """``1.0``, ``True`` and ``tensor(1)`` are ``1``."""
    if text.lower() in ("true", "false"):
        return str(int(text.lower() == "true"))
    number = _number(text)
    return str(int(number)) if number.is_integer() else text


def _number(text: str) -> float:
    """NaN for anything else."""
    found = _WRAPPED.fullmatch(text)
    try:
        return float((found[1] if found else text).replace(",", "."))
    except ValueError:
        return np.nan


def _is_fraction(text: str) -> bool:
    return np.isfinite(number := _number(text)) and not number.is_integer()


def _filled(path: Path, title: str, cells: list[str], rows: list[str]) -> list[str]:
    if empty := [row for row, cell in zip(rows, cells, strict=True) if cell in ("", "NA", "nan")]:
        raise OtsusegError(f"{path}: the {title} column is empty for {few(empty, shown=3)}")
    return cells


def _probabilities(path: Path, title: str, cells: list[str], files: list[str]) -> NDArray[Any]:
    values = np.array([_number(cell.rstrip("% ")) for cell in cells])
    if re.search("%|percent", title) or all(cell.endswith("%") for cell in cells):
        values /= 100
    if len(wrong := np.flatnonzero(~((values >= 0) & (values <= 1 + 1e-6)))):
        raise OtsusegError(
            f"{path}: {title} is {cells[wrong[0]]!r} for {files[wrong[0]]}, which is not one "
            "probability from 0 to 1; give a column p_<class> for each class, without logits"
        )
    return values.clip(max=1)
