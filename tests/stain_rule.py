"""A classifier for drawn cells, so that tests of counting do not depend on a trained model."""

from types import SimpleNamespace

import numpy as np

from otsuseg.runs.info import ErrorCounts


class StainRule:
    """Calls a cell infected when part of it is far darker in green than the rest."""

    name, built_in, session = "stain-rule", False, SimpleNamespace(checksum=0)
    taught, stages = None, ()
    info = SimpleNamespace(
        classes=("Parasitized", "Uninfected"),
        positive_class="Parasitized",
        parasite_classes=(0,),
        drawn=False,
        threshold=0.5,
        field_threshold=0.5,
        in_field=lambda own, judge: own,
        errors=ErrorCounts(false_positives=50, negatives=10_000, true_positives=95, positives=100),
    )

    def judged(self, crops):
        greens = [crop[crop.any(axis=2), 1] for crop in crops]
        darkness = [1 - np.percentile(green, 0.5) / np.median(green) for green in greens]
        return np.array(darkness) ** 0.5, [None] * len(crops)
