"""Training, validation and test sides that never share a patient."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otsuseg.datasets.labelled import LabelledImage
from otsuseg.datasets.patients import field_in_name
from otsuseg.errors import OtsusegError, UsageError, few
from otsuseg.files.text import name_key

Rows = NDArray[Any]
"""Positions in a data set's images."""

_DRAWS = 200
_SIDES = 3


@dataclass(frozen=True)
class Split:
    train: Rows
    validation: Rows
    test: Rows
    notes: tuple[str, ...] = ()


class Splitter:
    """Seeded, stratified splits of whole patients, or of images where ``by_patient`` is false.

    ``seen`` marks the images that an ancestor model has learned from; those are never tested on.
    With ``any_unit``, too few patients are no error: whole fields are split, or else images.
    """

    def __init__(
        self,
        images: Sequence[LabelledImage],
        *,
        by_patient: bool = True,
        seed: int = 0,
        seen: Sequence[bool] | None = None,
        any_unit: bool = False,
    ) -> None:
        self._images, self._seed = images, seed
        self._classes, self._labels = np.unique([s.label for s in images], return_inverse=True)
        names = [image.group if by_patient else image.name for image in images]
        self._notes: list[str] = []
        if any_unit and by_patient:
            names, self._notes = _largest_units(images)
        self._groups = np.unique(names, return_inverse=True)[1]
        self._seen = self._whole_groups(seen or [])
        self.rows = np.arange(len(images))

    def holdout(
        self, *, test: float, validation: float, test_groups: Collection[str] | None = None
    ) -> Split:
        """Test on ``test_groups``, or else on the data's own test side, or else on a fraction."""
        if test + validation >= 1:
            raise UsageError("the test and validation fractions leave nothing to train on")
        given = np.array([image.subset or "" for image in self._images])
        notes, chosen = [], self.rows[:0]
        if test_groups is not None:
            held = self.rows_of(test_groups)
        elif "test" in given:
            held, chosen = self.rows[given == "test"], self.rows[given == "validation"]
            notes.append("The split is the one that came with the data.")
        elif "validation" in given:
            held = self.rows[given == "validation"]
            notes.append("The data has no test side, so its validation side is tested on.")
        else:
            held = self._draw_unseen(self.rows, test, leave=2)
        rest = np.setdiff1d(self.rows, held)
        tested = held[~self._seen[held]]
        if not len(tested):
            raise OtsusegError(
                "nothing is left to test on: the starting model has seen every test patient"
            )
        if len(tested) < len(held):
            notes.append(f"{len(held) - len(tested):,} test images were left out as already seen.")
        if not len(chosen):
            chosen = self._draw(rest, validation / (1 - test), leave=1)
        return self._split(np.setdiff1d(rest, chosen), chosen, tested, notes)

    def folds(
        self, rows: Rows, count: int, *, validation: float, seen: Sequence[Sequence[bool]] = ()
    ) -> list[Split]:
        """Each unseen patient is scored once; early stopping watches other patients.

        Where each fold starts from a model of its own, ``seen`` marks what each of those has seen.
        """
        unseen = ~np.array([self._whole_groups(each) for each in seen] or [self._seen] * count)
        # A patient whom only some folds may score goes to the first; the others are shared out.
        unscored = rows[unseen[:, rows].all(axis=0)]
        bound = np.setdiff1d(rows[unseen[:, rows].any(axis=0)], unscored)
        folds = []
        for fold, left in enumerate(range(count, 0, -1)):
            available = len(np.unique(self._groups[unscored]))
            if available < left and not len(bound):
                raise OtsusegError(self._too_few_for(count, available))
            drawn = unscored
            if left > 1 and available > 1:
                drawn = self._draw(unscored, 1 / left, leave=min(left, available) - 1)
            unscored = np.setdiff1d(unscored, drawn)
            scored = np.union1d(drawn, bound[unseen[:, bound].argmax(axis=0) == fold])
            if not len(scored):
                raise OtsusegError(f"no patient of the starting run's fold {fold + 1} is here")
            folds.append(self.around(scored, np.setdiff1d(rows, scored), validation=validation))
        return folds

    def _too_few_for(self, count: int, available: int) -> str:
        cause = f"{count} folds need as many patients to score; found {available}"
        advice = (
            f" that the starting model and the teacher have not seen. `train --folds {count}` "
            "continues fold by fold from a run that was trained with as many"
        )
        return cause + advice * bool(self._seen.any())

    def around(self, test: Rows, rest: Rows, *, validation: float) -> Split:
        """Divide ``rest`` into training and validation."""
        chosen = self._draw(rest, validation, leave=1)
        return self._split(np.setdiff1d(rest, chosen), chosen, test, [])

    def rows_of(self, patients: Collection[str]) -> Rows:
        wanted = {name_key(patient) for patient in patients}
        rows = self.rows[[name_key(image.group) in wanted for image in self._images]]
        if not len(rows):
            raise OtsusegError(f"no test group is a patient here: {few(sorted(patients))}")
        return rows

    def _whole_groups(self, marked: Sequence[bool]) -> NDArray[Any]:
        return np.isin(self._groups, self._groups[np.flatnonzero(marked)])

    def _split(self, train: Rows, validation: Rows, test: Rows, notes: list[str]) -> Split:
        if absent := sorted(set(self._classes) - set(self._classes[self._labels[train]])):
            raise OtsusegError(f"too few patients have {few(absent)} cells to train and to test on")
        learned = {self._images[row].patient for row in (*train, *validation)}
        shared = {self._images[row].patient or "" for row in test} & learned
        if shared and self._notes:
            notes += self._notes
        elif shared:
            notes.append(
                f"{len(shared)} patients are on both sides of the split, which flatters the "
                f"result: {few(sorted(shared))}."
            )
        return Split(train, validation, test, tuple(notes))

    def _draw_unseen(self, rows: Rows, fraction: float, *, leave: int) -> Rows:
        # The plain draw comes first, so that a continued run keeps its ancestor's test side.
        drawn = self._draw(rows, fraction, leave=leave)
        unseen = rows[~self._seen[rows]]
        if not self._seen[drawn].any():
            return drawn
        if len(unseen) <= fraction * len(rows) or len(np.unique(self._groups[unseen])) == 1:
            return unseen
        return self._draw(unseen, fraction * len(rows) / len(unseen), leave=0)

    def _draw(self, rows: Rows, fraction: float, *, leave: int) -> Rows:
        """Whole groups that come closest to ``fraction`` of every class, of many random draws."""
        groups, member_of = np.unique(self._groups[rows], return_inverse=True)
        if len(groups) <= leave:
            raise OtsusegError(
                "too few patients for separate training, validation and test sides: at least 3 "
                "are needed, or --split image, which flatters the result"
            )
        counts = np.zeros((len(groups), len(self._classes)))
        np.add.at(counts, (member_of, self._labels[rows]), 1)
        counts = counts[:, counts.any(axis=0)]
        shares = counts / counts.sum(axis=0)
        rng = np.random.default_rng(self._seed)
        best, lowest = self.rows[:0], np.inf
        for _ in range(_DRAWS if len(groups) < 2000 else 10):
            order = rng.permutation(len(groups))[: len(groups) - leave]
            taken = shares[order].cumsum(axis=0)
            # Emptying a class is worst; missing one from the drawn side is next.
            cost = (np.abs(taken - fraction) + (taken == 0) + 4 * (taken > 1 - 1e-9)).sum(axis=1)
            if cost.min() < lowest:
                best, lowest = order[: cost.argmin() + 1], cost.min()
        return rows[np.isin(member_of, best)]


def _largest_units(images: Sequence[LabelledImage]) -> tuple[list[str], list[str]]:
    """Each image's patient, field or own name, whichever can fill three sides, and a note."""
    patients = [image.group for image in images]
    fields = [field_in_name(image.name) or image.group for image in images]
    per_class = Counter(label for label, _ in {(image.label, image.group) for image in images})
    if min(per_class.values()) >= _SIDES:
        return patients, []
    if len(set(fields)) >= _SIDES:
        return fields, ["Too few samples have every class, so whole fields are split instead."]
    return [image.name for image in images], ["Too few fields to keep them apart in the split."]
