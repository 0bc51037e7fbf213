"""Pool a sample's fields into its parasitaemia."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from otsuseg.errors import OtsusegError, UsageError
from otsuseg.runs.info import ErrorCounts
from otsuseg.smears.fields import RED_LABELS, Field, Label
from otsuseg.smears.interval import infected_interval

ASSUMED_RED_CELLS_PER_UL = 5_000_000
ENOUGH_RED_CELLS = 2_000


class Finding(StrEnum):
    """What a count supports. Only `parasites_seen` comes with a density."""

    PARASITES_SEEN = "parasites_seen"
    WITHIN_FALSE_POSITIVES = "within_false_positives"
    ERROR_RATE_UNKNOWN = "error_rate_unknown"
    NONE_SEEN = "none_seen"
    NO_USABLE_FIELD = "no_usable_field"


@dataclass(frozen=True)
class SampleCount:
    """One sample's pooled result.

    Attributes:
        name: The sample.
        fields: Its photos, those left out included.
        red_cells: All red cells, infected or not.
        infected_cells: Red cells with at least one parasite, less those marked as gametocytes.
        gametocytes: Cells that a person marked so.
        white_cells: Objects set aside as white cells.
        finding: What the count supports.
        interval_percent: 95% bounds on the parasitaemia; None without a usable field.
        reviewed: Whether a person has looked at the sample and confirmed every flagged cell.
        errors: The model's error counts that the interval rests on.
        controlled: Whether the false positives in `errors` come from the lab's negative slide.
        red_cells_per_ul: The supplied red-cell count; None where 5 million is assumed.
    """

    name: str
    fields: tuple[Field, ...]
    red_cells: int
    infected_cells: int
    gametocytes: int
    white_cells: int
    finding: Finding
    interval_percent: tuple[float, float] | None
    reviewed: bool
    errors: ErrorCounts | None
    controlled: bool
    red_cells_per_ul: float | None

    @property
    def parasitaemia_percent(self) -> float | None:
        """Infected cells in 100 red cells, as counted."""
        return 100 * self.infected_cells / self.red_cells if self.red_cells else None

    @property
    def too_few_cells(self) -> bool:
        return self.red_cells < ENOUGH_RED_CELLS

    @property
    def parasites_per_ul(self) -> int | None:
        """The density, given only when the model's mistakes cannot explain the count."""
        if self.finding is not Finding.PARASITES_SEEN:
            return None
        return self._per_ul(self.infected_cells / self.red_cells)

    @property
    def interval_per_ul(self) -> tuple[int, int] | None:
        if self.finding is not Finding.PARASITES_SEEN or self.interval_percent is None:
            return None
        low, high = self.interval_percent
        return self._per_ul(low / 100), self._per_ul(high / 100)

    def _per_ul(self, share: float) -> int:
        return round(share * (self.red_cells_per_ul or ASSUMED_RED_CELLS_PER_UL))


def pool_fields(
    name: str,
    fields: Sequence[Field],
    *,
    errors: ErrorCounts | None,
    control: Sequence[Field] | None = None,
    red_cells_per_ul: float | None = None,
) -> SampleCount:
    """Add up the cells of one sample's fields.

    `errors` is the classifier's `info.errors`. The fields of a negative `control` slide replace its
    false-positive rate with this laboratory's.
    """
    if control is not None:
        errors = with_control(errors, control)
    cells = [cell for field in fields for cell in field.cells]
    tally = Counter(cell.label for cell in cells)
    red, infected = sum(tally[label] for label in RED_LABELS), tally[Label.INFECTED]
    confirmed = sum(cell.reviewed for cell in cells if cell.label is Label.INFECTED)
    looked_at = any(cell.reviewed for cell in cells) or any(field.confirmed for field in fields)
    low, high = infected_interval(infected, red, errors, confirmed=confirmed) if red else (0, 1)
    if not red:
        finding = Finding.NO_USABLE_FIELD
    elif not infected:
        finding = Finding.NONE_SEEN
    elif errors is None and confirmed < infected:
        finding = Finding.ERROR_RATE_UNKNOWN
    else:
        finding = Finding.PARASITES_SEEN if low > 0 else Finding.WITHIN_FALSE_POSITIVES
    return SampleCount(
        name=name,
        fields=tuple(fields),
        red_cells=red,
        infected_cells=infected,
        gametocytes=tally[Label.GAMETOCYTE],
        white_cells=tally[Label.WHITE_CELL],
        finding=finding,
        interval_percent=(100 * low, 100 * high) if red else None,
        reviewed=looked_at and confirmed == infected,
        errors=errors,
        controlled=control is not None,
        red_cells_per_ul=None if red_cells_per_ul is None else checked_count(red_cells_per_ul),
    )


def with_control(errors: ErrorCounts | None, control: Sequence[Field]) -> ErrorCounts:
    """Return `errors` with the false positives measured on the fields of a negative slide."""
    cells = sum(len(field.labelled(*RED_LABELS)) for field in control)
    if not cells:
        raise OtsusegError("the control slide has no usable field")
    flagged = sum(len(field.labelled(Label.INFECTED)) for field in control)
    found, positives = (errors.true_positives, errors.positives) if errors else (0, 0)
    return ErrorCounts(flagged, cells, found, positives)


def checked_count(red_cells_per_ul: float) -> float:
    """Return a red-cell count per microlitre. Blood counters print millions, so 4.5 is taken so."""
    count = red_cells_per_ul * 1e6 if red_cells_per_ul < 100 else red_cells_per_ul
    if not 3e5 <= count <= 12e6:
        raise UsageError(
            f"{red_cells_per_ul:g} is not a possible red-cell count; give cells per microlitre, "
            "such as 4500000, or millions, such as 4.5"
        )
    return count
