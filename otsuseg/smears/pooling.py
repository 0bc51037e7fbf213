"""Pool a sample's fields into its parasitaemia."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from otsuseg.datasets.classes import Stage
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.files.tables import parse_number
from otsuseg.runs.info import ErrorCounts
from otsuseg.smears.fields import PARASITE_LABELS, RED_LABELS, CountedCell, Field, Label
from otsuseg.smears.interval import exact_interval, infected_interval
from otsuseg.smears.overlaps import with_repeats_marked

ASSUMED_RED_CELLS_PER_UL = 5_000_000
ENOUGH_RED_CELLS = 5_000
_MOST_PLAUSIBLE_FALSE = 0.025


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
        interval_percent: 95% bounds on the parasitaemia; None without a usable field, or from a
            model of drawn cells.
        reviewed: Whether a person has confirmed every field, and every infected cell.
        errors: The model's error counts that the interval rests on.
        controlled: Whether the false positives in `errors` come from the lab's negative slide.
        red_cells_per_ul: The supplied red-cell count; None where 5 million is assumed.
        stages: The parasites of each stage, and `not_staged`. None, for one stage or for all, means
            that nobody has looked for it.
        culture: Whether it is no patient's blood, so that no red-cell count is assumed.
    """

    name: str
    fields: tuple[Field, ...] = field(repr=False)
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
    stages: dict[str, int | None] | None = None
    culture: bool = False

    @property
    def parasitaemia_percent(self) -> float | None:
        """Infected cells in 100 red cells, as counted."""
        return 100 * self.infected_cells / self.red_cells if self.interval_percent else None

    @property
    def asexual_cells(self) -> int | None:
        """Infected cells less those that the model takes for gametocytes; None without stages."""
        if not self.stages or self.stages[Stage.GAMETOCYTE] is None:
            return None
        return self.infected_cells + self.gametocytes - (self.stages[Stage.GAMETOCYTE] or 0)

    @property
    def asexual_percent(self) -> float | None:
        if self.asexual_cells is None or not self.interval_percent:
            return None
        return 100 * self.asexual_cells / self.red_cells

    @property
    def blood_count(self) -> float | None:
        """The red cells per microlitre that the density rests on."""
        return self.red_cells_per_ul or (None if self.culture else ASSUMED_RED_CELLS_PER_UL)

    @property
    def too_few_cells(self) -> bool:
        return self.red_cells < ENOUGH_RED_CELLS

    @property
    def parasites_per_ul(self) -> int | None:
        """The density, given only when the model's mistakes cannot explain the count."""
        if self.finding is not Finding.PARASITES_SEEN or not self.blood_count:
            return None
        return self._per_ul(self.infected_cells / self.red_cells)

    @property
    def interval_per_ul(self) -> tuple[int, int] | None:
        if self.parasites_per_ul is None or self.interval_percent is None:
            return None
        low, high = self.interval_percent
        return self._per_ul(low / 100), self._per_ul(high / 100)

    def _per_ul(self, share: float) -> int:
        return round(share * (self.blood_count or 0))


def pool_fields(
    name: str,
    fields: Sequence[Field],
    *,
    errors: ErrorCounts | None,
    control: Sequence[Field] | None = None,
    red_cells_per_ul: float | None = None,
    culture: bool = False,
) -> SampleCount:
    """Add up the cells of one sample's fields. A cell that two photos show counts once.

    `errors` is the classifier's `info.errors`. The fields of a negative `control` slide replace its
    false-positive rate with this laboratory's.
    """
    drawn = any(field.drawn for field in fields)
    errors = _of_whole_fields(errors)
    if control is not None and not drawn:
        errors = with_control(errors, control)
    fields = with_repeats_marked(fields)
    cells = [cell for field in fields for cell in field.cells if not cell.repeat]
    tally = Counter(cell.label for cell in cells)
    red, infected = sum(tally[label] for label in RED_LABELS), tally[Label.INFECTED]
    confirmed = sum(cell.reviewed for cell in cells if cell.label is Label.INFECTED)
    usable = [field for field in fields if not field.refusal]
    sure, (low, high) = 0, (0.0, 1.0)
    if errors and errors.between_labs:
        limit = errors.between_labs.sure_probability
        sure = sum(_judges_own(c) >= limit for c in cells if c.label is Label.INFECTED)
    if red:
        low, high = infected_interval(infected, red, errors, confirmed=confirmed, sure=sure)
    if not red:
        finding = Finding.NO_USABLE_FIELD
    elif drawn or (errors is None and confirmed < infected):
        finding = Finding.ERROR_RATE_UNKNOWN
    elif not infected:
        finding = Finding.NONE_SEEN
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
        interval_percent=(100 * low, 100 * high) if red and not drawn else None,
        reviewed=bool(usable) and all(field.is_reviewed for field in usable),
        errors=errors,
        controlled=control is not None,
        red_cells_per_ul=None if red_cells_per_ul is None else checked_count(red_cells_per_ul),
        stages=_stages(usable),
        culture=culture,
    )


def _judges_own(counted: CountedCell) -> float:
    """The limit for sure cells was measured on the judge as it was before any teaching."""
    return min(counted.probability or 0, counted.cell.probability or 1)


def _stages(fields: Sequence[Field]) -> dict[str, int | None] | None:
    parasites = [cell for field in fields for cell in field.counted(*PARASITE_LABELS)]
    tally = Counter(cell.stage for cell in parasites)
    sought = {stage for stage in Stage if fields and all(stage in f.stages for f in fields)}
    if parasites and all(cell.stage_reviewed for cell in parasites):
        sought = set(Stage)
    counts: dict[str, int | None] = {
        stage.value: tally[stage] if tally[stage] or stage in sought else None for stage in Stage
    }
    return counts | {"not_staged": tally[None]} if sought or any(counts.values()) else None


def with_control(errors: ErrorCounts | None, control: Sequence[Field]) -> ErrorCounts:
    """Return `errors` with the false positives measured on the fields of a negative slide."""
    errors = _of_whole_fields(errors)
    limits = errors.between_labs if errors else None
    slide = pool_fields("control", control, errors=errors if limits else None)
    if not slide.red_cells:
        raise OtsusegError("the control slide has no usable field")
    doubtful = exact_interval(slide.infected_cells, slide.red_cells)[0] > _MOST_PLAUSIBLE_FALSE
    if doubtful or slide.finding is Finding.PARASITES_SEEN:
        raise OtsusegError(
            f"the control does not look negative: {slide.infected_cells:,} of its "
            f"{slide.red_cells:,} red cells count as infected. Give another slide, or review it "
            "and mark its false positives as uninfected"
        )
    cells = [cell for field in slide.fields for cell in field.cells if not cell.repeat]
    false = sum(cell.flagged or cell.label is Label.INFECTED for cell in cells)
    if errors is None:
        return ErrorCounts(false, slide.red_cells, 0, 0)
    most = exact_interval(false, slide.red_cells)[1]
    if limits:
        # A small control that is as clean as any other lab's must not widen the interval.
        if false / slide.red_cells < limits.most_false_positives / 2:
            most = min(most, limits.most_false_positives)
        sure = min(
            most, limits.most_sure_false_positives * max(1, most / limits.most_false_positives)
        )
        if seen := sum(_judges_own(cell) >= limits.sure_probability for cell in cells):
            sure = max(sure, exact_interval(seen, slide.red_cells)[1])
        limits = replace(limits, most_false_positives=most, most_sure_false_positives=sure)
    return replace(errors, false_positives=false, negatives=slide.red_cells, between_labs=limits)


def _of_whole_fields(errors: ErrorCounts | None) -> ErrorCounts | None:
    """Rates that were measured on crops leave out the finder's misses, so they count as unknown."""
    return None if errors is None or errors.on_crops else errors


def checked_count(red_cells_per_ul: float) -> float:
    """Return a red-cell count per microlitre. Blood counters print millions, so 4.5 is taken so."""
    count = red_cells_per_ul * 1e6 if red_cells_per_ul < 100 else red_cells_per_ul
    if not 3e5 <= count <= 12e6:
        raise UsageError(
            f"{red_cells_per_ul:g} is not a possible red-cell count; give cells per microlitre, "
            "such as 4500000, or millions, such as 4.5"
        )
    return count


def parse_count(text: str) -> float:
    """As `checked_count`, for a count as people type it."""
    # Two groups of three digits are thousands in any language; a single comma is a decimal one.
    grouped = re.fullmatch(r"\d{1,2}([\s,.']\d{3}){2}|[3-9]\d\d[\s,.']000", text.strip())
    try:
        return checked_count(parse_number(re.sub(r"\D", "", text) if grouped else text))
    except ValueError:
        raise UsageError(f"{text!r} is not a red-cell count, such as 4.5 or 4500000") from None
