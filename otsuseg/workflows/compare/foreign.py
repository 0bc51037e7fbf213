"""Another tool's table as ``Predictions``. What it leaves open is looked up or refused.

Nothing is settled by which reading would make the model look better.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from otsuseg.datasets.classes import class_key, meaning
from otsuseg.datasets.patients import patient_in_name
from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.scoring.pairs import image_keys
from otsuseg.scoring.predictions import Predictions, decide
from otsuseg.workflows.compare.scores import class_probabilities
from otsuseg.workflows.compare.sheet import Sheet, plain_label, title_key


def self_reliance(sheet: Sheet) -> tuple[bool, bool]:
    """Highest for a table that can tell others what their numbers and columns stand for."""
    named = not all(label.isdigit() for label in sheet.truth or sheet.label or ())
    return named, bool(sheet.truth or sheet.predicted)


def foreign_predictions(
    sheet: Sheet, known: Sequence[Predictions], positive: str | None
) -> tuple[Predictions, tuple[str, ...]]:
    """Also says what was taken from elsewhere: from ``known``, or from the files' names."""
    same = _same_images(sheet.files, known)
    named = [same.classes[k] for k in same.labels] if same else _folder_labels(sheet.files)
    truth, verdicts = _truth_and_verdicts(sheet, named)
    notes = (
        [] if truth else ["its labels are those of " + ("another run" if same else "its folders")]
    )
    if truth is None and named is None:
        raise OtsusegError(
            f"{sheet.path}: no column gives the true labels, and no run has these images; "
            "add a column true_label"
        )
    if verdicts and verdicts is sheet.label:
        notes.append("its label column is taken as the verdicts")
    names = _class_names(sheet, truth, verdicts, named, same, positive)
    notes += [
        f"{own} stands for {name}" for own, name in names.items() if own.isdigit() and own != name
    ]
    labels = [names[label] for label in truth] if truth else named or []
    classes = tuple(sorted({*names.values(), *labels}))
    infected = _positive(sheet, classes, same, positive)
    columns = {title_key(own): classes.index(name) for own, name in names.items()}
    called = np.array([classes.index(names[own]) for own in verdicts]) if verdicts else None
    probabilities = class_probabilities(sheet, columns, len(classes), called)
    scored = Predictions(
        classes,
        infected,
        files=np.array(sheet.files),
        groups=np.array(sheet.patients or _named_patients(sheet.files)),
        folds=np.unique(sheet.folds or [""] * len(labels), return_inverse=True)[1]
        + bool(sheet.folds),
        labels=np.array([classes.index(label) for label in labels]),
        predicted=decide(probabilities, infected, 0.5) if called is None else called,
        probabilities=probabilities,
    )
    return scored, tuple(notes)


def with_known_patients(scored: Predictions, known: Sequence[Predictions]) -> Predictions:
    """The patients of whichever has these images and joins them into the fewest."""
    found = (_same_images(scored.files.tolist(), [each]) for each in known if each.has_patients)
    groups = (each.groups for each in (scored, *found) if each)
    return replace(scored, groups=min(groups, key=lambda names: len(set(names))))


def _same_images(files: list[str], known: Sequence[Predictions]) -> Predictions | None:
    """The rows for these files, from the first that has them all."""
    for scored in known:
        own, theirs = image_keys(files, scored.files)
        rows = {key: row for row, key in enumerate(theirs)}
        if set(own) <= rows.keys():
            return scored.select(np.array([rows[key] for key in own]))
    return None


def _folder_labels(files: list[str]) -> list[str] | None:
    folders = [["", *re.split(r"[/\\]+", file)][-2] for file in files]
    return folders if all(map(meaning, set(folders))) else None


def _named_patients(files: list[str]) -> list[str]:
    return [patient_in_name(file.replace("\\", "/")) or file for file in files]


def _truth_and_verdicts(
    sheet: Sheet, named: list[str] | None
) -> tuple[list[str] | None, list[str] | None]:
    """A plain ``label`` is the truth in some tools, and the verdict in others."""
    if sheet.truth or sheet.predicted or not sheet.label:
        return sheet.truth or sheet.label, sheet.predicted or (sheet.truth and sheet.label)
    scores, keys = sheet.class_scores, list(map(title_key, sheet.label))
    score = next(iter(scores.values()), sheet.score)
    if len(scores) > 1:
        follows = np.array(list(scores))[np.argmax(list(scores.values()), axis=0)].tolist() == keys
    elif score is not None and (scores or score.min() < 0.5):
        sides = set(zip(keys, score >= 0.5, strict=True))
        follows = len(sides) == len(set(keys)) == len({side for _, side in sides})
    elif score is not None and named and keys != list(map(title_key, named)):
        follows = True  # A confidence, beside labels that are not the true ones.
    else:
        follows, named = True, None
    if not follows:
        return sheet.label, None
    if named is None:
        raise OtsusegError(
            f"{sheet.path}: its label column could hold the true labels or the model's verdicts; "
            "name it true_label or predicted"
        )
    return None, sheet.label


def _class_names(
    sheet: Sheet,
    truth: list[str] | None,
    verdicts: list[str] | None,
    named: list[str] | None,
    same: Predictions | None,
    positive: str | None,
) -> dict[str, str]:
    """The class for each of the table's own labels and probability columns."""
    known = list(same.classes) if same else sorted({*(named or ())})
    labels = sorted({*(truth or ()), *(verdicts or ())})
    titled = [key for key in sheet.class_scores if key not in map(title_key, labels)]
    spelled = {title_key(name): name for name in (*titled, *reversed(labels), *known)}
    names = {own: spelled[title_key(own)] for own in (*labels, *titled)}
    if set(names) <= {"0", "1"} and len(known) <= 2:
        names = {"0": "0", "1": "1"}
    if truth and named:
        # Keras numbers Parasitized 0, and most people 1. The same images' labels tell which.
        pairs = {(names[own], name) for own, name in zip(truth, named, strict=True)}
        if len(pairs) == len(dict(pairs)) == len({name for _, name in pairs}):
            told = {own: name for own, name in pairs if own not in known}
            names = {own: told.get(name, name) for own, name in names.items()}
    elif named and positive and set(names) == {"0", "1"}:
        infected = _positive(sheet, tuple(known), same, None)
        if infected is not None and plain_label(positive) in names:
            names[plain_label(positive)] = known[infected]
    unknown, spare = set(names.values()) - set(known), set(known) - set(names.values())
    if len(unknown) == len(spare) == 1 and min(unknown).isdigit():
        names = {own: min(spare) if name in unknown else name for own, name in names.items()}
    actual = {names[own] for own in truth} if truth else set(named or ())
    numbers = sorted(name for name in set(names.values()) if name.isdigit())
    if numbers and not any(name.isdigit() for name in actual):
        raise OtsusegError(
            f"{sheet.path}: nothing tells which of {few(sorted(actual))} the numbers "
            f"{few(numbers)} stand for; write the classes by name"
            + ", or give the infected one's number with --positive"
            * (not truth)
        )
    return names


def _positive(
    sheet: Sheet, classes: tuple[str, ...], same: Predictions | None, given: str | None
) -> int | None:
    theirs = same.classes[same.positive] if same and same.positive is not None else None
    keys = list(map(class_key, classes))
    for wanted in (theirs, given and plain_label(given), "infected"):
        if wanted and class_key(wanted) in keys:
            return keys.index(class_key(wanted))
    if len(classes) == 2:
        raise UsageError(
            f"{sheet.path}: cannot tell which of {classes[0]} and {classes[1]} is infected; "
            "name it with --positive"
        )
    return None
