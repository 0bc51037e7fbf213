"""Test sets with errors that cluster by patient, drawn from populations whose truth is known."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from otsuseg.scoring.predictions import Predictions, decide


@dataclass(frozen=True)
class Population:
    errors: float
    """The mean share of a patient's cells that a model gets wrong."""
    correlation: float = 0
    """Between errors on one patient's cells."""
    bad_slides: float = 0
    """The share of patients with 30% of errors, in place of `errors`."""
    cells: int = 60
    """The median for a patient. Nine in ten have from 0.4 to 2.7 times as many."""
    infected: float = 0.5
    stages: tuple[float, ...] = (1,)
    """Shares of the infected cells, each of which is a class."""

    def sizes(self, rng, patients):
        spread = 0.6 * (self.cells > 1)
        return np.maximum(1, rng.lognormal(np.log(self.cells), spread, patients).round()).astype(
            int
        )

    def rates(self, rng, patients):
        rates = np.full(patients, self.errors)
        if self.correlation:
            size = 1 / self.correlation - 1
            rates = rng.beta(self.errors * size, (1 - self.errors) * size, patients)
        return np.where(rng.random(patients) < self.bad_slides, 0.3, rates).clip(1e-9, 0.999)


POPULATIONS = {
    "4% errors, independent": Population(0.04),
    "4% errors, correlation 0.05": Population(0.04, 0.05),
    "4% errors, correlation 0.2": Population(0.04, 0.2),
    "20% errors, correlation 0.3": Population(0.2, 0.3),
    "1% errors, but 30% on one slide in ten": Population(0.01, bad_slides=0.1),
    "0.2% errors, correlation 0.1": Population(0.002, 0.1),
    "5% errors, 4 cells a patient": Population(0.05, 0.1, cells=4),
    "4% errors, 5% of cells infected": Population(0.04, 0.05, infected=0.05),
    "4% errors, four classes of 50% to 2.5%": Population(0.04, 0.05, stages=(0.7, 0.25, 0.05)),
}


def draw_models(rng, populations, patients):
    """A model's answers for each population, on the same cells. Each has its own hard patients."""
    first, stages = populations[0], len(populations[0].stages)
    groups = np.repeat(np.arange(patients), first.sizes(rng, patients))
    cells = np.arange(len(groups))
    healthy = (
        rng.random(len(cells))
        < rng.beta(8 * (1 - first.infected), 8 * first.infected, patients)[groups]
    )
    labels = np.where(
        healthy, stages, rng.choice(stages, len(cells), p=first.stages) if stages > 1 else 0
    )
    answers = []
    for population in populations:
        margin = -special.ndtri(population.rates(rng, patients))[groups]
        own_class = special.expit(3 * rng.normal(margin))
        rival = (labels + 1 + (rng.integers(stages, size=len(cells)) if stages > 1 else 0)) % (
            stages + 1
        )
        probabilities = np.zeros((len(cells), stages + 1))
        probabilities[cells, labels], probabilities[cells, rival] = own_class, 1 - own_class
        columns = (
            cells,
            groups,
            groups % 5 + 1,
            labels,
            decide(probabilities, 0, 0.5),
            probabilities,
        )
        answers.append(Predictions(tuple(map(str, range(stages + 1))), 0, *columns))
    return answers


def draw_overlaps(rng, patients, images):
    """Dice scores with each one's patient. Patients differ, and one mask in twenty is missed."""
    groups = np.repeat(np.arange(patients), images)
    level = rng.beta(17, 3, patients)[groups]
    return rng.beta(20 * level, 20 * (1 - level)) * (rng.random(len(groups)) > 0.05), groups


MEAN_DICE = 0.85 * 0.95
