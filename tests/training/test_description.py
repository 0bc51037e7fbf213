import numpy as np

from otsuseg.datasets.labelled import Dataset, LabelledImage
from otsuseg.datasets.splits import Split
from otsuseg.runs.recipe import Recipe
from otsuseg.training.data import TrainingSet
from otsuseg.training.description import describe_run
from otsuseg.training.job import Fitted, Job


def test_the_field_threshold_and_errors_add_up_the_parasite_classes(monkeypatch, tmp_path):
    classes, rows = ("rbc", "ring", "schizont"), np.arange(3)
    answers = np.array([[0.3, 0.35, 0.35], [0.1, 0.5, 0.4], [0, 0.01, 0.99]])
    dataset = Dataset(tmp_path, tuple(LabelledImage(name, name) for name in classes))
    cells = TrainingSet(None, rows, classes, "", dataset, "ring")
    monkeypatch.setattr(TrainingSet, "inspect", lambda self: (True, True))
    job = Job(Recipe(calibrate=True), Split(rows, rows, rows))
    fitted = Fitted(answers.__getitem__, dict, [])
    info = describe_run("run", cells, job, fitted, cells.score(rows, answers))
    assert info.field_threshold == 0.7
    assert (info.errors.true_positives, info.errors.positives, info.errors.negatives) == (2, 2, 1)
