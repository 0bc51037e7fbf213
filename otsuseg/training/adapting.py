"""Decide how far ``count`` trusts a run that adapts the built-in model, and measure the change.

A network that sees one cut-out cell is no match for the judge, which sees the cell in its field.
So it gets a minority vote, at the judge's own threshold: a lab's few infected cells are too few to
choose either number.
"""

from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from otsuseg.datasets.patients import field_in_name
from otsuseg.datasets.splits import Rows, Split
from otsuseg.errors import OtsusegError
from otsuseg.files import read_table
from otsuseg.files.tables import parse_number
from otsuseg.files.text import composed
from otsuseg.inference import Classifier, load_classifier
from otsuseg.runs.adaptation import JUDGE_COLUMN, Adaptation, joined
from otsuseg.training.data import TrainingSet
from otsuseg.training.job import in_batches

_JUDGE_SHARE = 0.7
_FEWEST_INFECTED = 10
_CHANCE_OF_HARM = 0.15  # Three cells made wrong and none mended are enough to turn the run down.
_AT_ONCE = 1024


def measure_adaptation(cells: TrainingSet, split: Split, adapted: Classifier) -> Adaptation:
    """Clear harm on either held-out side costs ``adapted`` its vote. The test side is reported."""
    threshold, notes = adapted.info.field_threshold, []
    infected = np.isin(cells.labels, adapted.info.parasite_classes)
    held = np.concatenate([split.validation, split.test])
    own, judge = _probabilities(adapted, cells, held), _recorded_probabilities(cells)
    if np.isnan(judge[held]).mean() > 0.5:
        judge = _probabilities(load_classifier(), cells, held)
        notes.append(
            "These pictures do not come with the built-in judge's answers, as those of "
            "`count --crops` do, so the single-cell model stands in for it in these figures."
        )
    validation, test = (rows[~np.isnan(judge[rows])] for rows in (split.validation, split.test))
    share, before = _JUDGE_SHARE, judge >= threshold
    after = joined(own, judge, share) >= threshold
    if (learned := infected[split.train].sum()) < _FEWEST_INFECTED:
        share, after = 1.0, before
        notes.append(
            f"Too little to go on: {learned} infected cells to learn from, where "
            f"{_FEWEST_INFECTED} are needed. With this run, count gives the built-in verdicts."
        )
    elif does_harm(before[validation], after[validation], infected[validation]):
        share, after = 1.0, before
        notes.append(
            "The run did worse than the built-in model on the validation cells; check how they "
            "are sorted. With this run, count gives the built-in verdicts."
        )
    elif does_harm(before[test], after[test], infected[test]):
        share = 1.0  # `after` stays as measured: the test side must not flatter its own figures.
        notes.append(
            "The run did worse than the built-in model on the test cells, as the figures show. "
            "With this run, count gives the built-in verdicts instead."
        )
    elif infected[test].sum() < _FEWEST_INFECTED or _share_fields(cells, split):
        notes.append(
            f"Too little to go on for a comparison: that needs {_FEWEST_INFECTED} infected cells "
            "in fields that it did not learn from. Add photos."
        )
    sick, well = test[infected[test]], test[~infected[test]]
    counts = (int(called[rows].sum()) for rows in (sick, well) for called in (before, after))
    found_before, found_after, false_before, false_after = counts
    return Adaptation(
        share, len(sick), len(well), found_before, found_after, false_before, false_after, (*notes,)
    )


def does_harm(before: NDArray[Any], after: NDArray[Any], infected: NDArray[Any]) -> bool:
    """Whether, among infected or among healthy cells, clearly more verdicts spoil than mend."""
    for kind in (infected, ~infected):
        changed = kind & (before != after)
        mended = (after == infected)[changed].sum()
        if binom.cdf(mended, changed.sum(), 0.5) < _CHANCE_OF_HARM:
            return True
    return False


def _probabilities(classifier: Classifier, cells: TrainingSet, rows: Rows) -> NDArray[Any]:
    """As ``count`` gets them, for each cell; NaN outside ``rows``."""
    probabilities = np.full(len(cells.labels), np.nan)
    for batch in in_batches(rows, _AT_ONCE):
        answers = classifier._with_second_look(cells.images.read(batch))
        probabilities[batch] = answers[:, classifier.info.parasite_classes].sum(axis=1)
    return probabilities


def _recorded_probabilities(cells: TrainingSet) -> NDArray[Any]:
    """NaN for a cell that the judge never saw. Sorting moves a file, so its name finds it."""
    path = Path(cells.dataset.root, "patients.csv")
    rows = read_table(path, []) if path.is_file() else []
    recorded = {composed(row.get("file", "")): row.get(JUDGE_COLUMN) for row in rows}
    names = (composed(PurePosixPath(image.name).name) for image in cells.dataset.images)
    try:
        return np.array(
            [parse_number(text) if (text := recorded.get(n)) else np.nan for n in names]
        )
    except ValueError as error:
        raise OtsusegError(f"{path}: {JUDGE_COLUMN} holds what is no number: {error}") from error


def _share_fields(cells: TrainingSet, split: Split) -> bool:
    learned, tested = (
        {field_in_name(cells.dataset.images[row].name) for row in rows}
        for rows in (split.train, split.test)
    )
    return bool(learned & tested - {None})
