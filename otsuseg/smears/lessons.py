"""How teaching went, on cells that were held back from it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tally:
    """A model's flags at the threshold of `count`.

    Attributes:
        infected, uninfected: Reviewed cells, by the person's label.
        found, false_flags: Those of each that the model flags.
        new_flags, lost_flags: Unreviewed cells on which it differs from the built-in model.
    """

    infected: int
    found: int
    uninfected: int
    false_flags: int
    new_flags: int
    lost_flags: int


@dataclass(frozen=True)
class StageCheck:
    """Of `cells` that a person staged, `right` were named so, and `commonest` share one stage."""

    cells: int
    right: int
    commonest: int
    learned: tuple[str, ...]


@dataclass(frozen=True)
class Lesson:
    """What `teach` found.

    Attributes:
        enough: Whether there were enough answers to learn from and to check.
        learned: Whether it did better than the built-in model. If not, it flags just as that does.
        by_sample: Whether whole samples were held back, and not only fields.
        before, after: The built-in and the taught model.
        stages: None if no cell has a person's stage.
    """

    enough: bool
    learned: bool
    by_sample: bool
    before: Tally
    after: Tally
    stages: StageCheck | None
